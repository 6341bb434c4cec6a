// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/domain/triangulation.h>

#include <deal.II/dofs/dof_handler.h>
#include <deal.II/dofs/dof_tools.h>
#include <deal.II/fe/fe_q.h>
#include <deal.II/fe/fe_tools.h>
#include <deal.II/grid/tria.h>
#include <deal.II/lac/affine_constraints.h>

namespace dealnn
{
namespace
{
template<int dim>
class TriangulationTopology : public Topology
{
public:
  using Iterator = typename dealii::Triangulation<dim>::cell_iterator;

  /// `patches` belong to the active cells of `source`. The flagged ones are refined.
  TriangulationTopology(const dealii::Triangulation<dim> &source, const std::vector<Patch> &patches,
                        const std::vector<bool> &flags)
  {
    triangulation.copy_triangulation(source);
    triangulation.reset_all_manifolds();
    triangulation.set_all_manifold_ids(dealii::numbers::flat_manifold_id);
    triangulation.set_mesh_smoothing(dealii::Triangulation<dim>::none);
    triangulation.clear_user_data();
    for (const auto &cell : triangulation.active_cell_iterators())
    {
      cell->set_user_index(cell->active_cell_index() + 1);
      cell->clear_coarsen_flag();
      cell->clear_refine_flag();
      if (!flags.empty() && flags[cell->active_cell_index()])
        cell->set_refine_flag();
    }
    if (!flags.empty())
      triangulation.execute_coarsening_and_refinement();

    for (const auto &cell : triangulation.active_cell_iterators())
    {
      const bool is_new = cell->user_index() == 0;
      Patch patch = patches[(is_new ? cell->parent()->user_index() : cell->user_index()) - 1];
      for (int axis = 0; is_new && axis < dim; ++axis)
        patch = patch.part(axis, patch.lower.at(axis) + patch.size(axis) / 2, half_of_parent(cell, axis));
      elements.push_back(patch);
      for (const unsigned int face : cell->face_indices())
        add_side(cell, static_cast<int>(face));
    }
  }

  std::shared_ptr<const Topology> refined(const std::vector<bool> &flags) const override
  {
    return std::make_shared<TriangulationTopology>(triangulation, elements, flags);
  }

  Numbering number(const int degree) const override
  {
    const dealii::FE_Q<dim> &element = lagrange_element(degree);
    dealii::DoFHandler<dim> handler(triangulation);
    handler.distribute_dofs(element);
    dealii::AffineConstraints<double> hanging;
    dealii::DoFTools::make_hanging_node_constraints(handler, hanging);
    hanging.close();

    Numbering numbering;
    const auto order = dealii::FETools::lexicographic_to_hierarchic_numbering<dim>(degree);
    numbering.nodes.resize(order.size(), triangulation.n_active_cells());
    std::vector<dealii::types::global_dof_index> indices(order.size());
    for (const auto &cell : handler.active_cell_iterators())
    {
      cell->get_dof_indices(indices);
      for (Index i = 0; i < order.size(); ++i)
        numbering.nodes(i, cell->active_cell_index()) = static_cast<int>(indices[order[i]]);
    }

    std::vector<int> unknown(handler.n_dofs());
    std::vector<Eigen::Triplet<double>> entries;
    for (int node = 0; node < unknown.size(); ++node)
      if (!hanging.is_constrained(node))
      {
        unknown[node] = static_cast<int>(numbering.own_node.size());
        numbering.own_node.push_back(node);
        entries.emplace_back(node, unknown[node], 1);
      }
    for (const auto &line : hanging.get_lines())
      for (const auto &[parent, weight] : line.entries)
        entries.emplace_back(line.index, unknown[parent], weight);
    numbering.expansion.resize(handler.n_dofs(), static_cast<Index>(numbering.own_node.size()));
    numbering.expansion.setFromTriplets(entries.begin(), entries.end());
    return numbering;
  }

private:
  /// Elements of high degree take long to set up.
  static const dealii::FE_Q<dim> &lagrange_element(const int degree)
  {
    static std::mutex mutex;
    static std::map<int, dealii::FE_Q<dim>> known;
    const std::lock_guard lock(mutex);
    return known.try_emplace(degree, degree).first->second;
  }

  static int half_of_parent(const Iterator &cell, const int axis)
  {
    unsigned int child = 0;
    while (cell->parent()->child(child) != cell)
      ++child;
    return static_cast<int>((child >> axis) & 1U);
  }

  void add_side(const Iterator &cell, const int face)
  {
    Side side{static_cast<int>(cell->active_cell_index()), face};
    if (cell->at_boundary(face))
    {
      side.boundary_id = static_cast<int>(cell->face(face)->boundary_id());
      sides.push_back(side);
      return;
    }
    const Iterator neighbour = cell->neighbor(face);
    const bool is_finer = neighbour->level() < cell->level();
    if (neighbour->has_children() || (!is_finer && neighbour->index() < cell->index()))
      return;
    side.neighbour = static_cast<int>(neighbour->active_cell_index());

    // Shared vertices tell how the two cubes are turned against each other.
    const Iterator peer = is_finer && dim > 1 ? cell->parent() : cell;
    const auto in_neighbour = [&](const unsigned int vertex)
    {
      unsigned int found = 0;
      while (neighbour->vertex_index(found) != peer->vertex_index(vertex))
        ++found;
      return found;
    };
    const auto axis_of = [](const unsigned int bit) { return static_cast<int>(bit / 2); };
    const unsigned int origin = (face % 2U) << (face / 2U);
    const unsigned int start = in_neighbour(origin);
    unsigned int across = (1U << dim) - 1;
    for (int axis = 0; axis < dim; ++axis)
      if (axis != face / 2)
      {
        const unsigned int bit = start ^ in_neighbour(origin | (1U << axis));
        across ^= bit;
        const double share = is_finer ? 0.5 : 1;
        const double from = is_finer ? 0.5 * half_of_parent(cell, axis) : 0;
        side.runs.at(axis) = (start & bit) == 0 ? Side::Run{axis_of(bit), from, from + share}
                                                : Side::Run{axis_of(bit), 1 - from, 1 - from - share};
      }
    side.neighbour_face = 2 * axis_of(across) + ((start & across) == 0 ? 0 : 1);
    sides.push_back(side);
  }

  dealii::Triangulation<dim> triangulation;
};
} // namespace

template<int dim>
std::shared_ptr<const Topology> topology_of(const dealii::Triangulation<dim, dim> &triangulation)
{
  std::vector<Patch> cells(triangulation.n_active_cells());
  for (int i = 0; i < cells.size(); ++i)
    cells[i].cell = i;
  return std::make_shared<TriangulationTopology<dim>>(triangulation, cells, std::vector<bool>());
}

template std::shared_ptr<const Topology> topology_of(const dealii::Triangulation<1> &);
template std::shared_ptr<const Topology> topology_of(const dealii::Triangulation<2> &);
template std::shared_ptr<const Topology> topology_of(const dealii::Triangulation<3> &);
} // namespace dealnn
