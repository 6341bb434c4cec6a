// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/domain/shape.h>
#include <dealnn/domain/unit_rule.h>
#include <dealnn/theory/window_grid.h>

namespace dealnn
{
namespace
{
constexpr double max_tensor_points = 2.5e6, wanted_tensor_points = max_tensor_points / 3;
constexpr Index n_sampled_points = 1 << 18, points_per_grid_batch = 1024;

/// The distances from a node at which panels end.
std::vector<double> panel_ends(const WindowGrid &grid)
{
  constexpr std::array tanh_ends{1., 2.5, 6., 16.};             // Panels widen as the step flattens.
  constexpr double thinnest_share = 1e-9, farthest_share = 0.4; // Of a cell, so that no panel is a sliver.
  std::vector<double> ends{0};
  if (grid.step == Step::polynomial)
  {
    const double knot = std::abs(std::remainder(1 / grid.steepness, grid.delta));
    if (knot > thinnest_share * grid.delta && knot < (0.5 - thinnest_share) * grid.delta)
      ends.push_back(knot);
  }
  else
    for (const double end : tanh_ends)
      if (end / grid.steepness < farthest_share * grid.delta)
        ends.push_back(end / grid.steepness);
  ends.push_back(grid.delta / 2);
  return ends;
}
} // namespace

Index WindowGrid::n_cells() const
{
  return std::ranges::fold_left(cells, Index(1), std::multiplies());
}

MultiIndex WindowGrid::position(Index cell) const
{
  MultiIndex result;
  for (const int n : cells)
    result.push_back(static_cast<int>(std::exchange(cell, cell / n) % n));
  return result;
}

LineRule WindowGrid::line_rule(const int axis, const int per_panel) const
{
  const std::vector<double> ends = panel_ends(*this);
  const LineRule &gauss = gauss_rule(per_panel);
  const Index n = 2 * static_cast<Index>(ends.size() - 1) * cells[axis] * per_panel;
  LineRule rule{Array(n), Array(n)};
  Index start = 0;
  for (int cell = 0; cell < cells[axis]; ++cell)
    for (const int side : {0, 1})
      for (std::size_t i = 0; i + 1 < ends.size(); ++i, start += per_panel)
      {
        rule.points.segment(start, per_panel) =
            node(axis, cell + side) + (1 - 2 * side) * (ends[i] + (ends[i + 1] - ends[i]) * gauss.points);
        rule.weights.segment(start, per_panel) = (ends[i + 1] - ends[i]) * gauss.weights;
      }
  return rule;
}

Partition WindowGrid::partition(const int n_axes, const int order) const
{
  constexpr double tanh_rise = 3; // Up to this argument it makes all but half a percent of its rise.
  const double half = std::min((step == Step::tanh ? tanh_rise : 1) / steepness, delta / 4);
  Partition result({box.lower.head(n_axes), box.upper.head(n_axes)}, order);
  // Cut 2j − 1 lies before node j, and cut 2j after it.
  const std::function<void(int, int, int, int)> cut =
      [&](const int leaf, const int axis, const int from, const int to)
  {
    if (from > to)
      return axis + 1 < n_axes ? cut(leaf, axis + 1, 1, 2 * cells[axis + 1] - 2) : void();
    const int middle = (from + to) / 2;
    const std::array<int, 2> halves =
        result.split(leaf, axis, node(axis, std::ceil(middle / 2.)) + (middle % 2 == 0 ? half : -half));
    cut(halves[0], axis, from, middle - 1);
    cut(halves[1], axis, middle + 1, to);
  };
  cut(0, 0, 1, 2 * cells[0] - 2);
  return result;
}

Batches integration_points(const WindowGrid &grid, const int degree)
{
  const int d = grid.dimension();
  // One cell may hold much of the function.
  constexpr int per_axis = 64, past_degree = 4, fewest = 5, most = 40;
  int per_panel = std::clamp(per_axis / std::ranges::min(grid.cells), degree + past_degree, most);
  const auto count = [&]
  {
    return static_cast<double>(grid.n_cells()) * std::pow(2 * (panel_ends(grid).size() - 1) * per_panel, d);
  };
  while (per_panel > fewest && count() > wanted_tensor_points)
    --per_panel;
  Grid lines, weights;
  for (int axis = 0; axis < d; ++axis)
  {
    const LineRule rule = grid.line_rule(axis, per_panel);
    lines.push_back(rule.points);
    weights.push_back(rule.weights);
  }
  if (count() <= max_tensor_points)
  {
    Points points(points_of(lines));
    points.weights = points_of(weights).rowwise().prod();
    return in_batches_of(points_per_grid_batch, {points});
  }
  Points points(unit_samples(Quadrature::sobol, n_sampled_points, d, RandomStream()));
  points.weights.setConstant(n_sampled_points, count() / n_sampled_points);
  for (Index q = 0; q < points.size(); ++q)
    for (int axis = 0; axis < d; ++axis)
    {
      const auto i = static_cast<Index>(points.x(q, axis) * static_cast<double>(lines[axis].size()));
      points.x(q, axis) = lines[axis][i];
      points.weights[q] *= weights[axis][i];
    }
  return in_batches_of(points_per_grid_batch, {points});
}
} // namespace dealnn
