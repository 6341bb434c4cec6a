// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/parallel.h>
#include <dealnn/algebra/remembered.h>
#include <dealnn/algebra/scratch.h>
#include <dealnn/equations/poisson/residual.h>
#include <dealnn/equations/poisson/stiffness.h>

#include <Eigen/LU>

#include <ranges>

namespace dealnn
{
namespace
{
Matrix weighted_products(const Matrix &a, const Array &weights, const Matrix &b)
{
  Matrix result(a.cols(), b.cols());
  multiply(a, weights.matrix().asDiagonal() * b, result, Transpose::first);
  return result;
}

UnitMatrices make_matrices(const UnitCell unit, const int degree)
{
  UnitMatrices made;
  const UnitRule &rule = *UnitRule::whole(unit, -1, 2 * degree);
  for (const auto &[a, b] : axis_pairs(unit.dimension))
  {
    const Matrix own = weighted_products(rule.table(degree, a), rule.weights, rule.table(degree, b));
    made.terms.emplace_back((own + own.transpose()) / (a == b ? 2 : 1));
  }
  made.mass_term = std::ssize(made.terms);
  made.terms.push_back(weighted_products(rule.table(degree), rule.weights, rule.table(degree)));
  for (const int face : unit.faces())
  {
    const UnitRule &own = *UnitRule::whole(unit, face, 2 * degree);
    made.terms.push_back(weighted_products(own.table(degree), own.weights, own.table(degree)));
  }
  made.integrals = made.mass().rowwise().sum();
  return made;
}

/// Adds a rule's share to a lower triangle.
void add_products(const ElementRule &rule, const int degree, const Residual &data, Matrix &sum)
{
  const Matrix coefficients = data.at(rule.points, {});
  const Vector roots = rule.points.weights.cwiseSqrt();
  if (!coefficients.col(Residual::mass).isZero(0))
    add_gram(Vector(roots.cwiseProduct(coefficients.col(Residual::mass).cwiseSqrt())).asDiagonal() *
                 rule.unit->table(degree),
             1, sum);
  if (rule.side >= 0)
    return;
  const int d = rule.dimension();
  const Index n = rule.points.size();
  const Diffusion k = data.diffusion(rule.points, coefficients);
  std::array<Matrix, 3> frame, tables;
  for (int a = 0; a < d; ++a)
  {
    frame.at(a) = roots.asDiagonal() * k.root_times(rule.cotangents.at(a));
    tables.at(a) = rule.unit->table(degree, a);
  }
  Matrix slopes(d * n, sum.cols()), in_unit(n, d);
  for (Index j = 0; j < sum.cols(); ++j)
  {
    for (int a = 0; a < d; ++a)
      in_unit.col(a) = tables.at(a).col(j);
    combine(frame, in_unit, Matrix::Map(&slopes(0, j), n, d));
  }
  add_gram(slopes, 1, sum);
}
} // namespace

std::span<const std::array<int, 2>> axis_pairs(const int dimension)
{
  static constexpr std::array<std::array<int, 2>, 6> pairs{{{0, 0}, {1, 0}, {1, 1}, {2, 0}, {2, 1}, {2, 2}}};
  return std::span(pairs).first(dimension * (dimension + 1) / 2);
}

const UnitMatrices &UnitMatrices::of(const UnitCell unit, const int degree)
{
  return remembered(std::pair(unit, degree), [&] { return make_matrices(unit, degree); });
}

Stiffness::Stiffness(const PoissonEquation &equation, const ElementMesh &mesh, const int degree)
  : volumes(Matrix::Zero(mesh.unit().n_nodes(degree), mesh.size())), unit(mesh.unit()), degree(degree),
    stored(UnitMatrices::of(unit, degree)), factors(Matrix::Zero(std::ssize(stored.terms), mesh.size())),
    added(mesh.size())
{
  const Residual coefficients(equation, nullptr);
  const auto integrate = [&](const Index element, const int side, const int rule_degree)
  {
    if (added[element].size() == 0)
      added[element].setZero(volumes.rows(), volumes.rows());
    mesh.for_each_rule(element, side, equation.coefficient_rule.at(side < 0 ? Place() : mesh.place_of(side)),
                       rule_degree,
                       [&](const ElementRule &rule)
                       {
                         add_products(rule, degree, coefficients, added[element]);
                         if (side < 0)
                           volumes.col(element) += rule.moments(degree, rule.points.weights);
                       });
  };
  const auto set_up = [&](const Index element)
  {
    const int region = mesh.region(element);
    const bool is_affine = mesh.is_affine(element);
    const Eigen::Matrix3d jacobian = is_affine ? mesh.shape(element).jacobian(unit.centre())
                                               : Eigen::Matrix3d::Identity(),
                          inverse = jacobian.inverse();
    const double stretch = std::abs(jacobian.determinant());
    auto own = factors.col(element);
    const std::optional<double> c = equation.c(region).constant();
    if (const auto k = equation.constant_diffusion(region); is_affine && k && c)
    {
      for (const auto &[term, pair] : std::views::enumerate(axis_pairs(unit.dimension)))
        own[term] = stretch * inverse.row(pair[0]).dot(inverse.row(pair[1]) * *k);
      own[stored.mass_term] = *c * stretch;
      volumes.col(element) = stretch * stored.integrals;
    }
    else
      integrate(element, -1, 2 * degree - (unit.is_simplex && c == 0. && degree > 2 ? 2 : 0));
    for (const int side : mesh.outer_sides(element))
    {
      const std::optional<double> beta = equation.mass(mesh.place_of(side)).constant();
      const int face = mesh.topology->sides[side].face;
      if (is_affine && beta)
        own[stored.mass_term + 1 + unit.face_index(face)] +=
            *beta * stretch * (inverse.transpose() * unit.normal(face)).norm();
      else if (beta != 0.)
        integrate(element, side, 2 * degree);
    }
    added[element].triangularView<Eigen::StrictlyUpper>() = added[element].transpose();
  };
  for_own_indices(mesh.size(), set_up);
  sum_over_ranks(volumes);
}

Matrix Stiffness::matrix(const Index element) const
{
  Matrix sum = added[element].size() > 0 ? added[element] : Matrix::Zero(volumes.rows(), volumes.rows());
  for (const auto &[factor, term] :
       std::views::zip(std::span(&factors(0, element), factors.rows()), stored.terms))
    if (factor != 0)
      sum += factor * term;
  return sum;
}

Vector Stiffness::diagonal(const Index element) const
{
  Vector sum = added[element].size() > 0 ? Vector(added[element].diagonal()) : Vector::Zero(volumes.rows());
  for (const auto &[factor, term] :
       std::views::zip(std::span(&factors(0, element), factors.rows()), stored.terms))
    if (factor != 0)
      sum += factor * term.diagonal();
  return sum;
}

Matrix Stiffness::linear_matrix(const Index element) const
{
  const UnitMatrices &linear = UnitMatrices::of(unit, 1);
  Matrix sum = added[element].size() > 0
                   ? congruent(added[element], UnitRule::at_nodes(unit, -1, degree)->table(1))
                   : Matrix::Zero(linear.mass().rows(), linear.mass().rows());
  for (const auto &[factor, term] :
       std::views::zip(std::span(&factors(0, element), factors.rows()), linear.terms))
    sum += factor * term;
  return sum;
}

void Stiffness::multiply(const Index first, const ConstMatrixView &functions, MatrixView products) const
{
  const Index n = functions.cols();
  AlignedMatrix scaled(functions.rows(), n), images(functions.rows(), n);
  products.setZero();
  for (const auto &[term, matrix] : std::views::enumerate(stored.terms))
  {
    const auto multiples = factors.row(term).segment(first, n);
    Index n_used = 0;
    for (Index i = 0; i < n; ++i)
      if (multiples[i] != 0)
        scaled.col(n_used++) = multiples[i] * functions.col(i);
    if (n_used == n)
      dealnn::multiply(matrix, scaled, products, Transpose::none, 1);
    if (n_used == n || n_used == 0)
      continue;
    dealnn::multiply(matrix, scaled.leftCols(n_used), images.leftCols(n_used));
    for (Index i = 0, used = 0; i < n; ++i)
      if (multiples[i] != 0)
        products.col(i) += images.col(used++);
  }
  for (Index i = 0; i < n; ++i)
    if (added[first + i].size() > 0)
      dealnn::multiply(added[first + i], functions.col(i), products.col(i), Transpose::none, 1);
}
} // namespace dealnn
