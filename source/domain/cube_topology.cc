// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/ranks.h>
#include <dealnn/algebra/remembered.h>
#include <dealnn/algebra/shared_work.h>
#include <dealnn/domain/triangulation.h>
#include <dealnn/parameters/input_error.h>

#include <deal.II/distributed/tria.h>
#include <deal.II/dofs/dof_handler.h>
#include <deal.II/dofs/dof_tools.h>
#include <deal.II/fe/fe_q.h>
#include <deal.II/fe/fe_tools.h>
#include <deal.II/lac/affine_constraints.h>

#include <ranges>

namespace dealnn
{
namespace
{
/// A copy that refines as it is told. The original's smoothing might even coarsen.
template<int dim>
struct UnsmoothedCopy : dealii::Triangulation<dim>
{
  explicit UnsmoothedCopy(const dealii::Triangulation<dim> &source)
  {
    dealii::Triangulation<dim>::copy_triangulation(source);
    this->smooth_grid = dealii::Triangulation<dim>::none;
  }
};

template<int dim>
class TriangulationTopology : public Topology
{
public:
  using Iterator = typename dealii::Triangulation<dim>::cell_iterator;

  /// The active cells of `source` become the cells. Their numbers are kept as materials, which children
  /// inherit.
  explicit TriangulationTopology(const dealii::Triangulation<dim> &source)
    : Topology({dim}), triangulation(std::make_unique<UnsmoothedCopy<dim>>(source))
  {
    triangulation->reset_all_manifolds();
    triangulation->set_all_manifold_ids(dealii::numbers::flat_manifold_id);

    for (const auto &cell : triangulation->active_cell_iterators())
    {
      cell->set_material_id(cell->active_cell_index());
      cell->clear_coarsen_flag();
      cell->clear_refine_flag();
      cell_levels.push_back(cell->level());
    }
    list_elements();
  }

  TriangulationTopology(const TriangulationTopology &coarse, const std::vector<bool> &flags)
    : Topology({dim}), cell_levels(coarse.cell_levels)
  {
    // p4est has no intervals, and cannot start from a mesh that is already refined.
    if constexpr (dim > 1)
      if (n_ranks() > 1 && (coarse.is_distributed() || coarse.triangulation->n_levels() == 1))
        triangulation = std::make_unique<dealii::parallel::distributed::Triangulation<dim>>(communicator());
    if (!triangulation)
      triangulation = std::make_unique<dealii::Triangulation<dim>>();
    triangulation->copy_triangulation(*coarse.triangulation);
    // p4est numbers the cells anew when it takes over a serial mesh.
    for (const auto &cell : triangulation->active_cell_iterators())
      if (cell->is_locally_owned() &&
          flags[coarse.is_distributed() ? cell->global_active_cell_index() : cell->active_cell_index()])
        cell->set_refine_flag();
    triangulation->execute_coarsening_and_refinement();
    list_elements();
  }

  std::shared_ptr<const Topology> refined(const std::vector<bool> &flags) const override
  {
    return std::make_shared<TriangulationTopology>(*this, flags);
  }

  Numbering number(const int degree) const override
  {
    // Elements of high degree take long to set up.
    const auto &element = *remembered(degree, [&] { return std::make_shared<dealii::FE_Q<dim>>(degree); });
    dealii::DoFHandler<dim> handler(*triangulation);
    handler.distribute_dofs(element);
    dealii::AffineConstraints<double> hanging(dealii::DoFTools::extract_locally_relevant_dofs(handler));
    dealii::DoFTools::make_hanging_node_constraints(handler, hanging);
    hanging.close();

    const auto order = dealii::FETools::lexicographic_to_hierarchic_numbering<dim>(degree);
    std::vector<int> nodes;
    std::vector<dealii::types::global_dof_index> indices(order.size());
    for (const auto &cell : handler.active_cell_iterators())
      if (cell->is_locally_owned())
      {
        cell->get_dof_indices(indices);
        for (const unsigned int i : order)
          nodes.push_back(static_cast<int>(indices[i]));
      }
    std::vector<Eigen::Triplet<double>> constraints;
    for (const auto &line : hanging.get_lines())
      for (const auto &[parent, weight] : line.entries)
        constraints.emplace_back(line.index, parent, weight);
    join(nodes);
    join(constraints);

    Numbering numbering;
    numbering.nodes = Eigen::MatrixXi::Map(nodes.data(), order.size(), elements.size());
    std::vector<int> unknown(handler.n_dofs());
    for (const auto &constraint : constraints)
      unknown[constraint.row()] = -1;
    std::vector<Eigen::Triplet<double>> entries;
    for (int node = 0; node < unknown.size(); ++node)
      if (unknown[node] == 0)
      {
        unknown[node] = static_cast<int>(numbering.own_node.size());
        numbering.own_node.push_back(node);
        entries.emplace_back(node, unknown[node], 1);
      }
    for (const auto &constraint : constraints)
      entries.emplace_back(constraint.row(), unknown[constraint.col()], constraint.value());
    numbering.expansion.resize(handler.n_dofs(), static_cast<Index>(numbering.own_node.size()));
    // Several ranks may know one constraint.
    numbering.expansion.setFromTriplets(entries.begin(), entries.end(),
                                        [](const double first, double /*again*/) { return first; });
    return numbering;
  }

  Placement placement(const Index element) const override
  {
    Placement result{UnitPoint(elements[element].lower.data())};
    result.axes.diagonal().head(dim).setConstant(elements[element].size(0));
    return result;
  }

  const std::vector<Cut> &cuts() const override
  {
    std::call_once(has_cuts, [&] { all_cuts = cuts_to(elements, cell_levels.size()); });
    return all_cuts;
  }

  /// Each element's cell, size and lowest corner.
  Matrix record() const override
  {
    Matrix rows(elements.size(), 2 + dim);
    for (Index i = 0; i < rows.rows(); ++i)
      rows.row(i) << elements[i].cell, elements[i].size(0),
          Eigen::RowVectorXd::Map(elements[i].lower.data(), dim);
    return rows;
  }

  std::shared_ptr<const Topology> restored(const Matrix &wanted) const override
  {
    const auto key = [](const auto &row) { return std::vector<double>(row.begin(), row.end()); };
    std::set<std::vector<double>> known;
    for (const auto &row : wanted.rowwise())
      known.insert(key(row));
    std::shared_ptr<const Topology> result;
    // Without p4est, which would refine more neighbours than a run on one rank did.
    alone(
        [&]
        {
          for (std::vector<bool> flags(elements.size()); !result || std::ranges::contains(flags, true);)
          {
            result = (result ? *result : *this).refined(flags);
            const Matrix rows = result->record();
            require(rows.rows() <= wanted.rows(), "its elements do not fill the cells");
            flags.clear();
            for (const auto &row : rows.rowwise())
              flags.push_back(!known.contains(key(row)));
          }
        });
    return result;
  }

private:
  static std::vector<Cut> cuts_to(const std::vector<Patch> &patches, const std::size_t n_cells)
  {
    std::vector<Cut> nodes(n_cells);
    for (const auto &[element, patch] : std::views::enumerate(patches))
    {
      int node = patch.cell;
      for (double size = 1; size > patch.size(0); size /= 2)
        for (int axis = 0; axis < dim; ++axis)
        {
          const double middle = (std::floor(patch.lower.at(axis) / size) + 0.5) * size;
          if (nodes[node].first_child < 0)
          {
            nodes[node] = {UnitPoint::Unit(axis), middle, static_cast<int>(nodes.size())};
            nodes.resize(nodes.size() + 2);
          }
          node = nodes[node].first_child + (patch.lower.at(axis) < middle ? 0 : 1);
        }
      nodes[node].element = static_cast<int>(element);
    }
    return nodes;
  }

  bool is_distributed() const
  {
    return dynamic_cast<const dealii::parallel::TriangulationBase<dim> *>(triangulation.get()) != nullptr;
  }

  template<typename Plain>
  void join(std::vector<Plain> &items) const
  {
    if (is_distributed())
      join_over_ranks(items);
  }

  void list_elements()
  {
    for (const auto &cell : triangulation->active_cell_iterators())
    {
      if (!cell->is_locally_owned())
        continue;
      Patch &patch = elements.emplace_back(Patch{static_cast<int>(cell->material_id())});
      double size = 1;
      for (Iterator own = cell; own->level() > cell_levels[patch.cell]; own = own->parent(), size /= 2)
        for (int axis = 0; axis < dim; ++axis)
          patch.lower.at(axis) = (patch.lower.at(axis) + half_of_parent(own, axis)) / 2;
      for (int axis = 0; axis < dim; ++axis)
        patch.upper.at(axis) = patch.lower.at(axis) + size;
      for (const unsigned int face : cell->face_indices())
        add_side(cell, static_cast<int>(face));
    }
    join(elements);
    join(sides);
  }

  static int half_of_parent(const Iterator &cell, const int axis)
  {
    return static_cast<int>((cell->parent()->child_iterator_to_index(cell) >> axis) & 1U);
  }

  void add_side(const Iterator &cell, const int face)
  {
    Side side{static_cast<int>(cell->global_active_cell_index()), face};
    if (cell->at_boundary(face))
    {
      side.cell_face = face;
      side.boundary_id = static_cast<int>(cell->face(face)->boundary_id());
      sides.push_back(side);
      return;
    }
    const Iterator neighbour = cell->neighbor(face);
    const bool is_finer = neighbour->level() < cell->level();
    if (neighbour->has_children() ||
        (!is_finer && neighbour->global_active_cell_index() < cell->global_active_cell_index()))
      return;
    side.neighbour = static_cast<int>(neighbour->global_active_cell_index());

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

  std::unique_ptr<dealii::Triangulation<dim>> triangulation;
  std::vector<int> cell_levels;
  mutable std::once_flag has_cuts;
  mutable std::vector<Cut> all_cuts;
};
} // namespace

template<int dim>
std::shared_ptr<const Topology> topology_of(const dealii::Triangulation<dim, dim> &triangulation)
{
  return std::make_shared<TriangulationTopology<dim>>(triangulation);
}

template std::shared_ptr<const Topology> topology_of(const dealii::Triangulation<1> &);
template std::shared_ptr<const Topology> topology_of(const dealii::Triangulation<2> &);
template std::shared_ptr<const Topology> topology_of(const dealii::Triangulation<3> &);
} // namespace dealnn
