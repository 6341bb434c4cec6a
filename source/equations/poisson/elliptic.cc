// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/parallel.h>
#include <dealnn/equations/poisson/elliptic.h>

namespace dealnn
{
namespace
{
/// Above this many unknowns in three dimensions, iterating beats the factorisation.
constexpr Index most_for_factors = 4000;
} // namespace

EllipticSystem::EllipticSystem(const PoissonEquation &equation, const ElementMesh &mesh, const int degree)
  : space(mesh, degree), fixed(space.interpolate_on_boundary(equation.dirichlet_data())),
    stiffness(equation, mesh, degree), floats(equation.floats())
{
  std::vector<bool> is_fixed(space.n_unknowns());
  for (const auto &entry : fixed)
    is_fixed[entry.first] = true;
  for (int unknown = floats ? 1 : 0; unknown < space.n_unknowns(); ++unknown)
    if (!is_fixed[unknown])
      free_unknowns.push_back(unknown);
  if (mesh.unit().dimension == 3 && free_unknowns.size() > most_for_factors)
    iteration = std::make_unique<TwoLevel>(space, stiffness, is_fixed, floats);
  else
  {
    std::vector<int> rows(space.n_unknowns(), -1);
    for (int row = 0; row < free_unknowns.size(); ++row)
      rows[free_unknowns[row]] = row;
    inverse = sum_over(space, rows, std::ssize(free_unknowns),
                       [&](const Index element) { return stiffness.matrix(element); })
                  .factored(true);
  }
  if (!iteration && !inverse)
    throw std::domain_error("the finite element matrix is not positive definite");
}

Matrix EllipticSystem::apply(const Matrix &v) const
{
  Matrix result = zero();
  for_each_run(space.mesh.size(), [&](const Index first, const Index count)
               { stiffness.multiply(first, v.middleCols(first, count), result.middleCols(first, count)); });
  sum_over_ranks(result);
  return result;
}

Matrix EllipticSystem::solve(const Matrix &loads, const Matrix &given, const double accuracy) const
{
  const Vector right = space.gather(loads - excess(loads) * volumes - apply(given));
  Vector unknowns = Vector::Zero(right.size());
  if (iteration)
    unknowns = iteration->solve(right, accuracy);
  else
    unknowns(free_unknowns) = inverse->solve(right(free_unknowns));
  const Matrix sum = given + space.spread(unknowns);
  return sum.array() - (floats ? sum.cwiseProduct(volumes).sum() / volumes.sum() : 0);
}

void EllipticSystem::add_load(const ElementRule &rule, const Matrix &residual, VectorView load) const
{
  load += rule.moments(space.degree,
                       rule.points.weights.asDiagonal() * residual.rightCols(residual.cols() - Residual::r));
}
} // namespace dealnn
