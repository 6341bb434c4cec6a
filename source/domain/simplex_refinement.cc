// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/domain/simplex_topology.h>

#include <ranges>

namespace dealnn
{
std::shared_ptr<const Topology> SimplexTopology::refined(const std::vector<bool> &flags) const
{
  std::vector<bool> is_split(edges.size());
  for (const auto &[is_flagged, own] : std::views::zip(flags, edges_of))
    for (int i = 0; i < n_local_edges() && is_flagged; ++i)
      is_split[own[i]] = true;
  std::vector<double> lengths(edges.size());
  for (int edge = 0; edge < edges.size(); ++edge)
    lengths[edge] = run(edge).norm();
  return std::make_shared<SimplexTopology>(*this, halving(std::move(is_split), lengths));
}

std::vector<SimplexTopology::Split> SimplexTopology::halving(std::vector<bool> is_split,
                                                             const std::vector<double> &lengths) const
{
  // Rounded and without positions, so that the two sides of a periodic face are split alike.
  const auto rank = [&](const int edge)
  {
    constexpr double grains = 1e4;
    Eigen::Vector3d direction = run(edge).normalized();
    direction = (direction * (direction.dot(Eigen::Vector3d(1, M_1_PI, M_LN2)) < 0 ? -grains : grains))
                    .array()
                    .round();
    return std::tuple(static_cast<float>(lengths[edge]), direction[0], direction[1], direction[2], edge);
  };
  const auto ranks = std::views::iota(0, static_cast<int>(edges.size())) | std::views::transform(rank) |
                     std::ranges::to<std::vector>();
  const auto rank_of = [&](const int edge) -> auto & { return ranks[edge]; };

  // A triangle is always split along its longest edge first, which keeps the shapes from decaying.
  static constexpr std::array<std::array<int, 3>, 4> triangles{{{0, 1, 2}, {0, 3, 4}, {1, 3, 5}, {2, 4, 5}}};
  for (bool has_changed = true; std::exchange(has_changed, false);)
    for (const auto &own : edges_of)
      for (const auto &[a, b, c] : std::span(triangles).first(unit.dimension == 2 ? 1 : 4))
        if (is_split[own[a]] || is_split[own[b]] || is_split[own[c]])
          if (const int longest = std::ranges::max({own[a], own[b], own[c]}, {}, rank_of); !is_split[longest])
            is_split[longest] = has_changed = true;

  std::vector<int> chosen;
  for (int edge = 0; edge < edges.size(); ++edge)
    if (is_split[edge])
      chosen.push_back(edge);
  std::ranges::sort(chosen, std::greater(), rank_of);
  const auto halve = [&](const int edge) { return Split{edges[edge][0], edges[edge][1]}; };
  return {std::from_range, chosen | std::views::transform(halve)};
}
} // namespace dealnn
