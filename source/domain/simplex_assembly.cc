// SPDX-License-Identifier: LGPL-2.1-or-later

#include "assembly.h"

#include <dealnn/domain/simplex_topology.h>

#include <ranges>

namespace dealnn
{
Mesh assemble_simplices(const RawMesh &raw, const KeptElements &kept, GroupIds &boundaries)
{
  const int d = raw.dimension;
  const UnitCell unit{d, true};
  SimplexTopology::Cells connected{d, {}, {}};
  std::vector<int> vertex_of(raw.nodes.size(), -1), node_of;
  std::map<std::pair<int, std::vector<int>>, Matrix> node_weights;
  std::vector<Cell> cells;
  for (const auto &[element, material] : kept)
  {
    for (const int node : element->nodes | std::views::take(d + 1))
      if (vertex_of[node] < 0)
      {
        vertex_of[node] = static_cast<int>(node_of.size());
        node_of.push_back(node);
        connected.positions.push_back(unit_point(Vector::Map(raw.nodes[node].data(), d)));
      }
    std::vector<int> order(std::from_range, std::views::iota(0, d + 1));
    std::ranges::sort(order, {}, [&](const int corner) { return vertex_of[element->nodes[corner]]; });
    SimplexTopology::Vertices &vertices = connected.vertices.emplace_back();
    for (int i = 0; i <= d; ++i)
      vertices.at(i) = vertex_of[element->nodes[order[i]]];

    const Matrix nodes = nodes_of(raw, *element);
    Cell &cell = cells.emplace_back(1, nodes(order, Eigen::all), material, true);
    require_volume(raw, *element, (cell.nodes.bottomRows(d).rowwise() - cell.nodes.row(0)).transpose());
    const RawMesh::Type &type = raw.types[element->type];
    if (type.order == 1)
      continue;
    Matrix &weights = node_weights[{element->type, order}];
    if (weights.size() == 0)
      weights = type.basis(Cell{1, unit.nodes(1)(order, Eigen::all), 0, true}.at(unit.nodes(type.order)));
    cell =
        Cell{type.order, weights.lazyProduct(Matrix(nodes.rowwise() - nodes.row(0))).rowwise() + nodes.row(0),
             material, true}
            .simplified(Box::around(nodes).blur());
  }

  const auto boundary_id = [&, vertices = connected.vertices](const int cell, const int face)
  {
    std::vector<int> corners;
    for (int i = 0; i <= d; ++i)
      if (i != UnitCell::vertex_opposite(face))
        corners.push_back(node_of[vertices[cell].at(i)]);
    std::ranges::sort(corners);
    const auto found = raw.face_groups.find(corners);
    return boundaries(found == raw.face_groups.end() ? std::set<int>() : found->second);
  };
  return {std::move(cells), std::make_shared<SimplexTopology>(std::move(connected), boundary_id)};
}
} // namespace dealnn
