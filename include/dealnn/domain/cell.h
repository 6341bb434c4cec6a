// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/box.h>
#include <dealnn/field/points.h>

#include <array>
#include <optional>

namespace dealnn
{
/// A tensor grid in the unit cube: the coordinates along each axis. The first axis runs fastest.
using Grid = std::vector<Array>;

/// The points of a grid, a row for each.
Matrix points_of(const Grid &grid);

/// An interval, quadrilateral or hexahedron: the image of the unit cube under a polynomial map.
struct Cell
{
  int dimension() const { return static_cast<int>(nodes.cols()); }

  /// The images of a grid or, given an axis, their derivatives along it.
  Matrix map(const Grid &grid, int derivative_axis = -1) const;

  /// The point of the unit cube that maps to x, if there is one within `slack` of the cube.
  std::optional<Vector> preimage(const Vector &x, double slack) const;

  /// The same map in the lowest degree that holds it to within `accuracy`.
  Cell simplified(double accuracy) const;

  int degree = 1;
  /// The images of the Gauss-Lobatto grid.
  Matrix nodes;
  int material = 0;
};

/// A box in a cell's unit cube, or in one of its faces.
struct Patch
{
  /// Faces are numbered as in deal.II: 2 * axis + side.
  Patch face_patch(int number) const;
  Patch part(int axis, double position, int side) const;
  double size(const int axis) const { return upper.at(axis) - lower.at(axis); }
  bool is_flat(const int axis) const { return face >= 0 && face / 2 == axis; }

  /// The grid with these points of [0, 1] along each axis that is not flat.
  Grid grid(int dimension, const Array &line) const;

  int cell = 0;
  std::array<double, 3> lower{0, 0, 0};
  std::array<double, 3> upper{1, 1, 1};
  int face = -1;
};

/// A Gauss rule on a patch, with the map's derivatives.
struct MappedRule
{
  MappedRule(const Cell &cell, const Patch &patch, const std::array<int, 3> &orders);

  /// The same for given points along each axis. Their weights are not meant for integrals.
  static MappedRule at(const Cell &cell, const Patch &patch, const Array &line);

  Points points;
  Grid grid;
  /// The weights in the cell's unit cube.
  Array unit_weights;
  Array determinant;
  /// For each axis a of the unit cube, ∂x/∂ξₐ and ∇ξₐ.
  std::array<Matrix, 3> tangents, cotangents;

private:
  MappedRule() = default;
  void map(const Cell &cell, int face);
};
} // namespace dealnn
