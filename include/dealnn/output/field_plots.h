// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/output/plots.h>
#include <dealnn/output/vtu.h>

namespace dealnn
{
/// A picture of each column: a curve in one dimension, and otherwise a map of the domain or of a slice
/// through its middle. A vector shows as its size, with arrows.
std::vector<Plot> field_plots(const Domain &domain, const ColumnSource &source);
} // namespace dealnn
