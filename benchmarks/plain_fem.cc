// SPDX-License-Identifier: LGPL-2.1-or-later

// Plain deal.II on one core: the sine on the unit square to a relative L² error of 1e-8, with Q2 and
// multigrid, and with higher degrees and UMFPACK. Only the first mesh that is fine enough is timed, from its
// generation to the solution.

#include <deal.II/base/mpi.h>
#include <deal.II/base/quadrature_lib.h>
#include <deal.II/dofs/dof_tools.h>
#include <deal.II/fe/fe_q.h>
#include <deal.II/fe/fe_values.h>
#include <deal.II/grid/grid_generator.h>
#include <deal.II/lac/dynamic_sparsity_pattern.h>
#include <deal.II/lac/solver_cg.h>
#include <deal.II/lac/sparse_direct.h>
#include <deal.II/lac/sparse_matrix.h>
#include <deal.II/lac/trilinos_precondition.h>
#include <deal.II/numerics/vector_tools_integrate_difference.h>

#include <chrono>
#include <print>

namespace
{
using namespace dealii;

struct Sine : Function<2>
{
  double value(const Point<2> &p, unsigned int /*component*/ = 0) const override
  {
    return std::sin(M_PI * p[0]) * std::sin(M_PI * p[1]);
  }
};

struct Outcome
{
  unsigned int unknowns;
  double error, seconds;
};

Outcome solve(const FE_Q<2> &element, const unsigned int n_cells)
{
  const auto start = std::chrono::steady_clock::now();
  Triangulation<2> mesh;
  GridGenerator::subdivided_hyper_cube(mesh, n_cells);
  DoFHandler<2> dofs(mesh);
  dofs.distribute_dofs(element);
  AffineConstraints<double> constraints;
  DoFTools::make_zero_boundary_constraints(dofs, constraints);
  constraints.close();
  DynamicSparsityPattern entries(dofs.n_dofs());
  DoFTools::make_sparsity_pattern(dofs, entries, constraints, false);
  SparsityPattern pattern;
  pattern.copy_from(entries);
  SparseMatrix<double> matrix(pattern);
  Vector<double> load(dofs.n_dofs()), solution(load);

  FEValues<2> values(element, QGauss<2>(element.degree + 1),
                     update_values | update_gradients | update_quadrature_points | update_JxW_values);
  FullMatrix<double> stiffness(element.n_dofs_per_cell());
  std::vector<types::global_dof_index> indices(stiffness.m());
  for (const auto &cell : dofs.active_cell_iterators())
  {
    values.reinit(cell);
    Vector<double> local(stiffness.m());
    for (const unsigned int q : values.quadrature_point_indices())
    {
      const double source = 2 * M_PI * M_PI * Sine().value(values.quadrature_point(q));
      for (const unsigned int i : values.dof_indices())
      {
        local[i] += source * values.shape_value(i, q) * values.JxW(q);
        // All cells have the first one's matrix.
        for (unsigned int j = 0; j < stiffness.m() && cell->active_cell_index() == 0; ++j)
          stiffness(i, j) += values.shape_grad(i, q) * values.shape_grad(j, q) * values.JxW(q);
      }
    }
    cell->get_dof_indices(indices);
    constraints.distribute_local_to_global(stiffness, local, indices, matrix, load);
  }

  if (element.degree == 2)
  {
    TrilinosWrappers::PreconditionAMG multigrid;
    multigrid.initialize(matrix, {true, true});
    ReductionControl control(1000, 0, 1e-9);
    SolverCG<>(control).solve(matrix, solution, load, multigrid);
  }
  else
    SparseDirectUMFPACK().solve(matrix, solution = load);
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;

  Vector<double> errors(mesh.n_active_cells());
  VectorTools::integrate_difference(dofs, solution, Sine(), errors, QGauss<2>(element.degree + 3),
                                    VectorTools::L2_norm);
  return {dofs.n_dofs(), 2 * errors.l2_norm(), seconds.count()};
}
} // namespace

int main(int argc, char **argv)
{
  const Utilities::MPI::MPI_InitFinalize mpi(argc, argv, 1);
  for (const unsigned int degree : {2, 4, 6, 8, 10})
  {
    const FE_Q<2> element(degree);
    Outcome outcome = solve(element, 1);
    // The error falls with the power p + 1 of the cell size.
    for (unsigned int n = 2; outcome.error > 1e-8;
         n = std::ceil(n * std::min(4., std::pow(outcome.error / 1e-8, 1. / (degree + 1)))))
      outcome = solve(element, n);
    std::print("| Q{} | {} | {:.2g} | {:.3g} |\n", degree, outcome.unknowns, outcome.error, outcome.seconds);
  }
}
