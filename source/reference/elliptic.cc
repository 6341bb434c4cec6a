// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/parallel.h>
#include <dealnn/formula/derivative.h>
#include <dealnn/reference/elliptic.h>

namespace dealnn
{
namespace
{
/// Above this many unknowns in three dimensions, multigrid beats the factorisation.
constexpr Index multigrid_threshold = 15000;
} // namespace

Residual::Residual(const PoissonEquation &equation, const Field *field, const bool may_be_strong)
  : field(field), is_strong(field == nullptr || (may_be_strong && field->is_smooth()))
{
  const int d = equation.domain.dimension();
  for (int region = 0; region < equation.laws.size(); ++region)
    is_strong = is_strong && (field == nullptr || !may_jump(equation.k(region)));
  const std::vector<Expression> zero(d + 2);
  const std::vector<Expression> v = field != nullptr ? unknown_jet({d, Channels::laplacian}) : zero;
  const std::vector<Expression> other = field != nullptr ? unknown_jet({d, Channels::gradient}, 1 + d) : zero;
  const auto add = [&](const Place &place)
  {
    const Expression flux = is_strong && !place.is_interior() ? equation.normal_flux(place.region, v) : 0.;
    std::vector<Expression> columns{equation.k(place.region), equation.mass(place),
                                    equation.load(place) - equation.mass(place) * v[0] - flux};
    if (is_strong && place.is_interior() && field != nullptr)
      columns[r] = equation.interior_residual(place.region, v);
    if (is_strong && place.is_interface())
      columns[r] = columns[r] + equation.normal_flux(place.neighbour, other);
    if (equation.is_essential(place))
      columns[r] = 0.;
    for (int axis = 0; axis < d && !is_strong && place.is_interior(); ++axis)
      columns.push_back(-equation.k(place.region) * v[1 + axis]);
    programs.emplace(place, Program(columns));
    fluxes.emplace(place, Program({flux}));
  };
  for (const auto &[place, measure] : equation.domain.places())
  {
    add(place);
    if (place.is_interface())
      add({place.neighbour, -1, place.region});
  }
}

Matrix Residual::at(const Points &points, const Matrix &jet) const
{
  return points.run(programs.at(points.place), jet);
}

Vector Residual::own_flux(const Points &points, const Matrix &jet) const
{
  return points.run(fluxes.at(points.place), jet);
}

EllipticSystem::EllipticSystem(const PoissonEquation &equation, const ElementMesh &mesh, const int degree,
                               const double accuracy)
  : space(mesh, degree), volumes(zero()), floats(equation.floats), stiffness(mesh.size())
{
  for_own_indices(mesh.size(),
                  [&](const Index element) { stiffness[element].setZero(space.n_local(), space.n_local()); });
  fixed = space.interpolate_on_boundary(equation.dirichlet_data());

  const Residual coefficients(equation, nullptr);
  mesh.visit(equation.coefficient_rule, 2 * degree, nullptr, Channels::value,
             [&](const Index element, const ElementRule &rule, const Matrix &none)
             {
               const Matrix values = rule.points.weights.asDiagonal() * coefficients.at(rule.points, none);
               const bool is_inside = rule.side < 0;
               if (is_inside)
                 volumes.col(element) += rule.moments(degree, rule.points.weights);
               else if (values.col(Residual::mass).isZero(0))
                 return;
               std::vector<Matrix> basis =
                   rule.basis(degree, is_inside ? Channels::gradient : Channels::value);
               for (std::size_t channel = values.col(Residual::mass).isZero(0) ? 1 : 0;
                    channel < basis.size(); ++channel)
               {
                 basis[channel].array().colwise() *=
                     Array(values.col(channel == 0 ? Residual::mass : Residual::diffusion).cwiseSqrt());
                 add_gram(basis[channel], 1, stiffness[element]);
               }
             });
  sum_over_ranks(volumes);
  for_own_indices(
      mesh.size(), [&](const Index element)
      { stiffness[element].triangularView<Eigen::StrictlyUpper>() = stiffness[element].transpose(); });
  for (int unknown = floats ? 1 : 0; unknown < space.n_unknowns(); ++unknown)
    if (fixed.count(unknown) == 0)
      free_unknowns.push_back(unknown);
  const bool is_large = space.positions.cols() == 3 && free_unknowns.size() > multigrid_threshold;
  const auto by_multigrid = [&](ElementSum &&shared)
  { return multigrid(std::move(shared).assembled(false), accuracy); };
  inverse =
      is_large && mpi_has_started() ? assemble({}).condensed(by_multigrid) : assemble({}).factored(true);
  if (!inverse)
    throw std::domain_error("the finite element matrix is not positive definite");
}

ElementSum EllipticSystem::assemble(const std::vector<Matrix> &added) const
{
  std::vector<int> rows(space.n_unknowns(), -1);
  for (int row = 0; row < free_unknowns.size(); ++row)
    rows[free_unknowns[row]] = row;
  ElementSum sum(static_cast<Index>(free_unknowns.size()), space.mesh.size());
  for_own_indices(space.mesh.size(),
                  [&](const Index element)
                  {
                    auto [unknowns, expansion] = space.dependence(element);
                    for (int &unknown : unknowns)
                      unknown = rows[unknown];
                    Matrix local = added.empty() ? stiffness[element] : stiffness[element] + added[element];
                    sum.elements[element] = {std::move(unknowns), expansion.size() == 0
                                                                      ? std::move(local)
                                                                      : congruent(local, expansion)};
                  });
  return sum;
}

bool EllipticSystem::factor_with(const std::vector<Matrix> &added)
{
  inverse.reset();
  // Not condensed: with a negative term, an element by itself may resonate.
  return (inverse = sparse_lu(assemble(added).assembled(false))) != nullptr;
}

Matrix EllipticSystem::apply(const Matrix &v) const
{
  Matrix result = zero();
  for_own_indices(v.cols(), [&](const Index element)
                  { multiply(stiffness[element], v.col(element), result.col(element)); });
  sum_over_ranks(result);
  return result;
}

Matrix EllipticSystem::solve(const Matrix &loads, const Matrix &given) const
{
  const Vector right =
      space.gather(loads - (floats ? loads.sum() / volumes.sum() : 0) * volumes - apply(given));
  Vector unknowns = Vector::Zero(right.size());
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
