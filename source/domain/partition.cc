// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/algebra/polynomials.h>
#include <dealnn/domain/partition.h>

#include <numeric>

namespace dealnn
{
// Polynomials oscillate fastest near the ends, where a share s holds √s of their zeros.
int Partition::Node::order_for(const double share) const
{
  return std::min({static_cast<int>(std::ceil(order * std::sqrt(share))) + 2,
                   static_cast<int>(std::ceil(order * std::max(1., share) - share_rounding)),
                   max_gauss_points});
}

Partition::Partition(const Box &box, const int order, const double length, const double degree)
  : nodes{{box, order, {1, 1, 1}, length, degree}}
{
}

std::array<int, 2> Partition::split(const int leaf, const int axis, const double position)
{
  const std::array<int, 2> children{size(), size() + 1};
  for (const int side : {0, 1})
  {
    Node half = nodes[leaf];
    half.box = half.box.part(axis, position, side);
    nodes.push_back(std::move(half));
  }
  nodes[leaf].axis = axis;
  nodes[leaf].position = position;
  return nodes[leaf].children = children;
}

std::vector<int> Partition::leaves_meeting(const Box &box) const
{
  const double margin = nodes[0].box.resolution();
  std::vector<int> leaves;
  for (std::vector<int> open{0}; !open.empty();)
  {
    const Node &node = nodes[open.back()];
    if (node.is_leaf())
      leaves.push_back(open.back());
    open.pop_back();
    if (node.is_leaf())
      continue;
    const bool above = box.upper[node.axis] > node.position + margin;
    if (above)
      open.push_back(node.children[1]);
    if (!above || box.lower[node.axis] < node.position - margin)
      open.push_back(node.children[0]);
  }
  return leaves;
}

std::map<int, std::vector<Index>> Partition::sort(const Matrix &x) const
{
  std::map<int, std::vector<Index>> rows;
  std::vector<Index> order(x.rows()), spare(x.rows());
  std::iota(order.begin(), order.end(), 0);
  for (std::vector<std::tuple<int, Index *, Index *>> open{{0, order.data(), order.data() + order.size()}};
       !open.empty();)
  {
    const auto [number, first, last] = open.back();
    open.pop_back();
    const Node &node = nodes[number];
    if (first != last && node.is_leaf())
      rows[number].assign(first, last);
    if (first == last || node.is_leaf())
      continue;
    const double *along = x.col(node.axis).data();
    // Stable, and without branches.
    Index *middle = first, *end = spare.data();
    for (const Index *row = first; row != last; ++row)
    {
      const bool is_above = along[*row] > node.position;
      *middle = *end = *row;
      middle += is_above ? 0 : 1;
      end += is_above ? 1 : 0;
    }
    std::copy(spare.data(), end, middle);
    open.emplace_back(node.children[0], first, middle);
    open.emplace_back(node.children[1], middle, last);
  }
  return rows;
}

Batches Partition::sort(Batches batches) const
{
  std::vector<std::map<int, Points>> parts(batches.size());
  for_each_index(static_cast<Index>(batches.size()),
                 [&](const Index i)
                 {
                   Points batch = std::move(batches[i]);
                   if (const auto by_leaf = sort(batch.x); by_leaf.size() == 1)
                     parts[i][by_leaf.begin()->first] = std::move(batch);
                   else
                     for (const auto &[leaf, rows] : by_leaf)
                       parts[i][leaf] = batch.subset(rows);
                 });
  std::map<std::pair<Place, int>, Batches> by_leaf;
  for (auto &of_batch : parts)
    for (auto &[leaf, points] : of_batch)
      by_leaf[{points.place, leaf}].push_back(std::move(points));
  std::vector<std::pair<std::pair<Place, int>, Batches>> groups(std::make_move_iterator(by_leaf.begin()),
                                                                std::make_move_iterator(by_leaf.end()));
  Batches sorted(groups.size());
  for_each_index(static_cast<Index>(groups.size()),
                 [&](const Index i)
                 {
                   const Node &leaf = nodes[groups[i].first.second];
                   sorted[i] = concatenate(std::exchange(groups[i].second, {}));
                   sorted[i].length = leaf.length;
                   sorted[i].degree = leaf.degree;
                 });
  return sorted;
}

void Partition::overlay(const int leaf, const Node &own, const Partition &data, const int node)
{
  const Box box = nodes[leaf].box;
  const Node &other = data[node];
  const auto order_in = [&](const Node &whole)
  { return whole.order_for((box.sides() / whole.box.sides()).maxCoeff()); };
  const double margin = nodes[0].box.resolution();
  if (other.is_leaf())
  {
    nodes[leaf].order = std::max(order_in(own), order_in(own) / 2 + order_in(other));
    for (double &share : nodes[leaf].thinning)
      share = std::min(1., std::max(share, (order_in(other) + 1.) / nodes[leaf].order));
    nodes[leaf].length = std::min(own.length, other.length);
    nodes[leaf].degree = std::max(own.degree, other.degree);
  }
  else if (box.upper[other.axis] <= other.position + margin)
    overlay(leaf, own, data, other.children[0]);
  else if (box.lower[other.axis] >= other.position - margin)
    overlay(leaf, own, data, other.children[1]);
  else
  {
    const auto halves = split(leaf, other.axis, other.position);
    overlay(halves[0], own, data, other.children[0]);
    overlay(halves[1], own, data, other.children[1]);
  }
}

Partition Partition::overlaid(const Partition &data) const
{
  Partition result = *this;
  for (int leaf = 0; leaf < size(); ++leaf)
    if (nodes[leaf].is_leaf())
      result.overlay(leaf, nodes[leaf], data, 0);
  return result;
}

Partition Partition::enriched(const double factor, const int extra) const
{
  Partition result = *this;
  for (Node &node : result.nodes)
    node.order = static_cast<int>(factor * node.order) + extra;
  return result;
}

Partition Partition::in_first_axes(const int dimension) const
{
  Partition result = *this;
  for (Node &node : result.nodes)
    node.box = {node.box.lower.head(dimension), node.box.upper.head(dimension)};
  return result;
}

double Partition::finest_share() const
{
  const Array whole = nodes[0].box.sides();
  double least = 1;
  for (const Node &node : nodes)
    least = std::min(least, (node.box.sides() / whole).minCoeff());
  return least;
}

const Partition &Partitions::at(const Place &place) const
{
  return place.is_boundary() && !on_boundary.empty() ? on_boundary[on_boundary.size() == 1 ? 0 : place.region]
                                                     : of(place.region);
}

Partition Partitions::on(const Place &place) const
{
  return place.is_interface() && by_region.size() > 1 ? of(place.region).overlaid(of(place.neighbour))
                                                      : at(place);
}

Partitions Partitions::overlaid(const Partitions &data) const
{
  Partitions result = *this;
  if (on_boundary.empty() && !data.on_boundary.empty())
    result.on_boundary = by_region;
  for (Partition &partition : result.by_region)
    partition = partition.overlaid(data.of(0));
  for (Partition &partition : result.on_boundary)
    partition = partition.overlaid(data.at({0, 0}));
  return result;
}

Partitions Partitions::enriched(const double factor, const int extra) const
{
  Partitions result = *this;
  for (std::vector<Partition> *list : {&result.by_region, &result.on_boundary})
    for (Partition &partition : *list)
      partition = partition.enriched(factor, extra);
  return result;
}
} // namespace dealnn
