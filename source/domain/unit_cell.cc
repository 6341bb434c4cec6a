// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/polynomials.h>
#include <dealnn/algebra/remembered.h>
#include <dealnn/domain/unit_cell.h>

#include <numeric>

namespace dealnn
{
namespace
{
/// The products of powers of the hats at some points. `use` gets each one's number, its values, and its
/// derivatives along `n_axes` axes from the first.
template<int n_points, int n_axes>
void for_each_product(const UnitCell &cell, const int degree,
                      const Eigen::Matrix<double, n_points, 3> &points, const int first_axis, const auto &use)
{
  using Values = Eigen::Array<double, n_points, 1>;
  const Matrix &hats = cell.hats();
  const Eigen::MatrixXi &powers = cell.powers(degree);
  const int d = cell.dimension;
  std::array<std::array<Values, max_lobatto_degree + 1>, 6> raised;
  std::array<std::array<double, n_axes>, 6> rises{};
  for (Index j = 0; j < hats.rows(); ++j)
  {
    const Values hat = (points * unit_point(hats.row(j).head(d))).array() + hats(j, d);
    raised[j][0] = 1;
    for (int power = 1; power <= degree; ++power)
      raised[j][power] = hat * raised[j][power - 1];
    for (int a = 0; a < std::min(n_axes, d); ++a)
      rises[j][a] = hats(j, first_axis + a);
  }
  for (Index i = 0; i < powers.rows(); ++i)
  {
    Values value = Values::Ones();
    std::array<Values, n_axes> slopes;
    slopes.fill(Values::Zero());
    for (Index j = 0; j < hats.rows(); ++j)
      if (const int power = powers(i, j); power > 0)
      {
        for (int a = 0; a < n_axes; ++a)
          slopes[a] = slopes[a] * raised[j][power] + power * rises[j][a] * value * raised[j][power - 1];
        value *= raised[j][power];
      }
    use(i, value, slopes);
  }
}

/// A row for each product: the value and perhaps the derivatives.
Matrix products_at(const UnitCell &cell, const int degree, const UnitPoint &point,
                   const bool with_derivatives)
{
  Matrix result(cell.n_nodes(degree), with_derivatives ? 1 + cell.dimension : 1);
  const auto store = [&](const Index i, const auto &value, const auto &slopes)
  {
    result(i, 0) = value[0];
    for (Index a = 0; a < std::min<Index>(std::ssize(slopes), result.cols() - 1); ++a)
      result(i, 1 + a) = slopes[a][0];
  };
  if (with_derivatives)
    for_each_product<1, 3>(cell, degree, point.transpose(), 0, store);
  else
    for_each_product<1, 0>(cell, degree, point.transpose(), 0, store);
  return result;
}

/// A row for each point. Given an axis, the derivatives along it.
Matrix products(const UnitCell &cell, const int degree, const Matrix &points, const int axis)
{
  constexpr int block = 8;
  Matrix table(points.rows() + block, cell.n_nodes(degree));
  for (Index start = 0; start < points.rows(); start += block)
  {
    const Index n = std::min<Index>(block, points.rows() - start);
    Eigen::Matrix<double, block, 3> some = Eigen::Matrix<double, block, 3>::Zero();
    some.topLeftCorner(n, points.cols()) = points.middleRows(start, n);
    if (axis < 0)
      for_each_product<block, 0>(cell, degree, some, 0, [&](const Index i, const auto &value, const auto &)
                                 { table.block<block, 1>(start, i) = value; });
    else
      for_each_product<block, 1>(cell, degree, some, axis,
                                 [&](const Index i, const auto &, const auto &slopes)
                                 { table.block<block, 1>(start, i) = slopes[0]; });
  }
  return table.topRows(points.rows());
}

Matrix tensor_basis_at(const int d, const int degree, const UnitPoint &point, const bool with_derivatives)
{
  std::array<std::array<double, max_lobatto_degree + 1>, 3> values{{{1}, {1}, {1}}}, slopes{};
  std::array<int, 3> n{1, 1, 1};
  for (int axis = 0; axis < d; ++axis)
  {
    lagrange_basis(degree, point[axis], values[axis].data(), slopes[axis].data());
    n[axis] = degree + 1;
  }
  Matrix result(n[0] * n[1] * n[2], with_derivatives ? 1 + d : 1);
  for (Index column = 0; column < result.cols(); ++column)
  {
    const auto along = [&](const int axis) -> auto & { return (column == 1 + axis ? slopes : values)[axis]; };
    double *entry = &result(0, column);
    for (int k = 0; k < n[2]; ++k)
      for (int j = 0; j < n[1]; ++j)
        for (int i = 0; i < n[0]; ++i)
          *entry++ = along(0)[i] * along(1)[j] * along(2)[k];
  }
  return result;
}
} // namespace

std::span<const int> UnitCell::faces() const
{
  static constexpr std::array of_cube{0, 1, 2, 3, 4, 5};
  static constexpr std::array of_simplex{0, 1, 2, 4};
  return is_simplex ? std::span(of_simplex).first(dimension + 1) : std::span(of_cube).first(2 * dimension);
}

Matrix UnitCell::from_face(const int face, const Matrix &points) const
{
  const int across = face / 2;
  Matrix result(points.rows(), dimension);
  result.leftCols(across) = points.leftCols(across);
  result.rightCols(dimension - 1 - across) = points.rightCols(dimension - 1 - across);
  result.col(across).setConstant(face % 2);
  if (is_simplex && face == 1)
    result.col(0) -= points.rowwise().sum();
  return result;
}

UnitPoint UnitCell::normal(const int face) const
{
  if (is_simplex && face == 1)
    return unit_point(Vector::Ones(dimension));
  return (face % 2 == 0 ? -1 : 1) * UnitPoint::Unit(face / 2);
}

UnitPoint UnitCell::centre() const
{
  return unit_point(Vector::Constant(dimension, is_simplex ? 1. / (dimension + 1) : 0.5));
}

Matrix UnitCell::from_cube(Matrix points) const
{
  for (int axis = 1; axis < dimension && is_simplex; ++axis)
    points.leftCols(axis).array().colwise() *= 1 - points.col(axis).array();
  return points;
}

const Matrix &UnitCell::hats() const
{
  return remembered(*this,
                    [&]
                    {
                      Matrix rows(faces().size(), dimension + 1);
                      for (const int face : faces())
                        rows.row(is_simplex ? vertex_opposite(face) : face ^ 1)
                            << -normal(face).head(dimension).transpose(),
                            face % 2;
                      return rows;
                    });
}

double UnitCell::depth(const UnitPoint &point) const
{
  return std::min(point.head(dimension).minCoeff(), 1 - (is_simplex ? point.sum() : point.maxCoeff()));
}

UnitPoint UnitCell::pulled_inside(const UnitPoint &point, const double margin) const
{
  const UnitPoint clamped = unit_point(point.head(dimension).cwiseMax(margin).cwiseMin(1 - margin));
  return is_simplex ? clamped * std::min(1., (1 - margin) / clamped.sum()) : clamped;
}

const Eigen::MatrixXi &UnitCell::powers(const int degree) const
{
  const auto in_simplex = [&]
  {
    const std::vector<MultiIndex> &indices = multi_indices_up_to(dimension, degree);
    Eigen::MatrixXi rows(indices.size(), dimension + 1);
    for (Index i = 0; i < rows.rows(); ++i)
      rows.row(i) << degree - std::reduce(indices[i].begin(), indices[i].end()),
          Eigen::RowVectorXi::Map(indices[i].data(), dimension);
    return rows;
  };
  const auto in_cube = [&]
  {
    Eigen::MatrixXi rows(std::lround(std::pow(degree + 1, dimension)), 2 * dimension);
    for (int i = 0; i < rows.rows(); ++i)
      for (int axis = 0, rest = i; axis < dimension; ++axis, rest /= degree + 1)
        rows.row(i).segment(2 * axis, 2) << degree - rest % (degree + 1), rest % (degree + 1);
    return rows;
  };
  return remembered(std::pair(*this, degree), [&] { return is_simplex ? in_simplex() : in_cube(); });
}

double UnitCell::unknowns_per_element(const int degree) const
{
  return std::pow(degree, dimension) * volume();
}

const Matrix &UnitCell::nodes(const int degree) const
{
  const auto make = [&]
  {
    const Eigen::MatrixXi &all = powers(degree);
    Matrix points(all.rows(), dimension);
    for (Index i = 0; i < all.rows(); ++i)
    {
      const Array along = lobatto_points(degree)(all.row(i).transpose());
      // In the simplex the hats must sum to one (Blyth and Pozrikidis 2006).
      const double shift = is_simplex ? (1 - along.sum()) / static_cast<double>((along > 0).count()) : 0;
      for (int axis = 0; axis < dimension; ++axis)
      {
        const double own = along[is_simplex ? 1 + axis : 2 * axis + 1];
        points(i, axis) = own > 0 ? own + shift : 0;
      }
    }
    return points;
  };
  return remembered(std::pair(*this, degree), make);
}

const std::vector<Index> &UnitCell::nodes_on(const int face, const int degree) const
{
  return remembered(std::tuple(*this, face, degree),
                    [&]
                    {
                      std::vector<Index> found;
                      for (Index i = 0; i < n_nodes(degree); ++i)
                        if (powers(degree)(i, is_simplex ? vertex_opposite(face) : face ^ 1) == 0)
                          found.push_back(i);
                      return found;
                    });
}

const Matrix &UnitCell::to_powers(const int degree) const
{
  return remembered(std::pair(*this, degree),
                    [&]
                    {
                      Matrix inverse = Matrix::Identity(n_nodes(degree), n_nodes(degree));
                      DenseLu(products(*this, degree, nodes(degree), -1)).solve_in_place(inverse);
                      return inverse;
                    });
}

Matrix UnitCell::basis_at(const int degree, const UnitPoint &point, const bool with_derivatives) const
{
  if (!is_simplex)
    return tensor_basis_at(dimension, degree, point, with_derivatives);
  const Matrix own = products_at(*this, degree, point, with_derivatives);
  Matrix result(own.rows(), own.cols());
  multiply(to_powers(degree), own, result, Transpose::first);
  return result;
}

Matrix UnitCell::basis(const int degree, const Matrix &points, const int axis) const
{
  Matrix table(points.rows(), n_nodes(degree));
  if (is_simplex)
    multiply(products(*this, degree, points, axis), to_powers(degree), table);
  for (Index q = 0; q < points.rows() && !is_simplex; ++q)
    table.row(q) = basis_at(degree, unit_point(points.row(q)), axis >= 0).col(1 + axis);
  return table;
}
} // namespace dealnn
