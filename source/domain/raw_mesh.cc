// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/polynomials.h>
#include <dealnn/domain/raw_mesh.h>
#include <dealnn/domain/triangulation.h>
#include <dealnn/parameters/input_error.h>
#include <dealnn/parameters/text.h>

#include <deal.II/grid/grid_tools.h>
#include <deal.II/grid/tria.h>
#include <deal.II/grid/tria_description.h>

#include <Eigen/LU>

namespace dealnn
{
namespace
{
/// A set of a cell's corners, a bit for each.
using Corners = unsigned int;

struct Polytope
{
  std::vector<std::array<double, 3>> corners;
  std::vector<Corners> facets;

  /// The smallest face that holds these corners.
  Corners hull(const Corners held) const
  {
    Corners face = (1U << corners.size()) - 1;
    for (const Corners facet : facets)
      if ((facet & held) == held)
        face &= facet;
    return face;
  }

  /// The hypercubes that fill the cell. Each of their vertices is the centre of a face, given by its corners.
  std::vector<std::vector<Corners>> hypercubes(const int dimension, const bool split) const
  {
    if (!split)
    {
      const std::vector<Corners> lexicographic{1, 2, 8, 4, 16, 32, 128, 64};
      return {{lexicographic.begin(), lexicographic.begin() + (1 << dimension)}};
    }
    std::vector<std::vector<Corners>> cubes;
    for (Corners corner = 1; corner < 1U << corners.size(); corner *= 2)
    {
      std::vector<Corners> cube{corner};
      for (Corners other = 1; other < 1U << corners.size(); other *= 2)
        if (other != corner && hull(corner | other) == (corner | other))
          for (std::size_t i = 0, n = cube.size(); i < n; ++i)
            cube.push_back(hull(cube[i] | other));
      cubes.push_back(cube);
    }
    return cubes;
  }
};

const Polytope &polytope(const RawMesh::Shape shape)
{
  static const std::vector<Polytope> all{
      {{{-1, 0, 0}, {1, 0, 0}}, {1, 2}},
      {{{0, 0, 0}, {1, 0, 0}, {0, 1, 0}}, {3, 5, 6}},
      {{{-1, -1, 0}, {1, -1, 0}, {1, 1, 0}, {-1, 1, 0}}, {3, 6, 12, 9}},
      {{{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, {7, 11, 13, 14}},
      {{{-1, -1, -1}, {1, -1, -1}, {1, 1, -1}, {-1, 1, -1}, {-1, -1, 1}, {1, -1, 1}, {1, 1, 1}, {-1, 1, 1}},
       {0x0F, 0xF0, 0x33, 0x66, 0xCC, 0x99}},
      {{{0, 0, -1}, {1, 0, -1}, {0, 1, -1}, {0, 0, 1}, {1, 0, 1}, {0, 1, 1}},
       {0x07, 0x38, 0x1B, 0x36, 0x2D}}};
  return all.at(shape);
}

/// Gives each distinct set of groups an id, and each group's number and name the ids that it is part of.
class GroupIds
{
public:
  explicit GroupIds(const std::map<int, std::string> &labels) : labels(labels) {}

  int operator()(const std::set<int> &groups)
  {
    const auto [entry, is_new] = ids.emplace(groups, ids.size());
    if (is_new)
      for (const int group : groups.empty() ? std::set<int>{0} : groups)
      {
        names[std::to_string(group)].insert(entry->second);
        if (labels.count(group) != 0)
          names[labels.at(group)].insert(entry->second);
      }
    return entry->second;
  }

  Names names;

private:
  const std::map<int, std::string> &labels;
  std::map<std::set<int>, int> ids;
};

template<int dim>
class Assembler
{
public:
  explicit Assembler(const RawMesh &raw) : raw(raw), materials(raw.cell_names), boundaries(raw.face_names) {}

  Mesh run(const std::string &wanted)
  {
    bool split = false;
    for (const RawMesh::Element &element : raw.elements)
    {
      materials(element.groups);
      split = split || polytope(raw.types[element.type].shape).corners.size() != 1U << dim;
    }
    const std::set<int> kept = ids_named(materials.names, wanted, "Domain/Materials");
    for (const RawMesh::Element &element : raw.elements)
      if (kept.empty() || kept.count(materials(element.groups)) != 0)
        for (const auto &cube : polytope(raw.types[element.type].shape).hypercubes(dim, split))
          add_cell(element, cube);
    if (cells.size() > max_cells)
      throw InputError(std::format("its {} cells are past the limit of {}", cells.size(), max_cells));

    if (dim > 1)
      dealii::GridTools::consistently_order_cells(cells);
    dealii::Triangulation<dim> triangulation;
    triangulation.create_triangulation(vertices, cells, {});
    std::vector<Cell> mapped;
    for (const auto &cell : triangulation.active_cell_iterators())
    {
      mapped.push_back(map_of(cell));
      for (const auto &face : cell->face_iterators())
        if (face->at_boundary())
          face->set_boundary_id(boundary_id(face));
    }
    Mesh mesh(std::move(mapped), topology_of(triangulation));
    mesh.boundary_names = boundaries.names;
    mesh.material_names = materials.names;
    return mesh;
  }

private:
  struct Origin
  {
    const RawMesh::Element *element;
    /// Each vertex, with the corners of the element whose centre it is.
    std::vector<std::pair<unsigned int, Corners>> vertices;
  };

  unsigned int vertex_at(const RawMesh::Element &element, const Corners corners)
  {
    std::vector<int> nodes;
    for (unsigned int i = 0; (corners >> i) != 0; ++i)
      if (((corners >> i) & 1U) != 0)
        nodes.push_back(element.nodes[i]);
    std::sort(nodes.begin(), nodes.end());
    const auto [entry, is_new] = vertex_numbers.emplace(nodes, vertices.size());
    if (is_new)
    {
      dealii::Point<dim> &centre = vertices.emplace_back();
      for (const int node : nodes)
        for (int axis = 0; axis < dim; ++axis)
          centre[axis] += raw.nodes[node].at(axis);
      centre /= static_cast<double>(nodes.size());
      parents.push_back(&entry->first);
    }
    return entry->second;
  }

  void add_cell(const RawMesh::Element &element, const std::vector<Corners> &cube)
  {
    Origin &origin = origins.emplace_back(Origin{&element, {}});
    dealii::CellData<dim> &cell = cells.emplace_back();
    Eigen::Matrix<double, dim, dim> jacobian = Eigen::Matrix<double, dim, dim>::Zero();
    for (unsigned int i = 0; i < cube.size(); ++i)
    {
      cell.vertices[i] = vertex_at(element, cube[i]);
      origin.vertices.emplace_back(cell.vertices[i], cube[i]);
      for (int axis = 0; axis < dim; ++axis)
        for (int j = 0; j < dim; ++j)
          jacobian(j, axis) += (((i >> axis) & 1U) != 0 ? 1 : -1) * vertices[cell.vertices[i]][j];
    }
    if (!(std::abs(jacobian.determinant()) > 1e-12 * jacobian.colwise().norm().prod()))
      throw InputError(
          std::format("the cell at ({}) has no volume", joined(raw.nodes[element.nodes[0]], ", ")));
    // A mirror image that keeps the first vertex also keeps the edges' directions.
    if (jacobian.determinant() < 0)
      for (unsigned int i = dim == 1 ? 0 : 1; i + 1 < cube.size(); i += 4)
        std::swap(cell.vertices[i], cell.vertices[i + 1]);
  }

  template<typename Face>
  int boundary_id(const Face &face)
  {
    std::set<int> corners;
    for (unsigned int i = 0; i < 1U << (dim - 1); ++i)
      corners.insert(parents[face->vertex_index(i)]->begin(), parents[face->vertex_index(i)]->end());
    const auto found = raw.face_groups.find({corners.begin(), corners.end()});
    return boundaries(found == raw.face_groups.end() ? std::set<int>() : found->second);
  }

  template<typename Iterator>
  Cell map_of(const Iterator &cell)
  {
    const Origin &origin = origins[cell->active_cell_index()];
    const RawMesh::Element &element = *origin.element;
    const RawMesh::Type &type = raw.types[element.type];
    Cell straight{1, Matrix(1 << dim, dim), materials(element.groups)};
    std::vector<Corners> cube;
    for (const unsigned int i : cell->vertex_indices())
    {
      for (int axis = 0; axis < dim; ++axis)
        straight.nodes(i, axis) = cell->vertex(i)[axis];
      for (const auto &[vertex, corners] : origin.vertices)
        if (vertex == cell->vertex_index(i))
          cube.push_back(corners);
    }
    if (type.order == 1)
      return straight;

    Matrix &weights = node_weights[{element.type, cube}];
    if (weights.size() == 0)
      weights =
          type.basis(reference_cell(polytope(type.shape), cube).map(Grid(dim, lobatto_points(type.order))));
    Matrix nodes(element.nodes.size(), dim);
    for (Index i = 0; i < nodes.rows(); ++i)
      nodes.row(i) = Vector::Map(raw.nodes[element.nodes[i]].data(), dim);
    return Cell{type.order, weights * nodes, straight.material}.simplified(10 *
                                                                           Box::around(nodes).resolution());
  }

  /// A hypercube as it lies in its element's reference cell.
  static Cell reference_cell(const Polytope &shape, const std::vector<Corners> &cube)
  {
    Cell cell{1, Matrix::Zero(1 << dim, dim)};
    for (Index i = 0; i < cube.size(); ++i)
      for (unsigned int corner = 0; corner < shape.corners.size(); ++corner)
        if (((cube[i] >> corner) & 1U) != 0)
          cell.nodes.row(i) += Vector::Map(shape.corners[corner].data(), dim) / __builtin_popcount(cube[i]);
    return cell;
  }

  const RawMesh &raw;
  GroupIds materials, boundaries;
  std::vector<dealii::Point<dim>> vertices;
  std::map<std::vector<int>, unsigned int> vertex_numbers;
  std::vector<const std::vector<int> *> parents;
  std::vector<dealii::CellData<dim>> cells;
  std::vector<Origin> origins;
  std::map<std::pair<int, std::vector<Corners>>, Matrix> node_weights;
};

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
  if ((reach.tail(3 - raw.dimension) > 1e-9 * reach.maxCoeff()).any())
    throw InputError(std::format("its cells have dimension {} but do not lie {}. If the geometry has more "
                                 "dimensions, give it a physical surface or volume",
                                 raw.dimension,
                                 raw.dimension == 1 ? "along the x axis" : "in a plane z = constant"));
}
} // namespace

Mesh assemble_mesh(const RawMesh &raw, const std::string &materials)
{
  if (raw.elements.empty())
    throw InputError("it holds no cells");
  require_flat(raw);
  if (raw.dimension == 1)
    return Assembler<1>(raw).run(materials);
  return raw.dimension == 2 ? Assembler<2>(raw).run(materials) : Assembler<3>(raw).run(materials);
}

std::set<int> ids_named(const Names &names, const std::string &list, const std::string &key)
{
  std::set<int> ids;
  for (const std::string &wanted : split_list(list, ','))
  {
    std::vector<std::string> known, matches;
    for (const auto &entry : names)
    {
      known.push_back(entry.first);
      if (names.count(wanted) != 0 ? entry.first == wanted : folded(entry.first) == folded(wanted))
        matches.push_back(entry.first);
    }
    if (matches.empty())
      throw InputError(
          key, std::format("nothing there is named '{}'; the names are {}", wanted, joined(known, ", ")));
    if (matches.size() > 1)
      throw InputError(key, std::format("'{}' could mean any of {}", wanted, joined(matches, ", ")));
    ids.insert(names.at(matches[0]).begin(), names.at(matches[0]).end());
  }
  return ids;
}
} // namespace dealnn
