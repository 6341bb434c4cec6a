// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/equation/state.h>
#include <dealnn/field/formula_field.h>

#include <ranges>

namespace dealnn
{
State::State(const Place &place, const Channels &channels, const int n_components, const int first)
  : place(place), channels(channels)
{
  for (int component = 0; component < n_components; ++component)
    columns.append_range(unknown_jet(channels, first + column(component, 0)));
}

State::State(const Place &place, const Channels &channels, const Expressions &formulas)
  : place(place), channels(channels), columns(jet_of(formulas, channels))
{
}

Expressions State::values(const int first, const int count) const
{
  Expressions all(count);
  for (int i = 0; i < count; ++i)
    all[i] = value(first + i);
  return all;
}

Expressions State::gradient(const int component) const
{
  return {columns.begin() + column(component, 1), columns.begin() + column(component, 1 + dimension())};
}

Expression State::divergence(const int first) const
{
  Expression sum;
  for (int axis = 0; axis < dimension(); ++axis)
    sum = sum + slope(first + axis, axis);
  return sum;
}

State State::less(const Vector &levels) const
{
  State lowered = *this;
  for (int component = 0; component < levels.size(); ++component)
    lowered.columns[column(component, 0)] = value(component) - levels[component];
  return lowered;
}

State State::neighbour() const
{
  State other({place.neighbour, -1, place.region}, channels, n_components(),
              static_cast<int>(columns.size()));
  other.easing = easing;
  return other;
}

Expressions State::inserted_in(const Expressions &expressions) const
{
  return substitute(
      expressions, [&](const Expression &node)
      { return is_jet(node) ? std::optional(columns.at(node.variable().index)) : std::nullopt; });
}

Expression dot(const Expressions &a, const Expressions &b)
{
  Expression sum;
  for (const auto &[x, y] : std::views::zip(a, b))
    sum = sum + x * y;
  return sum;
}

Expressions normal_vector(const int dimension)
{
  return {std::from_range, std::views::iota(0, dimension) | std::views::transform(normal)};
}

Expression dot_normal(const Expressions &vector)
{
  return dot(vector, normal_vector(static_cast<int>(vector.size())));
}

Expressions operator+(Expressions a, const Expressions &b)
{
  for (const auto &[own, other] : std::views::zip(a, b))
    own = own + other;
  return a;
}

Expressions operator-(Expressions a, const Expressions &b)
{
  for (const auto &[own, other] : std::views::zip(a, b))
    own = own - other;
  return a;
}

Expressions operator*(const Expression &factor, Expressions vector)
{
  for (Expression &entry : vector)
    entry = factor * entry;
  return vector;
}
} // namespace dealnn
