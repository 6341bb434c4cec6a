// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/polynomials.h>
#include <dealnn/domain/cell.h>

#include <Eigen/LU>

namespace dealnn
{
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

Matrix Cell::map(const Grid &grid, const int derivative_axis) const
{
  std::vector<Matrix> tables(grid.size());
  for (int axis = 0; axis < dimension(); ++axis)
    tables[axis] = lagrange_table(degree, grid[axis], axis == derivative_axis);
  // Relative to a corner, so that a far origin costs no digits.
  Matrix images = apply_tensor_product(tables, nodes.rowwise() - nodes.row(0));
  if (derivative_axis < 0)
    images.rowwise() += nodes.row(0);
  return images;
}

std::optional<Vector> Cell::preimage(const Vector &x, const double slack) const
{
  const int d = dimension();
  Eigen::Vector3d xi(0.5, 0.5, 0.5);
  std::array<std::array<double, 17>, 3> values{{{1}, {1}, {1}}};
  std::array<std::array<double, 17>, 3> slopes{};
  for (int iteration = 0; iteration < 30; ++iteration)
  {
    Eigen::Vector3d miss = Eigen::Vector3d::Zero();
    Eigen::Matrix3d jacobian = Eigen::Matrix3d::Identity();
    jacobian.topLeftCorner(d, d).setZero();
    for (int axis = 0; axis < d; ++axis)
    {
      lagrange_basis(degree, xi[axis], values.at(axis).data(), slopes.at(axis).data());
      miss[axis] = x[axis] - nodes(0, axis);
    }
    for (Index line = 0, n = degree + 1; line * n < nodes.rows(); ++line)
    {
      const Index j = d == 3 ? line % n : line, k = d == 3 ? line / n : 0;
      for (int axis = 0; axis < d; ++axis)
      {
        double value = 0, slope = 0;
        for (Index i = 0; i < n; ++i)
        {
          const double offset = nodes(line * n + i, axis) - nodes(0, axis);
          value += offset * values[0][i];
          slope += offset * slopes[0][i];
        }
        miss[axis] -= value * values[1][j] * values[2][k];
        jacobian.row(axis) +=
            Eigen::RowVector3d(slope * values[1][j] * values[2][k], value * slopes[1][j] * values[2][k],
                               value * values[1][j] * slopes[2][k]);
      }
    }
    const Eigen::Vector3d step = jacobian.inverse() * miss;
    const Eigen::Vector3d next = (xi + step).cwiseMax(-slack - 0.05).cwiseMin(1.05 + slack);
    const double moved = (next - xi).norm();
    xi = next;
    if (step.norm() < 1e-8 && (xi.array() - 0.5).abs().maxCoeff() <= 0.5 + slack)
      return Vector(xi.head(d));
    if (!(moved > 1e-9))
      break;
  }
  return std::nullopt;
}

Cell Cell::simplified(const double accuracy) const
{
  for (int lower_degree = 1; lower_degree < degree; ++lower_degree)
  {
    Cell simpler{lower_degree, map(Grid(dimension(), lobatto_points(lower_degree))), material};
    if ((simpler.map(Grid(dimension(), lobatto_points(degree))) - nodes).cwiseAbs().maxCoeff() <= accuracy)
      return simpler;
  }
  return *this;
}

Patch Patch::face_patch(const int number) const
{
  const int axis = number / 2;
  Patch result = part(axis, number % 2 == 0 ? lower.at(axis) : upper.at(axis), number % 2);
  result.face = number;
  return result;
}

Patch Patch::part(const int axis, const double position, const int side) const
{
  Patch result = *this;
  (side == 0 ? result.upper : result.lower).at(axis) = position;
  return result;
}

Grid Patch::grid(const int dimension, const Array &line) const
{
  Grid result(dimension);
  for (int axis = 0; axis < dimension; ++axis)
    result[axis] = lower.at(axis) + size(axis) * line.head(is_flat(axis) ? 1 : line.size());
  return result;
}

MappedRule::MappedRule(const Cell &cell, const Patch &patch, const std::array<int, 3> &orders)
{
  const int d = cell.dimension();
  std::vector<Matrix> weights;
  for (int axis = 0; axis < d; ++axis)
  {
    const LineRule &rule = gauss_rule(patch.is_flat(axis) ? 1 : orders.at(axis));
    grid.emplace_back(patch.lower.at(axis) + patch.size(axis) * rule.points);
    weights.emplace_back(rule.weights * (patch.is_flat(axis) ? 1 : patch.size(axis)));
  }
  unit_weights = tensor_product(weights);
  map(cell, patch.face);
}

MappedRule MappedRule::at(const Cell &cell, const Patch &patch, const Array &line)
{
  MappedRule rule;
  rule.grid = patch.grid(cell.dimension(), line);
  rule.unit_weights.setOnes(points_of(rule.grid).rows());
  rule.map(cell, patch.face);
  return rule;
}

void MappedRule::map(const Cell &cell, const int face)
{
  const int d = cell.dimension();
  points.x = cell.map(grid);
  for (int axis = 0; axis < d; ++axis)
    tangents.at(axis) = cell.map(grid, axis);

  const auto entry = [&](const int axis, const int i) { return tangents.at(axis % d).col(i % d).array(); };
  for (int a = 0; a < d; ++a)
  {
    Matrix &cofactors = cotangents.at(a) = Matrix::Ones(points.size(), d);
    for (int i = 0; i < d; ++i)
      if (d == 2)
        cofactors.col(i) = (a == i ? 1. : -1.) * entry(a + 1, i + 1);
      else if (d == 3)
        cofactors.col(i) =
            entry(a + 1, i + 1) * entry(a + 2, i + 2) - entry(a + 1, i + 2) * entry(a + 2, i + 1);
  }
  determinant = tangents[0].cwiseProduct(cotangents[0]).rowwise().sum();
  points.weights = unit_weights * determinant;
  if (face >= 0)
  {
    const Matrix &outward = cotangents.at(face / 2);
    const Array area = outward.rowwise().norm();
    points.weights = unit_weights * area;
    points.normals = outward.array().colwise() / (face % 2 == 0 ? Array(-area) : area);
  }
  for (int a = 0; a < d; ++a)
    cotangents.at(a).array().colwise() /= determinant;
}
} // namespace dealnn
