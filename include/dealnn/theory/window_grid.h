// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/polynomials.h>
#include <dealnn/space/windowed.h>

namespace dealnn
{
/// A box cut into cubes of side δ, with a step at each inner node.
struct WindowGrid
{
  int dimension() const { return box.dimension(); }
  Index n_cells() const;
  /// The first axis runs fastest.
  MultiIndex position(Index cell) const;
  double node(const int axis, const double j) const { return box.lower[axis] + j * delta; }

  /// Gauss points along an axis, in panels that follow the steps.
  LineRule line_rule(int axis, int per_panel) const;

  /// Leaves around the steps and between them, along the first axes.
  Partition partition(int n_axes, int order) const;

  Box box;
  double delta = 1;
  std::vector<int> cells;
  Step step = Step::tanh;
  /// α of tanh(αy), or 2/η for the polynomial step.
  double steepness = 1;
  /// K, which picks the polynomial step.
  int step_order = 1;
};

/// Batches that integrate over the box. Past a few million points they are a quasi-random choice from the
/// full rule.
Batches integration_points(const WindowGrid &grid, int degree);
} // namespace dealnn
