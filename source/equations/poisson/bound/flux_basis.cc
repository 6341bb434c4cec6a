// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/remembered.h>
#include <dealnn/equations/poisson/bound/flux_basis.h>
#include <dealnn/equations/poisson/stiffness.h>

#include <ranges>

namespace dealnn
{
namespace
{
Matrix matmul(const ConstMatrixView &a, const ConstMatrixView &b, const Transpose transpose = Transpose::none)
{
  Matrix result(transpose == Transpose::first ? a.cols() : a.rows(), b.cols());
  multiply(a, b, result, transpose);
  return result;
}

/// Gram and Schmidt's combinations of the columns, given their products.
Matrix orthonormal(const Matrix &columns, Matrix gram)
{
  factor_cholesky(gram);
  Matrix rows = columns.transpose();
  solve_triangular(gram, rows);
  return rows.transpose();
}

/// The orthogonal polynomials at rows of points.
Matrix orthogonal_table(const UnitCell unit, const int degree, const Matrix &points)
{
  if (unit.dimension == 0)
    return Matrix::Ones(points.rows(), 1);
  Matrix start = Matrix::Identity(unit.n_nodes(degree), unit.n_nodes(degree));
  start.col(0).setOnes();
  return unit.basis(degree, points) *
         orthonormal(start, congruent(UnitMatrices::of(unit, degree).mass(), start) / unit.volume());
}

/// Rows of points on a face, in the face's own coordinates.
Matrix in_face(const Matrix &points, const int face)
{
  Matrix own(points.rows(), points.cols() - 1);
  own.leftCols(face / 2) = points.leftCols(face / 2);
  own.rightCols(own.cols() - face / 2) = points.rightCols(own.cols() - face / 2);
  return own;
}

/// Some basis of the fluxes.
Matrix spanning_fluxes(const UnitCell unit, const int degree, const FluxBasis::Polynomials &potentials)
{
  const int d = unit.dimension;
  const Index n = unit.n_nodes(degree + 1);
  // In a simplex they are the polynomials of the degree, and x times those of exactly that degree.
  const Matrix highest =
      !unit.is_simplex
          ? Matrix(n, 0)
          : matmul(potentials.nodal,
                   complement(potentials.projection *
                              orthogonal_table(unit, std::max(degree - 1, 1), unit.nodes(degree + 1))
                                  .leftCols(degree == 1 ? 1 : unit.n_nodes(degree - 1))));
  Matrix fluxes;
  for (int axis = 0; axis < d; ++axis)
  {
    std::vector<Matrix> factors(d, lagrange_table(degree, lobatto_points(degree + 1)));
    factors[axis] = Matrix::Identity(degree + 2, degree + 2);
    const Matrix own = unit.is_simplex ? potentials.nodal : tensor_product(factors);
    if (axis == 0)
      fluxes.setZero(d * n, d * own.cols() + highest.cols());
    fluxes.block(axis * n, axis * own.cols(), n, own.cols()) = own;
    fluxes.middleRows(axis * n, n).rightCols(highest.cols()) =
        unit.nodes(degree + 1).col(axis).asDiagonal() * highest;
  }
  return fluxes;
}
} // namespace

const FluxBasis &FluxBasis::of(const UnitCell unit, const int degree)
{
  return remembered(std::pair(unit, degree), [&] { return FluxBasis(unit, degree); });
}

FluxBasis::FluxBasis(const UnitCell unit, const int degree)
  : unit(unit), degree(degree), n_face(unit.face_cell().n_nodes(degree)),
    n_traces(n_face * std::ssize(unit.faces()))
{
  const int d = unit.dimension;
  const Matrix &nodes = unit.nodes(degree + 1);
  const Index n = nodes.rows();
  const UnitMatrices &stored = UnitMatrices::of(unit, degree + 1);
  const auto component = [&](const Matrix &fluxes, const int axis) { return fluxes.middleRows(axis * n, n); };
  const auto mass_of = [&](const Matrix &fluxes, const int a, const int b)
  { return matmul(component(fluxes, a), matmul(stored.mass(), component(fluxes, b)), Transpose::first); };

  potentials.nodal = orthogonal_table(unit, degree, nodes);
  potentials.projection = matmul(potentials.nodal, stored.mass(), Transpose::first) / unit.volume();
  Matrix fluxes = spanning_fluxes(unit, degree, potentials), gram = mass_of(fluxes, 0, 0);
  for (int axis = 1; axis < d; ++axis)
    gram += mass_of(fluxes, axis, axis);
  fluxes = orthonormal(fluxes, gram);

  // The moments that are coefficients, a row for each.
  const Index n_divergence = potentials.nodal.cols() - 1;
  Matrix moments = Matrix::Zero(n_traces + n_divergence, fluxes.cols());
  for (const auto &[index, face] : std::views::enumerate(unit.faces()))
  {
    const std::vector<Index> &rows = unit.nodes_on(face, degree + 1);
    Polynomials &own = traces.emplace_back(Matrix::Zero(n, n_face));
    own.nodal(rows, Eigen::all) =
        orthogonal_table(unit.face_cell(), degree, in_face(nodes(rows, Eigen::all), face));
    const Matrix tests = matmul(own.nodal, stored.face_mass(static_cast<int>(index)), Transpose::first);
    own.projection = tests / unit.face_cell().volume();
    own.to_hats = (own.projection * unit.degree_change(1, degree + 1)).transpose();
    for (int axis = 0; axis < d; ++axis)
      moments.middleRows(index * n_face, n_face) +=
          unit.normal(face)[axis] * matmul(tests, component(fluxes, axis));
  }
  for (int axis = 0; axis < d; ++axis)
    moments.bottomRows(n_divergence) +=
        unit.volume() *
        matmul(potentials.projection.bottomRows(n_divergence),
               UnitRule::at_nodes(unit, -1, degree + 1)->values(degree + 1, component(fluxes, axis), axis));

  n_bubbles = fluxes.cols() - moments.rows();
  Matrix coefficients(fluxes.cols(), fluxes.cols()), inverse = Matrix::Identity(fluxes.cols(), fluxes.cols());
  coefficients.topRows(n_traces) = moments.topRows(n_traces);
  coefficients.middleRows(n_traces, n_bubbles) = complement(moments.transpose()).transpose();
  coefficients.bottomRows(n_divergence) = moments.bottomRows(n_divergence);
  DenseLu(coefficients).solve_in_place(inverse);
  nodal = matmul(fluxes, inverse);
  projection = matmul(coefficients, fluxes.transpose());
  masses.resize(size() * size(), std::ssize(axis_pairs(d)));
  for (const auto &[term, pair] : std::views::enumerate(axis_pairs(d)))
  {
    const Matrix own = mass_of(nodal, pair[0], pair[1]);
    masses.col(term) = ((own + own.transpose()) / (pair[0] == pair[1] ? 2 : 1)).reshaped();
  }
}

Matrix FluxBasis::transfer(const Side &side) const
{
  const UnitCell face = unit.face_cell();
  if (face.dimension == 0)
    return Matrix::Ones(1, 1);
  const UnitRule &rule = *UnitRule::whole(face, -1, 2 * degree);
  const Matrix own = points_of(rule.grid), in_element = unit.from_face(side.face, own);
  Matrix in_neighbour = Matrix::Zero(own.rows(), unit.dimension);
  double share = 1;
  for (int axis = 0; axis < unit.dimension; ++axis)
    if (const Side::Run &run = side.runs.at(axis); axis != side.face / 2)
    {
      in_neighbour.col(run.axis) = run.from + (run.to - run.from) * in_element.col(axis).array();
      share *= std::abs(run.to - run.from);
    }
  return orthogonal_table(face, degree, own).transpose() * (share * rule.weights).matrix().asDiagonal() *
         orthogonal_table(face, degree, in_face(in_neighbour, side.neighbour_face));
}
} // namespace dealnn
