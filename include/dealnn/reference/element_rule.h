// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/cell.h>
#include <dealnn/field/field.h>

namespace dealnn
{
/// A rule on a piece of an element, with the Lagrange polynomials of any degree.
struct ElementRule : MappedRule
{
  ElementRule(MappedRule rule, const Place &place, const int side) : MappedRule(std::move(rule)), side(side)
  {
    points.place = place;
  }

  int dimension() const { return points.dimension(); }

  /// The value and gradient of the polynomial with these nodal values.
  Matrix jet(int degree, const ConstVectorView &nodal_values) const;

  /// The adjoint of `jet`. The factors, which include the weights, may leave out the gradient's columns.
  Vector moments(int degree, const Matrix &factors) const;

  /// The basis functions, a column for each: their values, then their derivatives along each axis of space.
  std::vector<Matrix> basis(int degree, Channels::Kind kind) const;

  /// The points, with the size and degree that penalties and stabilisation use on this element.
  Points resolved(int degree) const;

  /// The side that the rule lies on, or -1 in the interior.
  int side;
};

/// For `tangents` or `cotangents`: each one's product with a vector at each point, and the sum of their
/// multiples.
void project_on(const std::array<Matrix, 3> &frame, const ConstMatrixView &vectors, MatrixView products);
void combine(const std::array<Matrix, 3> &frame, const ConstMatrixView &factors, MatrixView vectors);
} // namespace dealnn
