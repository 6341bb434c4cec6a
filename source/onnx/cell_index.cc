// SPDX-License-Identifier: LGPL-2.1-or-later

#include "cell_index.h"

#include <Eigen/Geometry>

#include <queue>
#include <ranges>

namespace dealnn
{
CellIndex::CellIndex(const Mesh &mesh) : cuts(1)
{
  // Shorter lists are seldom possible, since that many cells meet at a vertex.
  const std::size_t short_list = mesh.dimension() == 3 ? 32 : 8;
  constexpr std::size_t spare_cuts = 64;                         // Beyond one for each cell.
  constexpr double straight_margin = 1e-9, curved_margin = 0.02; // A curved cell's box is only sampled.
  std::vector<Eigen::AlignedBox3d> boxes;
  for (const Cell &cell : mesh.cells)
  {
    const Box own = box_around(cell, {});
    const double margin = own.longest_side() * (cell.degree == 1 ? straight_margin : curved_margin);
    boxes.emplace_back(unit_point(own.lower).array() - margin, unit_point(own.upper).array() + margin);
  }
  std::vector<std::vector<int>> held{std::views::iota(0, static_cast<int>(boxes.size())) |
                                     std::ranges::to<std::vector>()};
  std::vector<Eigen::AlignedBox3d> regions{{unit_point(mesh.box.lower), unit_point(mesh.box.upper)}};
  std::priority_queue<std::pair<std::size_t, int>> longest;
  for (longest.emplace(boxes.size(), 0);
       longest.top().first > short_list && cuts.size() < boxes.size() + spare_cuts;)
  {
    const int node = longest.top().second;
    longest.pop();
    const std::vector<int> own = std::exchange(held[node], {});
    Eigen::AlignedBox3d around;
    for (const int cell : own)
      around.extend(boxes[cell]);
    around.clamp(regions[node]);
    // Of the three planes through the middle, the one that leaves the shortest lists.
    const auto cost = [&](const int axis)
    {
      std::array<double, 2> counts{};
      for (const int cell : own)
      {
        counts[0] += boxes[cell].min()[axis] <= around.center()[axis] ? 1 : 0;
        counts[1] += boxes[cell].max()[axis] > around.center()[axis] ? 1 : 0;
      }
      return std::pair(counts[0] + counts[1], -around.sizes()[axis]);
    };
    const int axis = std::ranges::min(std::views::iota(0, mesh.dimension()), {}, cost);
    const double middle = around.center()[axis];
    cuts[node] = {UnitPoint::Unit(axis), middle, static_cast<int>(cuts.size())};
    for (const bool is_upper : {false, true})
    {
      std::vector<int> &half = held.emplace_back();
      for (const int cell : own)
        if (is_upper ? boxes[cell].max()[axis] > middle : boxes[cell].min()[axis] <= middle)
          half.push_back(cell);
      Eigen::AlignedBox3d &region = regions.emplace_back(around);
      (is_upper ? region.min() : region.max())[axis] = middle;
      longest.emplace(half.size(), cuts.size());
      cuts.emplace_back();
    }
  }
  list_length = static_cast<Index>(longest.top().first);
  for (const auto &[cut, own] : std::views::zip(cuts, held))
    if (cut.first_child < 0)
    {
      cut.element = static_cast<int>(std::ssize(lists) / list_length);
      lists.append_range(own);
      lists.resize((cut.element + 1) * list_length, -1);
    }
}
} // namespace dealnn
