// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/domain/triangulation.h>
#include <dealnn/parameters/input_error.h>

#include <deal.II/distributed/fully_distributed_tria.h>
#include <deal.II/fe/fe_nothing.h>
#include <deal.II/fe/fe_values.h>
#include <deal.II/fe/mapping_q.h>
#include <deal.II/grid/grid_tools.h>

#include <boost/serialization/utility.hpp>
#include <boost/serialization/vector.hpp>

namespace dealnn
{
namespace
{
/// Makes a serial copy of a parallel triangulation on every rank. `cells` go in as the maps of the locally
/// owned cells, and come out as those of all the copy's active cells.
template<int dim>
void replicate(const dealii::Triangulation<dim> &source, dealii::Triangulation<dim> &copy,
               std::vector<Cell> &cells)
{
  // For each cell: its degree, material, boundary ids, and the way to it from the coarse mesh; then its
  // nodes.
  constexpr int first_step = 2 + 2 * dim;
  std::vector<std::pair<std::vector<int>, std::vector<double>>> own;
  for (const auto &cell : source.active_cell_iterators())
    if (cell->is_locally_owned())
    {
      const Cell &map = cells[own.size()];
      std::vector<int> numbers{map.degree, map.material};
      for (const auto &face : cell->face_iterators())
        numbers.push_back(static_cast<int>(face->boundary_id()));
      typename dealii::Triangulation<dim>::cell_iterator step = cell;
      for (; step->level() > 0; step = step->parent())
        numbers.insert(numbers.begin() + first_step, step->parent()->child_iterator_to_index(step));
      numbers.insert(numbers.begin() + first_step, step->index());
      own.emplace_back(numbers, std::vector(map.nodes.data(), map.nodes.data() + map.nodes.size()));
    }
  const auto all = dealii::Utilities::MPI::all_gather(source.get_communicator(), own);

  const auto [vertices, connections, faces] = dealii::GridTools::get_coarse_mesh_description(source);
  copy.create_triangulation(vertices, connections, {});
  copy.set_all_manifold_ids(dealii::numbers::flat_manifold_id);
  for (bool is_whole = false; !is_whole; copy.execute_coarsening_and_refinement())
  {
    is_whole = true;
    cells.resize(copy.n_active_cells());
    for (const auto &of_rank : all)
      for (const auto &[numbers, nodes] : of_rank)
      {
        typename dealii::Triangulation<dim>::cell_iterator cell(&copy, 0, numbers[first_step]);
        std::size_t step = first_step + 1;
        for (; step < numbers.size() && cell->has_children(); ++step)
          cell = cell->child(numbers[step]);
        if (step < numbers.size())
        {
          cell->set_refine_flag();
          is_whole = false;
          continue;
        }
        cells[cell->active_cell_index()] = {numbers[0], Matrix::Map(nodes.data(), nodes.size() / dim, dim),
                                            numbers[1]};
        for (const unsigned int face : cell->face_indices())
          if (cell->at_boundary(face))
            cell->face(face)->set_boundary_id(numbers[2 + face]);
      }
  }
}

template<int dim>
Mesh sampled_mesh(const dealii::Triangulation<dim> &triangulation, const dealii::Mapping<dim> &mapping,
                  const int degree)
{
  const Array &line = lobatto_points(degree);
  const dealii::Quadrature<dim> grid(dealii::Quadrature<1>(
      std::vector<dealii::Point<1>>(line.begin(), line.end()), std::vector<double>(line.size(), 1.)));
  const dealii::FE_Nothing<dim> nothing;
  dealii::FEValues<dim> values(mapping, nothing, grid, dealii::update_quadrature_points);
  std::vector<Cell> cells;
  for (const auto &cell : triangulation.active_cell_iterators())
  {
    if (!cell->is_locally_owned())
      continue;
    if (cell->level() > 0 && cell->parent()->n_children() != 1U << dim)
      throw InputError("anisotropically refined triangulations are not supported");
    values.reinit(cell);
    Cell sampled{degree, Matrix(grid.size(), dim), static_cast<int>(cell->material_id())};
    for (unsigned int q = 0; q < grid.size(); ++q)
      for (int axis = 0; axis < dim; ++axis)
        sampled.nodes(q, axis) = values.quadrature_point(q)[axis];
    cells.push_back(sampled.simplified(Box::around(sampled.nodes).blur()));
  }
  if (dynamic_cast<const dealii::parallel::TriangulationBase<dim> *>(&triangulation) == nullptr)
    return {std::move(cells), topology_of(triangulation)};
  dealii::Triangulation<dim> copy;
  replicate(triangulation, copy, cells);
  return {std::move(cells), topology_of(copy)};
}
} // namespace

template<int dim>
RawMesh raw_mesh_of(const dealii::Triangulation<dim, dim> &triangulation)
{
  RawMesh raw;
  raw.dimension = dim;
  for (const dealii::Point<dim> &vertex : triangulation.get_vertices())
  {
    raw.nodes.emplace_back();
    for (int axis = 0; axis < dim; ++axis)
      raw.nodes.back().at(axis) = vertex[axis];
  }
  for (int shape = RawMesh::line; shape <= RawMesh::prism; ++shape)
    raw.types.push_back({static_cast<RawMesh::Shape>(shape), 1, {}});
  for (const auto &cell : triangulation.active_cell_iterators())
  {
    const bool is_cube = cell->reference_cell().is_hyper_cube();
    if (cell->reference_cell() == dealii::ReferenceCells::Pyramid)
      throw InputError("pyramids are not supported");
    RawMesh::Element element{
        RawMesh::shapes.at({dim, cell->n_vertices()}), {}, {static_cast<int>(cell->material_id())}};
    for (const unsigned int i : cell->vertex_indices())
      element.nodes.push_back(cell->vertex_index(is_cube ? i ^ ((i >> 1U) & 1U) : i));
    raw.elements.push_back(element);
    for (const auto &face : cell->face_iterators())
    {
      if (face->has_children())
        throw InputError("a triangulation with simplices must not have hanging nodes");
      std::set<int> corners;
      for (unsigned int i = 0; i < (dim == 3 ? face->n_vertices() : dim); ++i)
        corners.insert(face->vertex_index(i));
      if (face->at_boundary())
        raw.face_groups[{corners.begin(), corners.end()}] = {static_cast<int>(face->boundary_id())};
    }
  }
  return raw;
}

template RawMesh raw_mesh_of(const dealii::Triangulation<1> &);
template RawMesh raw_mesh_of(const dealii::Triangulation<2> &);
template RawMesh raw_mesh_of(const dealii::Triangulation<3> &);

template<int dim>
Mesh mesh_of(const dealii::Triangulation<dim, dim> &triangulation, const dealii::Mapping<dim, dim> &mapping)
{
  if (dynamic_cast<const dealii::parallel::fullydistributed::Triangulation<dim> *>(&triangulation) != nullptr)
    throw InputError("fully distributed triangulations are not supported");
  if (triangulation.n_active_cells() == 0)
    throw InputError("the triangulation has no cells");
  if (!triangulation.all_reference_cells_are_hyper_cube())
    return assemble_mesh(raw_mesh_of(triangulation));
  const auto *polynomial = dynamic_cast<const dealii::MappingQ<dim> *>(&mapping);
  return sampled_mesh(triangulation, mapping,
                      polynomial == nullptr ? curved_degree<dim>
                                            : std::min<int>(polynomial->get_degree(), max_lobatto_degree));
}

template Mesh mesh_of(const dealii::Triangulation<1> &, const dealii::Mapping<1> &);
template Mesh mesh_of(const dealii::Triangulation<2> &, const dealii::Mapping<2> &);
template Mesh mesh_of(const dealii::Triangulation<3> &, const dealii::Mapping<3> &);
} // namespace dealnn
