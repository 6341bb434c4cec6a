// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/domain/outline.h>

#include <ranges>

namespace dealnn
{
namespace
{
using Arc = Outline::Arc;

int extra_order(const Arc &arc)
{
  return static_cast<int>(
      std::ceil(std::sqrt(arc.to - arc.from) * static_cast<double>(arc.curve->nodes.rows() - 2)));
}

/// Quadrature in one leaf: vertical strips between the arcs, each with a tensor rule.
class LeafRule
{
public:
  LeafRule(const Partition::Node &leaf, const std::vector<Arc> &arcs, const double margin)
    : leaf(leaf), arcs(arcs), margin(margin)
  {
  }

  Batches run(const std::function<int(const Vector &)> &region_at)
  {
    std::vector<double> breaks{leaf.box.lower[0], leaf.box.upper[0]};
    std::multimap<double, int> waiting;
    for (int i = 0; i < arcs.size(); ++i)
    {
      add_arc(arcs[i]);
      breaks.insert(breaks.end(), {arcs[i].start[0], arcs[i].end[0]});
      waiting.emplace(std::min(arcs[i].start[0], arcs[i].end[0]), i);
    }
    std::sort(breaks.begin(), breaks.end());
    breaks.erase(std::unique(breaks.begin(), breaks.end(),
                             [&](const double a, const double b) { return b - a <= margin; }),
                 breaks.end());

    // A strip stays open for as long as the same two arcs bound it.
    std::map<Strip, double> open;
    std::vector<int> active;
    for (std::size_t i = 0; i < breaks.size(); ++i)
    {
      std::map<Strip, double> next;
      if (i + 1 < breaks.size())
      {
        const double x = (breaks[i] + breaks[i + 1]) / 2;
        for (; !waiting.empty() && waiting.begin()->first < x; waiting.erase(waiting.begin()))
          active.push_back(waiting.begin()->second);
        std::erase_if(active, [&](const int a) { return std::max(arcs[a].start[0], arcs[a].end[0]) < x; });
        for (const Strip &strip : strips_at(x, active, region_at))
        {
          const auto known = open.extract(strip);
          next[strip] = known ? known.mapped() : breaks[i];
        }
      }
      for (const auto &[strip, left] : open)
        add_strip(strip, left, breaks[i]);
      open.swap(next);
    }

    Batches batches;
    for (const auto &entry : parts)
    {
      batches.push_back(concatenate(entry.second));
      batches.back().length = leaf.length;
      batches.back().degree = leaf.degree;
    }
    return batches;
  }

private:
  /// The arcs below and above, or -1 for the leaf's own edge, and the region.
  using Strip = std::array<int, 3>;

  double height(const int arc, const double x, const double edge) const
  {
    return arc < 0 ? edge : arcs[arc].curve->at(arcs[arc].where(0, x))[1];
  }

  int region_beside(const int arc, const bool above) const
  {
    const Place &place = arcs[arc].curve->place;
    return (arcs[arc].end[0] > arcs[arc].start[0]) == above ? place.region : place.neighbour;
  }

  std::vector<Strip> strips_at(const double x, const std::vector<int> &active,
                               const std::function<int(const Vector &)> &region_at) const
  {
    if (active.empty())
      return {{-1, -1, region_at(Eigen::Vector2d(x, leaf.box.centre()[1]))}};
    // The two lips of a slit coincide: the one with the domain below it comes first.
    std::vector<std::pair<double, int>> stack;
    stack.reserve(active.size());
    for (const int arc : active)
      stack.emplace_back(height(arc, x, 0) + (region_beside(arc, false) < 0 ? margin : -margin) / 4, arc);
    std::sort(stack.begin(), stack.end());
    std::vector<Strip> strips{{-1, stack[0].second, region_beside(stack[0].second, false)}};
    for (std::size_t i = 0; i < stack.size(); ++i)
      strips.push_back({stack[i].second, i + 1 < stack.size() ? stack[i + 1].second : -1,
                        region_beside(stack[i].second, true)});
    return strips;
  }

  int order_along(const double dx, const double dy) const
  {
    return leaf.order_for(std::min(Partition::Node::largest_share,
                                   std::abs(dx) / leaf.box.side(0) + std::abs(dy) / leaf.box.side(1)));
  }

  void add_arc(const Arc &arc)
  {
    const Eigen::Vector2d chord = arc.end - arc.start;
    const LineRule &rule =
        gauss_rule(std::min(order_along(chord[0], chord[1]) + extra_order(arc), max_gauss_points));
    Points points(Matrix(rule.points.size(), 2), arc.curve->place);
    points.weights = rule.weights * (arc.to - arc.from);
    points.normals.resize(points.size(), 2);
    for (Index q = 0; q < points.size(); ++q)
    {
      const double t = arc.from + (arc.to - arc.from) * rule.points[q];
      const Eigen::Vector2d tangent = arc.curve->at(t, true);
      points.x.row(q) = arc.curve->at(t);
      points.weights[q] *= tangent.norm();
      points.normals.row(q) = Eigen::Vector2d(tangent[1], -tangent[0]).normalized();
    }
    parts[points.place].push_back(std::move(points));
  }

  /// The curved arc that comes nearest to vertical. Its parameter, unlike x, keeps the integrand smooth.
  const Arc *steepest(const Strip &strip, const double left, const double right) const
  {
    const Arc *found = nullptr;
    double least = 2;
    for (const int arc : {strip[0], strip[1]})
      if (arc >= 0 && extra_order(arcs[arc]) > 0)
        for (const double x : {left, right})
          if (const double slope = std::abs(arcs[arc].curve->at(arcs[arc].where(0, x), true).normalized()[0]);
              slope < least)
          {
            least = slope;
            found = &arcs[arc];
          }
    return found;
  }

  void add_strip(const Strip &strip, const double left, const double right, const bool may_halve = true)
  {
    const auto [below, above, region] = strip;
    if (region < 0)
      return;
    if (may_halve && below >= 0 && above >= 0 && extra_order(arcs[below]) > 0 && extra_order(arcs[above]) > 0)
    {
      add_strip(strip, left, (left + right) / 2, false);
      return add_strip(strip, (left + right) / 2, right, false);
    }
    const auto ends = [&](const double x)
    {
      return Eigen::Array2d(height(strip[0], x, leaf.box.lower[1]), height(strip[1], x, leaf.box.upper[1]));
    };
    const Eigen::Array2d at_left = ends(left), at_right = ends(right);
    const double tallest = std::max(at_left[1], at_right[1]) - std::min(at_left[0], at_right[0]);
    if (tallest <= margin)
      return;
    const Arc *guide = steepest(strip, left, right);
    const double from = guide != nullptr ? guide->where(0, left) : left;
    const double to = guide != nullptr ? guide->where(0, right) : right;
    const int n_along = order_along(right - left, (at_right - at_left).abs().maxCoeff()) +
                        (guide != nullptr ? extra_order(*guide) + 1 : 0);
    const LineRule &along = gauss_rule(std::min(n_along, max_gauss_points));
    const LineRule &across = gauss_rule(order_along(0, tallest));
    const Index n = across.points.size();
    Points points(Matrix(along.points.size() * n, 2), {region});
    points.weights.resize(points.size());
    for (Index q = 0; q < along.points.size(); ++q)
    {
      const double t = from + (to - from) * along.points[q];
      const double x = guide != nullptr ? guide->curve->at(t)[0] : t;
      const double width = std::abs((to - from) * (guide != nullptr ? guide->curve->at(t, true)[0] : 1));
      const Eigen::Array2d y = ends(x);
      points.x.col(0).segment(q * n, n).setConstant(x);
      points.x.col(1).segment(q * n, n) = y[0] + (y[1] - y[0]) * across.points;
      points.weights.segment(q * n, n) =
          along.weights[q] * width * std::max(0., y[1] - y[0]) * across.weights;
    }
    parts[points.place].push_back(std::move(points));
  }

  const Partition::Node &leaf;
  const std::vector<Arc> &arcs;
  double margin;
  std::map<Place, Batches> parts;
};

/// Hands an arc, cut where need be, down to the leaves.
void distribute(const Arc &arc, const Partition &partition, const int node, const double margin,
                std::vector<std::vector<Arc>> &by_leaf)
{
  const Partition::Node &plane = partition[node];
  if (plane.is_leaf())
    return by_leaf[node].push_back(arc);
  const double start = arc.start[plane.axis] - plane.position, end = arc.end[plane.axis] - plane.position;
  const bool above = std::max(start, end) > margin, below = std::min(start, end) < -margin;
  if (above && below)
  {
    const double t = arc.where(plane.axis, plane.position);
    distribute(Arc(*arc.curve, arc.from, t), partition, plane.children.at(start > 0 ? 1 : 0), margin,
               by_leaf);
    return distribute(Arc(*arc.curve, t, arc.to), partition, plane.children.at(end > 0 ? 1 : 0), margin,
                      by_leaf);
  }
  const bool region_is_above = plane.axis == 1 ? arc.end[0] > arc.start[0] : arc.end[1] < arc.start[1];
  distribute(arc, partition, plane.children.at(above || (!below && region_is_above) ? 1 : 0), margin,
             by_leaf);
}
} // namespace

Batches Outline::batches(const Partition &partition) const
{
  const double margin = mesh->box.blur();
  std::vector<std::vector<Arc>> by_leaf(partition.size());
  for (const Arc &arc : arcs)
    distribute(arc, partition, 0, margin, by_leaf);
  const auto region_at = [&](const Vector &x)
  {
    const auto location = mesh->locate(x);
    return location ? regions[location->cell] : -1;
  };
  std::vector<Batches> of_leaves(partition.size());
  for_each_index(partition.size(),
                 [&](const Index i)
                 {
                   if (const Partition::Node &node = partition[static_cast<int>(i)]; node.is_leaf())
                     of_leaves[i] = LeafRule(node, by_leaf[i], margin).run(region_at);
                 });
  return {std::from_range, of_leaves | std::views::join | std::views::as_rvalue};
}
} // namespace dealnn
