// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/box.h>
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

/// The planes, as axes and positions, that close in on the thin but smooth layers of a positive formula,
/// where those lie across an axis.
std::set<std::pair<int, double>> planes_of_layers(const Expression &formula, const Box &box);

/// The slopes of a level that is affine.
std::optional<Vector> slopes_of(const Expression &level, int dimension);
} // namespace dealnn
