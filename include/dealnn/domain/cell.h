// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/box.h>
#include <dealnn/domain/unit_rule.h>
#include <dealnn/field/points.h>

#include <array>
#include <optional>

namespace dealnn
{
/// The image of the unit cube or the unit simplex under a polynomial map. A simplex's map may mirror it.
struct Cell
{
  int dimension() const { return static_cast<int>(nodes.cols()); }
  UnitCell unit() const { return {dimension(), is_simplex}; }

  /// The images of a grid in the unit cube, which is collapsed for a simplex. Given an axis, their
  /// derivatives along that axis of the unit cell.
  Matrix map(const Grid &grid, int derivative_axis = -1) const;

  /// The images of rows of points in the unit cell.
  Matrix at(const Matrix &unit_points, int derivative_axis = -1) const;

  /// The map's derivative, with ones on the diagonal past the dimension.
  Eigen::Matrix3d jacobian(const UnitPoint &point) const;

  /// The point that maps to x, if there is one within `slack` of the unit cell.
  std::optional<UnitPoint> preimage(const Vector &x, double slack) const;

  /// The same map in the lowest degree that holds it to within `accuracy`.
  Cell simplified(double accuracy) const;

  int degree = 1;
  /// The images of the unit cell's nodes.
  Matrix nodes;
  int material = 0;
  bool is_simplex = false;
};

/// A box in the unit cube, or in one of its faces. In a simplex it stands for what it is collapsed to.
struct Patch
{
  bool operator==(const Patch &) const = default;

  /// Faces are numbered as in UnitCell.
  Patch face_patch(int number) const;
  Patch part(int axis, double position, int side) const;
  double size(const int axis) const { return upper.at(axis) - lower.at(axis); }
  bool is_flat(const int axis) const { return face >= 0 && face / 2 == axis; }
  bool is_whole() const { return *this == (face < 0 ? Patch{cell} : Patch{cell}.face_patch(face)); }

  /// The grid with these points of [0, 1] along each axis that is not flat.
  Grid grid(int dimension, const Array &line) const;

  int cell = 0;
  std::array<double, 3> lower{0, 0, 0};
  std::array<double, 3> upper{1, 1, 1};
  int face = -1;
};

/// A patch with the degree that a rule on it must integrate along each axis.
struct Piece
{
  /// The rule in a unit cell.
  UnitRule::Shared rule(UnitCell unit) const;

  Patch patch;
  std::array<int, 3> degrees;
};

/// A rule in a cell, with the map's derivatives.
struct MappedRule
{
  MappedRule(const Cell &cell, UnitRule::Shared rule);
  MappedRule(const Cell &cell, const Piece &piece) : MappedRule(cell, piece.rule(cell.unit())) {}

  /// The rule of a degree on a whole cell or, given a face, on that.
  static MappedRule whole(const Cell &cell, const int face, const int degree)
  {
    return {cell, UnitRule::whole(cell.unit(), face, degree)};
  }

  /// The same for given points of the unit cell. Their weights are the map's stretch.
  static MappedRule at(const Cell &cell, int face, const Matrix &unit_points);

  UnitRule::Shared unit;
  Points points;
  /// Negative where the map folds over.
  Array determinant;
  /// For each axis a of the unit cell, ∂x/∂ξₐ and ∇ξₐ.
  std::array<Matrix, 3> tangents, cotangents;
};
} // namespace dealnn
