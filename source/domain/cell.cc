// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/domain/cell.h>

#include <Eigen/LU>

namespace dealnn
{
Matrix Cell::map(const Grid &grid, const int derivative_axis) const
{
  if (is_simplex)
    return at(unit().from_cube(points_of(grid)), derivative_axis);
  std::vector<Matrix> tables(grid.size());
  for (int axis = 0; axis < dimension(); ++axis)
    tables[axis] = lagrange_table(degree, grid[axis], axis == derivative_axis);
  // Here and below relative to a corner, so that a far origin costs no digits.
  Matrix images = apply_tensor_product(tables, nodes.rowwise() - nodes.row(0));
  if (derivative_axis < 0)
    images.rowwise() += nodes.row(0);
  return images;
}

Matrix Cell::at(const Matrix &unit_points, const int derivative_axis) const
{
  const Matrix offsets = nodes.rowwise() - nodes.row(0);
  Matrix images = is_simplex && degree == 1 && derivative_axis < 0
                      ? Matrix(unit_points.lazyProduct(offsets.bottomRows(dimension())))
                      : Matrix(unit().basis(degree, unit_points, derivative_axis).lazyProduct(offsets));
  if (derivative_axis < 0)
    images.rowwise() += nodes.row(0);
  return images;
}

namespace
{
/// The map's offset from its first node, and then its derivative.
Eigen::Matrix<double, 3, 4> map_jet(const Cell &cell, const UnitPoint &point)
{
  const int d = cell.dimension();
  Eigen::Matrix<double, 3, 4> jet = Eigen::Matrix<double, 3, 4>::Zero();
  jet.rightCols(3).setIdentity();
  if (cell.is_simplex && cell.degree == 1)
  {
    jet.block(0, 1, d, d) = (cell.nodes.bottomRows(d).rowwise() - cell.nodes.row(0)).transpose();
    jet.col(0) = jet.rightCols<3>() * point;
  }
  else
    jet.topLeftCorner(d, 1 + d) = Matrix(cell.nodes.rowwise() - cell.nodes.row(0))
                                      .transpose()
                                      .lazyProduct(cell.unit().basis_at(cell.degree, point, true));
  return jet;
}
} // namespace

Eigen::Matrix3d Cell::jacobian(const UnitPoint &point) const
{
  return map_jet(*this, point).rightCols<3>();
}

std::optional<UnitPoint> Cell::preimage(const Vector &x, const double slack) const
{
  constexpr int max_steps = 30;
  constexpr double converged_step = 1e-8, stalled_step = 1e-9; // Newton's last step squares the error.
  constexpr double overshoot = 0.05;                           // The map may fold far outside the cell.
  const UnitPoint target = unit_point(x - nodes.row(0).transpose());
  UnitPoint point = unit().centre();
  for (int iteration = 0; iteration < max_steps; ++iteration)
  {
    const Eigen::Matrix<double, 3, 4> jet = map_jet(*this, point);
    const UnitPoint step = jet.rightCols<3>().inverse() * (target - jet.col(0));
    if (step.norm() < converged_step || (is_simplex && degree == 1))
      return unit().depth(point + step) >= -slack ? std::optional<UnitPoint>(point + step) : std::nullopt;
    const UnitPoint next = unit().pulled_inside(point + step, -slack - overshoot);
    if (!((next - point).norm() > stalled_step))
      break;
    point = next;
  }
  return std::nullopt;
}

Cell Cell::simplified(const double accuracy) const
{
  const auto at_nodes = [](const Cell &cell, const int of_degree) -> Matrix
  {
    if (!cell.is_simplex)
      return cell.map(Grid(cell.dimension(), lobatto_points(of_degree)));
    return UnitRule::at_nodes(cell.unit(), -1, of_degree)
               ->values(cell.degree, cell.nodes.rowwise() - cell.nodes.row(0))
               .rowwise() +
           cell.nodes.row(0);
  };
  for (int lower_degree = 1; lower_degree < degree; ++lower_degree)
  {
    Cell simpler{lower_degree, at_nodes(*this, lower_degree), material, is_simplex};
    if ((at_nodes(simpler, degree) - nodes).cwiseAbs().maxCoeff() <= accuracy)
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

UnitRule::Shared Piece::rule(const UnitCell unit) const
{
  int least = 2 * max_gauss_points, most = 0;
  for (int axis = 0; axis < unit.dimension; ++axis)
    if (!patch.is_flat(axis))
    {
      least = std::min(least, degrees.at(axis));
      most = std::max(most, degrees.at(axis));
    }
  if (patch.is_whole() && (unit.is_simplex || least / 2 >= most / 2))
    return UnitRule::whole(unit, patch.face, most);

  Grid grid;
  std::vector<Matrix> weights;
  for (int axis = 0; axis < unit.dimension; ++axis)
  {
    // The collapse multiplies the integrand by one more factor along each axis.
    const int n = std::min((degrees.at(axis) + (unit.is_simplex ? axis : 0)) / 2 + 1, max_gauss_points);
    const LineRule &rule = gauss_rule(patch.is_flat(axis) ? 1 : n);
    grid.emplace_back(patch.lower.at(axis) + patch.size(axis) * rule.points);
    weights.emplace_back(rule.weights * (patch.is_flat(axis) ? 1 : patch.size(axis)));
  }
  return std::make_shared<UnitRule>(unit, patch.face, std::move(grid), tensor_product(weights));
}

MappedRule MappedRule::at(const Cell &cell, const int face, const Matrix &unit_points)
{
  return {cell, std::make_shared<UnitRule>(cell.unit(), face, unit_points, Array::Ones(unit_points.rows()))};
}

MappedRule::MappedRule(const Cell &cell, UnitRule::Shared rule) : unit(std::move(rule))
{
  const int d = cell.dimension();
  const Index n = unit->size();
  const Matrix jets = unit->jets(cell.degree, cell.nodes.rowwise() - cell.nodes.row(0));
  points.x = jets(Eigen::all, Eigen::seqN(0, d, 1 + d)).rowwise() + cell.nodes.row(0);
  for (int a = 0; a < d; ++a)
  {
    tangents.at(a).resize(n, d);
    for (int i = 0; i < d; ++i)
      tangents.at(a).col(i) = jets.col(i * (1 + d) + 1 + a);
  }

  const auto entry = [&](const int axis, const int i) { return tangents.at(axis % d).col(i % d).array(); };
  determinant.setZero(n);
  for (int a = 0; a < d; ++a)
  {
    cotangents.at(a).resize(n, d);
    for (int i = 0; i < d; ++i)
    {
      auto cofactor = cotangents.at(a).col(i).array();
      if (d == 1)
        cofactor = 1;
      else if (d == 2)
        cofactor = (a == i ? 1. : -1.) * entry(a + 1, i + 1);
      else
        cofactor = entry(a + 1, i + 1) * entry(a + 2, i + 2) - entry(a + 1, i + 2) * entry(a + 2, i + 1);
      if (a == 0)
        determinant += cofactor * entry(0, i);
    }
  }
  const double orientation = cell.is_simplex && determinant.sum() < 0 ? -1 : 1;
  if (unit->face < 0)
    points.weights = unit->weights * determinant.abs();
  else
  {
    const UnitPoint normal = orientation * cell.unit().normal(unit->face);
    points.normals = normal[0] * cotangents[0];
    for (int a = 1; a < d; ++a)
      points.normals += normal[a] * cotangents.at(a);
    const Array area = points.normals.rowwise().norm();
    points.weights = unit->weights * area;
    points.normals.array().colwise() /= area;
  }
  const Array reciprocal = determinant.inverse();
  for (int a = 0; a < d; ++a)
    cotangents.at(a).array().colwise() *= reciprocal;
  determinant *= orientation;
}
} // namespace dealnn
