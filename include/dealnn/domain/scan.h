// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/partition.h>
#include <dealnn/formula/expression.h>

namespace dealnn
{
/// Several functions at once: a row per point, a column per function.
using Sampled = std::function<Matrix(const Points &)>;

/// A partition on which the functions are polynomials to a relative accuracy, as far as a few hundred leaves
/// allow. It closes in on narrow peaks, jumps and singular points.
Partition scan(const Sampled &functions, const Box &box, double accuracy);

/// The same for formulas in the coordinates. Their parts are scanned too, so that no background hides a
/// peak's tail.
Partition scan(const std::vector<Expression> &formulas, const Box &box, double accuracy);

/// The size of a jump of a scalar function on [0, 1], found by bisection; next to nothing if there is none.
double jump_on_segment(const std::function<double(double)> &function);
} // namespace dealnn
