// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/matrix.h>

#include <span>
#include <vector>

namespace dealnn
{
/// Coordinates in a unit cell. Those past its dimension are zero.
using UnitPoint = Eigen::Vector3d;

/// The unit cube or the unit simplex, with its Lagrange polynomials: those of a degree along each axis of the
/// cube, and those of a total degree in the simplex.
struct UnitCell
{
  auto operator<=>(const UnitCell &) const = default;

  /// The cube's faces are 2 * axis + side. The simplex's have the numbers of those that `from_cube` maps to
  /// them: 2 * axis where a coordinate is zero, and 1 for the slanted one.
  std::span<const int> faces() const;
  int face_index(const int face) const { return is_simplex ? std::min(face, 3) : face; }
  static int vertex_opposite(const int face) { return face == 1 ? 0 : face / 2 + 1; }
  UnitCell face_cell() const { return {dimension - 1, is_simplex && dimension > 2}; }

  /// Maps rows of a face's own coordinates into this cell. Axes and vertices keep their order.
  Matrix from_face(int face, const Matrix &points) const;

  /// Outward, and as long as the ratio of the face's measure to that of `face_cell`.
  UnitPoint normal(int face) const;

  double volume() const { return is_simplex ? (dimension == 2 ? 1. / 2 : 1. / 6) : 1; }
  UnitPoint centre() const;

  /// Collapses rows of points in the unit cube into this cell.
  Matrix from_cube(Matrix points) const;

  /// The affine functions that are zero on a face and at most one: a row of slopes and a constant for each.
  const Matrix &hats() const;

  /// The least of them: negative outside.
  double depth(const UnitPoint &point) const;

  /// A point near this one whose depth is about `margin` at least.
  UnitPoint pulled_inside(const UnitPoint &point, double margin) const;

  /// A row for each node, with the powers of the hats in its Bernstein polynomial.
  const Eigen::MatrixXi &powers(int degree) const;
  Index n_nodes(const int degree) const { return powers(degree).rows(); }

  /// What each element adds to the unknowns of a large mesh.
  double unknowns_per_element(int degree) const;

  /// A row for each. They are Gauss-Lobatto points along every edge, and lexicographic in the cube.
  const Matrix &nodes(int degree) const;
  const std::vector<Index> &nodes_on(int face, int degree) const;

  /// Takes nodal values to the factors of the products that `powers` lists.
  const Matrix &to_powers(int degree) const;

  /// The Lagrange polynomials at one point, a row for each: the value and, if asked, the derivatives.
  Matrix basis_at(int degree, const UnitPoint &point, bool with_derivatives) const;

  /// The same at rows of points, a column for each polynomial. Given an axis, their derivatives along it.
  Matrix basis(int degree, const Matrix &points, int axis = -1) const;

  /// The matrix that takes nodal values of one degree to those of another.
  Matrix degree_change(const int from, const int to) const { return basis(from, nodes(to)); }

  int dimension = 0;
  bool is_simplex = false;
};

inline UnitPoint unit_point(const auto &coordinates)
{
  UnitPoint point = UnitPoint::Zero();
  point.head(coordinates.size()) = coordinates;
  return point;
}
} // namespace dealnn
