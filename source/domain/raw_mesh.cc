// SPDX-License-Identifier: LGPL-2.1-or-later

#include "assembly.h"

#include <dealnn/parameters/input_error.h>
#include <dealnn/parameters/text.h>

#include <Eigen/LU>

#include <ranges>

namespace dealnn
{
namespace
{
void require_flat(const RawMesh &raw)
{
  const Eigen::Array3d first(raw.nodes[raw.elements[0].nodes[0]].data());
  Eigen::Array3d reach = Eigen::Array3d::Zero();
  for (const RawMesh::Element &element : raw.elements)
    for (const int node : element.nodes)
    {
      const Eigen::Array3d x(raw.nodes[node].data());
      if (!x.allFinite())
        throw InputError("a node's coordinates are not finite");
      reach = reach.max((x - first).abs());
    }
  constexpr double flat_share = 1e-9;
  if ((reach.tail(3 - raw.dimension) > flat_share * reach.maxCoeff()).any())
    throw InputError(std::format("its cells have dimension {} but do not lie {}. If the geometry has more "
                                 "dimensions, give it a physical surface or volume",
                                 raw.dimension,
                                 raw.dimension == 1 ? "along the x axis" : "in a plane z = constant"));
}
} // namespace

void require_volume(const RawMesh &raw, const RawMesh::Element &element, const Matrix &edges)
{
  constexpr double least_volume_share = 1e-12; // Of a box with edges as long.
  if (!(std::abs(edges.determinant()) > least_volume_share * edges.colwise().norm().prod()))
    throw InputError(std::format("the cell at ({:n}) has no volume", raw.nodes[element.nodes[0]]));
}

Matrix nodes_of(const RawMesh &raw, const RawMesh::Element &element)
{
  Matrix nodes(element.nodes.size(), raw.dimension);
  for (Index i = 0; i < nodes.rows(); ++i)
    nodes.row(i) = Vector::Map(raw.nodes[element.nodes[i]].data(), raw.dimension);
  return nodes;
}

Mesh assemble_mesh(const RawMesh &raw, const std::string &wanted)
{
  if (raw.elements.empty())
    throw InputError("it holds no cells");
  require_flat(raw);
  GroupIds materials(raw.cell_names), boundaries(raw.face_names);
  KeptElements kept;
  bool are_simplices = true;
  for (const RawMesh::Element &element : raw.elements)
  {
    kept.emplace_back(&element, materials(element.groups));
    const RawMesh::Shape shape = raw.types[element.type].shape;
    are_simplices = are_simplices && (shape == RawMesh::triangle || shape == RawMesh::tetrahedron);
  }
  const std::set<int> ids = ids_named(materials.names, wanted, "Domain/Materials");
  std::erase_if(kept, [&](const auto &entry) { return !ids.empty() && !ids.contains(entry.second); });
  if (kept.size() > max_cells)
    throw InputError(std::format("its {} cells are past the limit of {:.0f}", kept.size(), max_cells));
  Mesh mesh = (are_simplices ? assemble_simplices : assemble_cubes)(raw, kept, boundaries);
  mesh.boundary_names = boundaries.names;
  mesh.material_names = materials.names;
  return mesh;
}

std::set<int> ids_named(const Names &names, const std::string &list, const std::string &key)
{
  const auto known = names | std::views::keys;
  std::set<int> ids;
  for (const std::string &wanted : split_list(list, ','))
  {
    std::vector<std::string> matches;
    for (const std::string &name : known)
      if (names.contains(wanted) ? name == wanted : folded(name) == folded(wanted))
        matches.push_back(name);
    if (matches.empty())
      throw InputError(
          key, std::format("nothing there is named '{}'; the names are {}", wanted, joined(known, ", ")));
    if (matches.size() > 1)
      throw InputError(key, std::format("'{}' could mean any of {}", wanted, joined(matches, ", ")));
    ids.insert_range(names.at(matches[0]));
  }
  return ids;
}
} // namespace dealnn
