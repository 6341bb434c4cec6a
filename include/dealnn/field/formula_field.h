// SPDX-License-Identifier: LGPL-2.1-or-later

#pragma once

#include <dealnn/field/field.h>

#include <array>
#include <mutex>

namespace dealnn
{
/// The channels of an expression in the coordinates.
std::vector<Expression> jet_of(const Expression &expression, const Channels &channels);

/// The channels of each component in turn.
std::vector<Expression> jet_of(const std::vector<Expression> &components, const Channels &channels);

/// A formula with its symbolic derivatives.
class FormulaField : public Field
{
public:
  FormulaField(const Expression &formula, const int dimension) : FormulaField({formula}, dimension, false) {}
  FormulaField(std::vector<Expression> components, const int dimension, const bool has_time)
    : components(std::move(components)), dimension(dimension), has_time(has_time)
  {
  }

  Matrix evaluate(const Points &points, Channels::Kind kind) const override;
  bool is_smooth() const override;

private:
  std::vector<Expression> components;
  int dimension;
  bool has_time;
  mutable std::array<Program, 4> programs;
  mutable std::array<std::once_flag, 4> compiled;
};
} // namespace dealnn
