// SPDX-License-Identifier: LGPL-2.1-or-later

#pragma once

#include <dealnn/field/field.h>

#include <array>
#include <mutex>

namespace dealnn
{
/// The channels of an expression in the coordinates.
std::vector<Expression> jet_of(const Expression &expression, const Channels &channels);

/// A formula with its symbolic derivatives.
class FormulaField : public Field
{
public:
  FormulaField(Expression formula, const int dimension) : formula(std::move(formula)), dimension(dimension) {}

  Matrix evaluate(const Points &points, Channels::Kind kind) const override;
  bool is_smooth() const override;

private:
  Expression formula;
  int dimension;
  mutable std::array<Program, 4> programs;
  mutable std::array<std::once_flag, 4> compiled;
};
} // namespace dealnn
