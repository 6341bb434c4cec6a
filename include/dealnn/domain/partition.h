// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/box.h>
#include <dealnn/field/points.h>

#include <functional>
#include <map>
#include <vector>

namespace dealnn
{
/// A k-d tree of boxes in each of which an integrand is smooth. It is how a space, or the data, ask for
/// quadrature.
class Partition
{
public:
  struct Node
  {
    static constexpr double largest_share = 1.5;   // A slanted line through a leaf counts for no more.
    static constexpr double share_rounding = 1e-6; // A share just above one must not add a point.

    bool is_leaf() const { return children[0] < 0; }

    /// The Gauss points that a stretch needs which spans this share of a leaf.
    int order_for(double share) const;

    Box box;
    /// Gauss points along each axis of a leaf.
    int order = 1;
    /// The share of those that will do along each axis, where the leaf is a sliver of the space's own cells.
    std::array<double, 3> thinning{1, 1, 1};
    /// The size and degree of the space here: see Points.
    double length = INFINITY;
    double degree = 1;

    int axis = 0;
    double position = 0;
    std::array<int, 2> children{-1, -1};
  };

  Partition() = default;
  Partition(const Box &box, int order, double length = INFINITY, double degree = 1);

  /// Cuts a leaf in two, and returns the halves.
  std::array<int, 2> split(int leaf, int axis, double position);

  const Node &operator[](const int node) const { return nodes[node]; }
  Node &operator[](const int node) { return nodes[node]; }
  int size() const { return static_cast<int>(nodes.size()); }

  /// The leaves that a box reaches into. The outer leaves have no end.
  std::vector<int> leaves_meeting(const Box &box) const;

  /// The shortest side of any leaf, as a share of the whole's along that axis.
  double finest_share() const;

  /// The rows of x that lie in each leaf.
  std::map<int, std::vector<Index>> sort(const Matrix &x) const;

  /// The same points in batches of one leaf each, which carry its length and degree.
  Batches sort(Batches batches) const;

  /// The common refinement, with enough points for products of this partition's functions with the other's
  /// data.
  Partition overlaid(const Partition &data) const;

  /// The same boxes with each order n replaced by factor * n + extra.
  Partition enriched(double factor, int extra) const;

  /// The same tree without its later axes, which it must not cut.
  Partition in_first_axes(int dimension) const;

private:
  void overlay(int leaf, const Node &own, const Partition &data, int node);

  std::vector<Node> nodes;
};

/// A partition for each region, or one for all. The boundary may have its own, so that a feature on a face
/// costs no points inside.
struct Partitions
{
  Partitions(Partition only) : by_region{std::move(only)} {}
  explicit Partitions(std::vector<Partition> by_region, std::vector<Partition> on_boundary = {})
    : by_region(std::move(by_region)), on_boundary(std::move(on_boundary))
  {
  }

  const Partition &of(const int region) const { return by_region[by_region.size() == 1 ? 0 : region]; }
  /// For an interior or a boundary.
  const Partition &at(const Place &place) const;
  /// The same or, on an interface, the common refinement of both sides.
  Partition on(const Place &place) const;

  /// The data have one partition for all regions.
  Partitions overlaid(const Partitions &data) const;
  Partitions enriched(double factor, int extra) const;

  /// The second is empty, or as long as the first.
  std::vector<Partition> by_region, on_boundary;
};
} // namespace dealnn
