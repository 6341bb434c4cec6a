// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/topology.h>

namespace dealnn
{
/// Triangles or tetrahedra that are refined by splitting edges, so that no node hangs. Every simplex lists
/// its vertices in ascending order, and so neighbours agree on the direction of what they share.
class SimplexTopology : public Topology
{
public:
  /// A triangle's last entry is unused.
  using Vertices = std::array<int, 4>;

  struct Cells
  {
    int dimension;
    std::vector<Eigen::Vector3d> positions;
    std::vector<Vertices> vertices;
  };

  /// The next vertex, at a share of the way from one vertex to another. It halves all that have both.
  struct Split
  {
    int from, to;
    double share = 0.5;
  };

  /// `boundary_id` is asked for each cell and face on the boundary. Throws an InputError if more than two
  /// cells share a face.
  SimplexTopology(Cells cells, const std::function<int(int, int)> &boundary_id);
  SimplexTopology(const SimplexTopology &coarse, const std::vector<Split> &further);

  std::shared_ptr<const Topology> refined(const std::vector<bool> &flags) const override;
  /// The splits that halve these edges, and as many others as keep the shapes from decaying, from the
  /// longest down. Shapes are judged by the given lengths of the edges.
  std::vector<Split> halving(std::vector<bool> is_split, const std::vector<double> &lengths) const;
  /// The same elements with all positions multiplied.
  std::shared_ptr<const Topology> scaled(double factor) const;

  Eigen::Vector3d run(const int edge) const { return positions[edges[edge][1]] - positions[edges[edge][0]]; }

  Numbering number(int degree) const override;
  Placement placement(const Index element) const override { return placements[element]; }
  const std::vector<Cut> &cuts() const override { return all_cuts; }
  Matrix record() const override;
  std::shared_ptr<const Topology> restored(const Matrix &record) const override;

  std::vector<Vertices> vertices;
  /// As if the cells were straight.
  std::vector<Eigen::Vector3d> positions;
  /// The ends of each edge, and each element's edges in the order of `local_edges`.
  std::vector<std::array<int, 2>> edges;
  std::vector<std::array<int, 6>> edges_of;
  /// A triangle has the first three.
  static constexpr std::array<std::array<int, 2>, 6> local_edges{
      {{0, 1}, {0, 2}, {1, 2}, {0, 3}, {1, 3}, {2, 3}}};
  int n_local_edges() const { return 3 * (unit.dimension - 1); }

private:
  void divide_cells();
  void list_edges();
  void list_sides();

  std::shared_ptr<const Cells> cells;
  /// By cell and opposite vertex.
  std::shared_ptr<std::vector<std::array<int, 4>>> boundary_ids;
  std::vector<Split> splits;
  std::vector<Placement> placements;
  std::vector<Cut> all_cuts;
  /// Each element's sides, by the opposite vertex.
  std::vector<std::array<int, 4>> sides_of;
  /// For each of an element's vertices, a bit for each of the cell's vertices whose hat is not zero there.
  std::vector<std::array<unsigned char, 4>> supports;
};
} // namespace dealnn
