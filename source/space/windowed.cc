// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/polynomials.h>
#include <dealnn/parameters/choice.h>
#include <dealnn/space/windowed.h>

#include <nlohmann/json.hpp>
#include <numeric>
#include <ranges>

namespace dealnn
{
double n_polynomials(const int dimension, const int degree)
{
  double count = 1;
  for (int i = 1; i <= dimension; ++i)
    count = count * (degree + i) / i;
  return count;
}

WindowedSpace::WindowedSpace(const Layout &layout, std::vector<Window> the_windows, const Step step)
  : Space(layout), windows(std::move(the_windows)), step(step), rule(layout.box, 1)
{
  Index start = 0;
  for (int component = 0; component < layout.n_components; ++component)
    for (int window = 0; window < windows.size(); start += ranges.back().size, ++window)
      ranges.push_back(
          {start, static_cast<Index>(n_polynomials(layout.dimension(), degree(window, component)))});
  for (int window = 0; window < windows.size(); ++window)
  {
    const auto &[cell, degree] = windows[window];
    const Box support = reach(window);
    shapes.push_back({{}, step == Step::tanh, degree, &multi_indices_up_to(layout.dimension() - 1, degree)});
    for (int axis = 0; axis < layout.dimension(); ++axis)
      shapes.back().axes.at(axis) = {
          support.lower[axis],       support.side(axis),        cell.lower[axis],        cell.upper[axis],
          has_step(window, axis, 0), has_step(window, axis, 1), layout.is_periodic(axis)};
  }
  cut_at_knots(0, {std::from_range, std::views::iota(0, static_cast<int>(windows.size()))});
}

bool WindowedSpace::has_step(const int window, const int axis, const int side) const
{
  const Box &box = windows[window].box;
  return (side == 0 ? box.lower[axis] - layout.box.lower[axis] : layout.box.upper[axis] - box.upper[axis]) >
         0.1 * box.side(axis);
}

Box WindowedSpace::reach(const int window) const
{
  Box box = windows[window].box;
  for (int axis = 0; axis < layout.dimension(); ++axis)
  {
    const double half = box.side(axis) / 2;
    box.lower[axis] -= has_step(window, axis, 0) ? half : 0;
    box.upper[axis] += has_step(window, axis, 1) ? half : 0;
  }
  return box;
}

void WindowedSpace::cut_at_knots(const int leaf, const std::vector<int> &candidates)
{
  const Box box = rule[leaf].box;
  const double margin = layout.box.blur();
  std::vector<int> present;
  // The knot that leaves the longest shorter part keeps the leaves stout.
  std::tuple<double, int, double> best{margin, -1, 0};
  for (const int window : candidates)
  {
    const Box support = reach(window);
    if (!support.meets(box, margin))
      continue;
    present.push_back(window);
    for (int axis = 0; axis < layout.dimension(); ++axis)
      if (has_step(window, axis, 0) || has_step(window, axis, 1))
        for (const double knot :
             {support.lower[axis], windows[window].box.centre()[axis], support.upper[axis]})
          best = std::max(best, {std::min(knot - box.lower[axis], box.upper[axis] - knot), axis, knot});
  }
  if (const auto [room, axis, knot] = best; axis >= 0)
  {
    for (const int half : rule.split(leaf, axis, knot))
      cut_at_knots(half, present);
    return;
  }

  Partition::Node &node = rule[leaf];
  Vector finest = layout.box.upper - layout.box.lower;
  for (const int window : present)
  {
    finest = finest.cwiseMin(windows[window].box.upper - windows[window].box.lower);
    node.degree = std::max<double>(node.degree, windows[window].degree);
  }
  const int n_spatial = layout.channels(Channels::value).n_spatial();
  node.length = finest.head(n_spatial).minCoeff();
  for (int axis = 0; axis < n_spatial && n_spatial == 3; ++axis)
    node.thinning.at(axis) = std::clamp(std::pow(box.side(axis) / finest[axis], 0.7), 0.4, 1.);
  const int for_steps = windows.size() == 1 ? 2 : (step == Step::tanh ? 8 : (layout.dimension() < 3 ? 5 : 3));
  // Sines need more Gauss points than polynomials do.
  node.order = static_cast<int>(node.degree * (layout.periodic.empty() ? 1 : 1.6)) + for_steps +
               (layout.periodic.empty() ? 0 : 6);
  windows_of_leaf[leaf] = std::move(present);
}

std::vector<int> WindowedSpace::windows_meeting(const Box &box) const
{
  std::vector<int> found(step == Step::tanh ? windows.size() : 0);
  std::iota(found.begin(), found.end(), 0);
  for (const int leaf : rule.leaves_meeting(box))
    found.append_range(windows_of_leaf.at(leaf));
  std::sort(found.begin(), found.end());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

void WindowedSpace::add_constant(VectorView parameters, const int component, const double constant) const
{
  for (int window = 0; window < windows.size(); ++window)
    parameters[range(window, component).start] += constant;
}

nlohmann::json WindowedSpace::describe() const
{
  nlohmann::json list;
  for (const auto &[box, degree] : windows)
    list.push_back({{"lower", std::vector(box.lower.begin(), box.lower.end())},
                    {"upper", std::vector(box.upper.begin(), box.upper.end())},
                    {"degree", degree}});
  return {{"type", type()}, {"step", name_of(step)}, {"windows", list}, {"lowered", layout.lowered}};
}
} // namespace dealnn
