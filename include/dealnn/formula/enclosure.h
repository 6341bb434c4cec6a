// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/matrix.h>
#include <dealnn/formula/operation.h>

#include <span>
#include <vector>

namespace dealnn
{
/// What is certain of a function on a box, by affine arithmetic.
///
/// The function is a tame part plus a rough one. A tame function is analytic well beyond the box, so that a
/// few points along each axis see all of it.
struct Enclosure
{
  /// Stands for infinity, so that no product is undefined.
  static constexpr double huge = 1e100;
  static constexpr double least_unbounded = 1e-30 * huge; // A small factor must not make infinity finite.
  using Slopes = Eigen::Array<double, 4, 1, Eigen::DontAlign>;

  Enclosure(double value = 0);
  /// A constant of which only the range is known or, given the axes that it depends on, a tame function.
  static Enclosure within(double lower, double upper, unsigned axes = 0);
  /// The centre plus each slope times a position from -1 to 1 along that axis, give or take the remainder.
  static Enclosure affine(double centre, const Slopes &slopes, double remainder = 0);

  double radius() const { return slopes.abs().sum() + remainder; }
  double magnitude() const { return std::max(-lower, upper); }
  bool is_bounded() const { return magnitude() < least_unbounded; }

  double centre;
  Slopes slopes = Slopes::Zero();
  double remainder = 0;
  double lower, upper;

  /// Bounds on the rough part, and on its jumps.
  double rough = 0, jump = 0;
  /// Whether it may have a kink, a jump or a pole. Otherwise the rough part is only too steep for the box.
  bool may_break = false;
  /// A bit for each axis that the function, and its rough part, depend on.
  unsigned axes = 0, rough_axes = 0;
  /// About that of the polynomial that it is, or is like.
  double degree = 0;

  /// A plane across one axis at which the rough part breaks, with its position from -1 to 1.
  struct Seam
  {
    int axis = -1;
    double position = 0;
  } seam;
};

using Enclosures = std::vector<Enclosure>;

/// Adds a multiple of another function's rough part.
void inherit(Enclosure &result, const Enclosure &from, double factor);

/// One operation. Arguments with one address are the same function.
Enclosure enclose(Operation operation, const Enclosure &a, const Enclosure &b, const Enclosure &c);

/// The row times a matrix.
Enclosures product(std::span<const Enclosure> row, const Matrix &weights);
} // namespace dealnn
