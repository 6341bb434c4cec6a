// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/matrix.h>
#include <dealnn/formula/expression.h>

namespace dealnn
{
/// A node of a formula that is one thing where a level is negative, and another where it is positive.
struct Switch
{
  Expression node, level;
  std::array<Expression, 2> sides;
};

/// The innermost switch, whose level has none of its own, on cells with these rows as their nodes. Its sides
/// may be the node itself, if that switches elsewhere too.
std::optional<Switch> first_switch(const Expression &formula, const Matrix &nodes);

/// The slopes of a level that is affine.
std::optional<Vector> slopes_of(const Expression &level, int dimension);
} // namespace dealnn
