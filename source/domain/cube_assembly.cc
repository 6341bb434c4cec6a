// SPDX-License-Identifier: LGPL-2.1-or-later

#include "assembly.h"

#include <dealnn/domain/triangulation.h>
#include <dealnn/parameters/input_error.h>

#include <deal.II/grid/grid_tools.h>
#include <deal.II/grid/tria.h>

#include <Eigen/LU>

#include <format>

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

template<int dim>
class Assembler
{
public:
  Assembler(const RawMesh &raw, GroupIds &boundaries) : raw(raw), boundaries(boundaries) {}

  Mesh run(const KeptElements &kept)
  {
    const bool split =
        std::ranges::any_of(raw.elements, [&](const auto &element)
                            { return polytope(raw.types[element.type].shape).corners.size() != 1U << dim; });
    for (const auto &[element, material] : kept)
      for (const auto &cube : polytope(raw.types[element->type].shape).hypercubes(dim, split))
        add_cell(*element, material, cube);
    if (cells.size() > max_cells)
      throw InputError(std::format("its {} cells are past the limit of {:.0f}", cells.size(), max_cells));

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
    return {std::move(mapped), topology_of(triangulation)};
  }

private:
  struct Origin
  {
    const RawMesh::Element *element;
    int material;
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

  void add_cell(const RawMesh::Element &element, const int material, const std::vector<Corners> &cube)
  {
    Origin &origin = origins.emplace_back(Origin{&element, material, {}});
    dealii::CellData<dim> &cell = cells.emplace_back();
    Matrix jacobian = Matrix::Zero(dim, dim);
    for (unsigned int i = 0; i < cube.size(); ++i)
    {
      cell.vertices[i] = vertex_at(element, cube[i]);
      origin.vertices.emplace_back(cell.vertices[i], cube[i]);
      for (int axis = 0; axis < dim; ++axis)
        for (int j = 0; j < dim; ++j)
          jacobian(j, axis) += (((i >> axis) & 1U) != 0 ? 1 : -1) * vertices[cell.vertices[i]][j];
    }
    require_volume(raw, element, jacobian);
    // A mirror image that keeps the first vertex also keeps the edges' directions.
    if (jacobian.topLeftCorner<dim, dim>().determinant() < 0)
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
    Cell straight{1, Matrix(1 << dim, dim), origin.material};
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
    const Matrix nodes = nodes_of(raw, element);
    return Cell{type.order, weights * nodes, straight.material}.simplified(Box::around(nodes).blur());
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
  GroupIds &boundaries;
  std::vector<dealii::Point<dim>> vertices;
  std::map<std::vector<int>, unsigned int> vertex_numbers;
  std::vector<const std::vector<int> *> parents;
  std::vector<dealii::CellData<dim>> cells;
  std::vector<Origin> origins;
  std::map<std::pair<int, std::vector<Corners>>, Matrix> node_weights;
};

} // namespace

Mesh assemble_cubes(const RawMesh &raw, const KeptElements &kept, GroupIds &boundaries)
{
  if (raw.dimension == 1)
    return Assembler<1>(raw, boundaries).run(kept);
  return raw.dimension == 2 ? Assembler<2>(raw, boundaries).run(kept)
                            : Assembler<3>(raw, boundaries).run(kept);
}
} // namespace dealnn
