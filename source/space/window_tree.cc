// SPDX-License-Identifier: LGPL-2.1-or-later

#include "window_budget.h"

#include <dealnn/space/archive.h>
#include <dealnn/space/window_tree.h>

namespace dealnn
{
constexpr int window_cell_order = 3; // Its points only show which cells meet the domain.

WindowTree::WindowTree(const Domain &domain, const Layout &layout, const WindowOptions &options,
                       const int first_degree)
  : domain(domain), options(options)
{
  const int degree = options.degree.value_or(first_degree);
  WindowBudget budget(layout, options.step);
  budget.add(domain.n_regions() * std::pow(options.windows.value_or(1),
                                           domain.dimension() - static_cast<double>(layout.periodic.size())),
             degree);
  budget.require_room();

  for (int region = 0; region < domain.n_regions(); ++region)
  {
    Layout own = layout;
    own.box.lower.head(domain.dimension()) = domain.region_box(region).lower;
    own.box.upper.head(domain.dimension()) = domain.region_box(region).upper;
    Piece &piece = pieces.emplace_back(Piece{own, Partition(own.box, window_cell_order), {{0, {degree}}}});
    divide(piece, 0, 0, options.windows.value_or(1));
  }
  drop_outside();
}

bool WindowTree::can_split(const Piece &piece, const int axis) const
{
  return axis < domain.dimension() && !piece.layout.is_periodic(axis);
}

std::array<int, 2> WindowTree::cut(Piece &piece, const int leaf, const int axis, const double position)
{
  const std::array<int, 2> halves = piece.cells.split(leaf, axis, position);
  piece.states[halves[0]] = piece.states[halves[1]] = piece.states[leaf];
  piece.states.erase(leaf);
  return halves;
}

void WindowTree::divide(Piece &piece, const int leaf, const int axis, const int n_parts)
{
  if (axis == domain.dimension())
    return;
  if (n_parts == 1 || !can_split(piece, axis))
    return divide(piece, leaf, axis + 1, options.windows.value_or(1));
  const Box box = piece.cells[leaf].box;
  const int n_lower = n_parts / 2;
  const std::array<int, 2> halves =
      cut(piece, leaf, axis, box.lower[axis] + box.side(axis) * n_lower / n_parts);
  divide(piece, halves[0], axis, n_lower);
  divide(piece, halves[1], axis, n_parts - n_lower);
}

void WindowTree::adopt(const Network &network)
{
  for (int region = 0; region < pieces.size(); ++region)
  {
    const auto &space = dynamic_cast<const WindowedSpace &>(network.space(region));
    options.step = space.step;
    Piece &piece = pieces[region] = {space.layout, Partition(space.layout.box, window_cell_order), {{0, {}}}};
    const double margin = space.layout.box.blur();
    // Cuts along window faces that cross no other window.
    const std::function<void(int, const std::vector<Window> &)> separate =
        [&](const int leaf, const std::vector<Window> &held)
    {
      const Box box = piece.cells[leaf].box;
      piece.states[leaf] = {held.empty() ? space.windows[0].degree : held[0].degree, !held.empty()};
      std::vector<std::tuple<double, int, double>> planes;
      for (const Window &window : held)
        for (int axis = 0; axis < domain.dimension(); ++axis)
          for (const double position : {window.box.lower[axis], window.box.upper[axis]})
            planes.emplace_back(std::min(position - box.lower[axis], box.upper[axis] - position), axis,
                                position);
      std::sort(planes.rbegin(), planes.rend());
      for (const auto &[room, axis, position] : planes)
      {
        std::array<std::vector<Window>, 2> sides;
        for (const Window &window : held)
          for (const int side : {0, 1})
            if (window.box.meets(box.part(axis, position, side), margin))
              sides.at(side).push_back(window);
        if (room <= margin || sides[0].size() + sides[1].size() > held.size())
          continue;
        const std::array<int, 2> halves = cut(piece, leaf, axis, position);
        separate(halves[0], sides[0]);
        return separate(halves[1], sides[1]);
      }
    };
    separate(0, space.windows);
  }
}

Network::Spaces WindowTree::spaces() const
{
  Network::Spaces result;
  for (const Piece &piece : pieces)
  {
    std::vector<Window> windows;
    for (const auto &[leaf, state] : piece.states)
      if (state.is_inside)
        windows.push_back({piece.cells[leaf].box, state.degree});
    // In an order that does not depend on how the tree grew.
    std::ranges::sort(windows, std::ranges::lexicographical_compare,
                      [](const Window &window) -> const Vector & { return window.box.lower; });
    result.push_back(std::make_shared<WindowedSpace>(piece.layout, std::move(windows), options.step));
  }
  return result;
}

void WindowTree::archive(Archive &state, const Network &network)
{
  if (state.is_reading)
    adopt(network);
  std::vector<State *> states;
  for (int region = 0; region < pieces.size(); ++region)
    for (const Window &window : dynamic_cast<const WindowedSpace &>(network.space(region)).windows)
      states.push_back(
          &pieces[region]
               .states[pieces[region].cells.sort(Matrix(window.box.centre().transpose())).begin()->first]);
  const auto n = static_cast<Index>(states.size());
  Vector indicators = Vector::NullaryExpr(n, [&](const Index i) { return states[i]->indicator_before; });
  Vector degrees =
      Vector::NullaryExpr(n, [&](const Index i) { return static_cast<double>(states[i]->degree_before); });
  state("indicators_before", indicators);
  state("degrees_before", degrees);
  for (Index i = 0; i < n; ++i)
  {
    states[i]->indicator_before = indicators[i];
    states[i]->degree_before = static_cast<int>(std::clamp<double>(degrees[i], -1, states[i]->degree));
  }
}

bool WindowTree::is_affordable() const
{
  WindowBudget budget(pieces[0].layout, options.step);
  for (const Piece &piece : pieces)
    for (const auto &[leaf, state] : piece.states)
      budget.add(state.is_inside ? 1 : 0, state.degree);
  return budget.is_affordable();
}

void WindowTree::drop_outside()
{
  std::vector<Partition> cells;
  for (Piece &piece : pieces)
  {
    cells.push_back(piece.cells.in_first_axes(domain.dimension()));
    for (auto &entry : piece.states)
      entry.second.is_inside = false;
  }
  for (const Points &batch : domain.batches(Partitions(cells)))
  {
    const Partition &own = cells[batch.place.region];
    // Points of faces count where they lie clearly within a cell, since slivers may hold no others.
    const double inset = 1e3 * own[0].box.resolution();
    const Matrix x = batch.place.is_interior() ? batch.x : Matrix(batch.x - inset * batch.normals);
    if (batch.weights.sum() > 0)
      for (const auto &entry : own.sort(x))
        pieces[batch.place.region].states[entry.first].is_inside = true;
  }
}

bool WindowTree::split(Piece &piece, const int leaf, const std::vector<int> &axes)
{
  const Box box = piece.cells[leaf].box;
  constexpr double shortest_side = 1e5; // In resolutions, so that the halves keep some digits.
  std::vector<int> leaves{leaf};
  for (const int axis : axes)
    if (box.side(axis) >= shortest_side * piece.layout.box.resolution())
      for (const int whole : std::exchange(leaves, {}))
        leaves.append_range(cut(piece, whole, axis, box.centre()[axis]));
  return leaves.size() > 1;
}

void WindowTree::balance(Piece &piece)
{
  constexpr double ratio = 2.1, rims_per_side = 100; // Neighbours may differ by one halving.
  for (bool changed = true; changed;)
  {
    std::map<int, std::set<int>> coarse;
    for (const auto &[leaf, state] : piece.states)
    {
      const Box &box = piece.cells[leaf].box;
      const Vector rim = (box.upper - box.lower) / rims_per_side;
      for (const int other : state.is_inside ? piece.cells.leaves_meeting({box.lower - rim, box.upper + rim})
                                             : std::vector<int>())
        for (int axis = 0; axis < box.dimension(); ++axis)
          if (piece.states[other].is_inside && piece.cells[other].box.side(axis) > ratio * box.side(axis))
            coarse[other].insert(axis);
    }
    changed = false;
    for (const auto &[leaf, axes] : coarse)
    {
      piece.states[leaf].indicator_before = 0;
      piece.states[leaf].degree_before = -1;
      changed = split(piece, leaf, {axes.begin(), axes.end()}) || changed;
    }
  }
}
} // namespace dealnn
