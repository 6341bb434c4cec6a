// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/domain/mesh_shape.h>

#include <boost/pending/disjoint_sets.hpp>

namespace dealnn
{
bool has_reentrant_corner(const Mesh &mesh)
{
  constexpr double flat_cosine = 0.9; // Faces that bend less stand for a smooth boundary.
  const UnitCell unit = mesh.unit();
  const Numbering numbering = mesh.topology->number(1);
  std::multimap<int, Points> at_vertices;
  for (const Side &side : mesh.topology->sides)
  {
    if (side.neighbour >= 0)
      continue;
    constexpr double inset = 0.002; // A little inside the face, a point shows which way the face goes.
    const std::vector<Index> &vertices = unit.nodes_on(side.face, 1);
    const Matrix on_face = unit.nodes(1)(vertices, Eigen::all);
    const Matrix inside = ((1 - inset) * on_face).rowwise() + inset * on_face.colwise().mean();
    const Points corners = MappedRule::at(mesh.cells[side.element], side.face, inside).points;
    for (Index row = 0; const Index vertex : vertices)
    {
      const Points own = corners.subset({row++});
      const auto [first, last] = at_vertices.equal_range(numbering.nodes(vertex, side.element));
      for (auto other = first; other != last; ++other)
        if (own.normals.row(0).dot(other->second.normals.row(0)) < flat_cosine &&
            (other->second.x - own.x).row(0).dot((own.normals - other->second.normals).row(0)) >= 0)
          return true;
      at_vertices.emplace(numbering.nodes(vertex, side.element), own);
    }
  }
  return false;
}

std::vector<int> connected_pieces(const Mesh &mesh)
{
  boost::disjoint_sets_with_storage<> sets(mesh.cells.size());
  for (const Side &side : mesh.topology->sides)
    if (side.neighbour >= 0)
      sets.union_set(side.element, side.neighbour);
  std::vector<int> pieces(mesh.cells.size());
  std::map<std::size_t, int> first_cells;
  for (int cell = 0; cell < pieces.size(); ++cell)
    pieces[cell] = first_cells.emplace(sets.find_set(cell), cell).first->second;
  return pieces;
}
} // namespace dealnn
