// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/matrix.h>
#include <dealnn/formula/enclosure.h>

namespace dealnn
{
/// An axis-parallel box.
struct Box
{
  /// The smallest box around the rows of x.
  static Box around(const Matrix &x) { return {x.colwise().minCoeff(), x.colwise().maxCoeff()}; }

  int dimension() const { return static_cast<int>(lower.size()); }
  double side(const int axis) const { return upper[axis] - lower[axis]; }
  Array sides() const { return upper - lower; }
  double longest_side() const { return (upper - lower).maxCoeff(); }
  /// With one more axis, such as the time.
  Box times_interval(const double start, const double end) const
  {
    return {(Vector(dimension() + 1) << lower, start).finished(),
            (Vector(dimension() + 1) << upper, end).finished()};
  }

  double volume() const { return (upper - lower).prod(); }
  Vector centre() const { return (lower + upper) / 2; }

  /// Lengths below this are rounding errors of the coordinates.
  double resolution() const
  {
    constexpr double share_of_size = 1e-13, share_of_offset = 1e-15;
    return share_of_size * longest_side() +
           share_of_offset * std::max(lower.cwiseAbs().maxCoeff(), upper.cwiseAbs().maxCoeff());
  }

  /// Lengths below this may be rounding errors of points that were computed from the coordinates.
  double blur() const { return 10 * resolution(); }

  /// Whether the boxes overlap by more than `margin` along each axis. A negative margin also accepts boxes
  /// that touch.
  bool meets(const Box &other, const double margin) const
  {
    return (lower.array() + margin < other.upper.array()).all() &&
           (other.lower.array() + margin < upper.array()).all();
  }

  Box joined(const Box &other) const { return {lower.cwiseMin(other.lower), upper.cwiseMax(other.upper)}; }

  /// The part below (side 0) or above (side 1) a plane.
  Box part(const int axis, const double position, const int side) const
  {
    Box result = *this;
    (side == 0 ? result.upper : result.lower)[axis] = position;
    return result;
  }

  /// The coordinates as functions on this box, or on a multiple of it around its centre.
  Enclosures coordinates(const double factor = 1) const
  {
    Enclosures x;
    for (int axis = 0; axis < dimension(); ++axis)
      x.push_back(Enclosure::affine((lower[axis] + upper[axis]) / 2,
                                    Eigen::Vector4d::Unit(axis) * factor * side(axis) / 2));
    return x;
  }

  Vector lower, upper;
};
} // namespace dealnn
