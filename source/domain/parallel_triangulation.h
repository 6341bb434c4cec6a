// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/cell.h>

#include <deal.II/grid/grid_tools.h>
#include <deal.II/grid/tria.h>

#include <boost/serialization/utility.hpp>
#include <boost/serialization/vector.hpp>

namespace dealnn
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
} // namespace dealnn
