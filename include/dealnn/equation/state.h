// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/field/integrals.h>

namespace dealnn
{
/// The unknowns at a point of one place, with their derivatives, as expressions.
struct State
{
  /// The variables of the unknown field's own jet, from a first column on.
  State(const Place &place, const Channels &channels, int n_components, int first = 0);

  /// The jet of formulas in the coordinates.
  State(const Place &place, const Channels &channels, const Expressions &formulas);

  /// The number of axes in space.
  int dimension() const { return channels.n_spatial(); }
  int n_components() const { return static_cast<int>(columns.size()) / channels.size(); }
  int column(const int component, const int channel) const { return component * channels.size() + channel; }

  const Expression &value(const int component) const { return columns[column(component, 0)]; }
  Expressions values(int first, int count) const;
  const Expression &slope(const int component, const int axis) const
  {
    return columns[column(component, 1 + axis)];
  }
  Expressions gradient(int component) const;

  /// Of the vector that starts at a component.
  Expression divergence(int first = 0) const;

  /// The same state less a constant for each component.
  State less(const Vector &levels) const;

  /// On an interface, the variables that follow these: the unknowns in the other region.
  State neighbour() const;

  /// Puts this state in place of the unknown field's variables.
  Expressions inserted_in(const Expressions &expressions) const;

  Place place;
  Channels channels;
  Expressions columns;

  /// While Newton's method is being started, a nonlinear system should weaken its nonlinearity by this
  /// factor.
  double easing = 1;
};

Expression dot(const Expressions &a, const Expressions &b);
Expression dot_normal(const Expressions &vector);
inline Expression squared_norm(const Expressions &vector)
{
  return dot(vector, vector);
}
Expressions normal_vector(int dimension);
Expressions operator*(const Expression &factor, Expressions vector);

/// As long as the first.
Expressions operator+(Expressions a, const Expressions &b);
Expressions operator-(Expressions a, const Expressions &b);
} // namespace dealnn
