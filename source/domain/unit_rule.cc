// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/remembered.h>
#include <dealnn/domain/unit_rule.h>

#include <cstdint>

#include <basix/quadrature.h>

namespace dealnn
{
namespace
{
/// Up to this many points, one product with a whole table beats a product for each axis.
constexpr Index few_points = 64;

/// Basix's rules for a simplex have far fewer points than collapsed Gauss rules.
std::pair<Matrix, Array> simplex_rule(const int dimension, const int degree)
{
  constexpr int last_for_triangles = 30, last_for_tetrahedra = 15; // Xiao and Gimbutas' tables end here.
  const auto [x, weights] = basix::quadrature::make_quadrature(
      degree <= (dimension == 2 ? last_for_triangles : last_for_tetrahedra)
          ? basix::quadrature::type::xiao_gimbutas
          : basix::quadrature::type::gauss_jacobi,
      dimension == 2 ? basix::cell::type::triangle : basix::cell::type::tetrahedron, std::max(degree, 1));
  const auto n = static_cast<Index>(weights.size());
  return {Matrix::Map(x.data(), dimension, n).transpose(), Array::Map(weights.data(), n)};
}

UnitRule::Shared make_whole(const UnitCell cell, const int face, const int degree)
{
  const UnitCell own = face < 0 ? cell : cell.face_cell();
  const LineRule &line = gauss_rule(std::min(degree / 2 + 1, max_gauss_points));
  Grid grid(own.dimension, line.points);
  auto [points, weights] =
      own.is_simplex ? simplex_rule(own.dimension, degree)
                     : std::pair(points_of(grid),
                                 Array(tensor_product(std::vector<Matrix>(own.dimension, line.weights))));
  if (cell.is_simplex)
    return std::make_shared<UnitRule>(cell, face, face < 0 ? points : cell.from_face(face, points), weights);
  if (face >= 0)
    grid.insert(grid.begin() + face / 2, Array::Constant(1, face % 2));
  return std::make_shared<UnitRule>(cell, face, grid, weights);
}
} // namespace

Matrix points_of(const Grid &grid)
{
  Index n = 1;
  for (const Array &line : grid)
    n *= line.size();
  Matrix points(n, grid.size());
  for (Index axis = 0, stride = 1; axis < points.cols(); stride *= grid[axis++].size())
    for (Index row = 0; row < n;)
      for (const double value : grid[axis])
      {
        points.col(axis).segment(row, stride).setConstant(value);
        row += stride;
      }
  return points;
}

struct UnitRule::Tables
{
  /// The values, and below them the derivatives along each axis.
  Matrix stacked;
  /// Otherwise the same as tensor factors, and their transposes.
  std::array<std::vector<Matrix>, 4> factors, transposes;
};

UnitRule::UnitRule(const UnitCell cell, const int face, Matrix points, Array weights)
  : cell(cell), face(face), weights(std::move(weights)), points(std::move(points))
{
}

UnitRule::UnitRule(const UnitCell cell, const int face, Grid in_cube, Array the_weights)
  : cell(cell), face(face), weights(std::move(the_weights))
{
  if (!cell.is_simplex)
  {
    grid = std::move(in_cube);
    return;
  }
  const Matrix cube = points_of(in_cube);
  for (int axis = 0, power = 0; axis < cell.dimension; ++axis)
    if (face < 0 || axis != face / 2)
      for (int n = power++; n > 0; --n)
        weights *= 1 - cube.col(axis).array();
  points = cell.from_cube(cube);
}

UnitRule::~UnitRule()
{
  for (const auto &known : by_degree)
    delete known.load(std::memory_order_relaxed);
}

const UnitRule::Shared &UnitRule::whole(const UnitCell cell, const int face, const int degree)
{
  return remembered(std::tuple(cell, face, degree),
                    [&]
                    {
                      Shared rule = make_whole(cell, face, degree);
                      if (!cell.is_simplex && rule->size() <= few_points)
                        std::const_pointer_cast<UnitRule>(rule)->points = points_of(rule->grid);
                      return rule;
                    });
}

const UnitRule::Shared &UnitRule::at_nodes(const UnitCell cell, const int face, const int degree)
{
  return remembered(std::tuple(cell, face, degree),
                    [&]() -> Shared
                    {
                      const Matrix &all = cell.nodes(degree);
                      const Matrix own =
                          face < 0 ? all : Matrix(all(cell.nodes_on(face, degree), Eigen::all));
                      return std::make_shared<UnitRule>(cell, face, own, Array::Ones(own.rows()));
                    });
}

const UnitRule::Tables &UnitRule::tables(const int degree) const
{
  const Tables *known = by_degree.at(degree).load();
  if (known != nullptr)
    return *known;
  auto made = std::make_unique<Tables>();
  const int d = cell.dimension;
  if (points.rows() > 0)
    made->stacked.resize((1 + d) * size(), cell.n_nodes(degree));
  for (int axis = -1; axis < d && points.rows() > 0; ++axis)
    made->stacked.middleRows((1 + axis) * size(), size()) = cell.basis(degree, points, axis);
  for (int along = 0; along < d && points.rows() == 0; ++along)
  {
    const std::array both{lagrange_table(degree, grid[along]), lagrange_table(degree, grid[along], true)};
    for (int axis = -1; axis < d; ++axis)
      made->transposes.at(1 + axis).emplace_back(
          made->factors.at(1 + axis).emplace_back(both.at(axis == along ? 1 : 0)).transpose());
  }
  return by_degree.at(degree).compare_exchange_strong(known, made.get()) ? *made.release() : *known;
}

Matrix UnitRule::values(const int degree, const ConstMatrixView &functions, const int axis) const
{
  const Tables &own = tables(degree);
  if (own.stacked.size() == 0)
    return apply_tensor_product(own.factors.at(1 + axis), functions);
  Matrix result(size(), functions.cols());
  multiply(own.stacked.middleRows((1 + axis) * size(), size()), functions, result);
  return result;
}

Matrix UnitRule::jets(const int degree, const ConstMatrixView &functions) const
{
  const Tables &own = tables(degree);
  const Index n_channels = 1 + cell.dimension;
  Matrix result(size(), n_channels * functions.cols());
  if (own.stacked.size() > 0)
    multiply(own.stacked, functions, Matrix::Map(result.data(), own.stacked.rows(), functions.cols()));
  for (int axis = -1; axis < cell.dimension && own.stacked.size() == 0; ++axis)
    result(Eigen::all, Eigen::seqN(1 + axis, functions.cols(), n_channels)) = values(degree, functions, axis);
  return result;
}

Matrix UnitRule::moments(const int degree, const ConstMatrixView &factors, const int axis) const
{
  const Tables &own = tables(degree);
  if (own.stacked.size() == 0)
    return apply_tensor_product(own.transposes.at(1 + axis), factors);
  Matrix result(own.stacked.cols(), factors.cols());
  multiply(own.stacked.middleRows((1 + axis) * size(), size()), factors, result, Transpose::first);
  return result;
}

Vector UnitRule::jet_moments(const int degree, const Matrix &factors) const
{
  const Tables &own = tables(degree);
  Vector result = Vector::Zero(own.stacked.size() > 0 ? own.stacked.cols() : cell.n_nodes(degree));
  if (own.stacked.size() > 0)
    multiply(own.stacked.topRows(factors.size()), Vector::Map(factors.data(), factors.size()), result,
             Transpose::first);
  for (int channel = 0; channel < factors.cols() && own.stacked.size() == 0; ++channel)
    result += moments(degree, factors.col(channel), channel - 1);
  return result;
}

Matrix UnitRule::table(const int degree, const int axis) const
{
  const Tables &own = tables(degree);
  return own.stacked.size() > 0 ? Matrix(own.stacked.middleRows((1 + axis) * size(), size()))
                                : tensor_product(own.factors.at(1 + axis));
}
} // namespace dealnn
