// SPDX-License-Identifier: LGPL-2.1-or-later

// In the manner of a deal.II tutorial: −Δu = 1 in a ring, with u = 0 inside and an insulated rim. The program
// solves it by finite elements and has that solution bounded, trains a network on the same triangulation, and
// compares the two.

#include <dealnn/dealnn.h>

#include <deal.II/dofs/dof_tools.h>
#include <deal.II/fe/fe_q.h>
#include <deal.II/fe/mapping_q.h>
#include <deal.II/grid/grid_generator.h>
#include <deal.II/lac/dynamic_sparsity_pattern.h>
#include <deal.II/lac/sparse_direct.h>
#include <deal.II/lac/sparse_matrix.h>
#include <deal.II/numerics/data_out.h>
#include <deal.II/numerics/fe_field_function.h>
#include <deal.II/numerics/matrix_tools.h>
#include <deal.II/numerics/vector_tools.h>

#include <fstream>
#include <iostream>

using namespace dealii;

namespace
{
Vector<double> solve_by_finite_elements(const Mapping<2> &mapping, const DoFHandler<2> &dofs)
{
  DynamicSparsityPattern entries(dofs.n_dofs());
  DoFTools::make_sparsity_pattern(dofs, entries);
  SparsityPattern pattern;
  pattern.copy_from(entries);
  SparseMatrix<double> matrix(pattern);
  Vector<double> load(dofs.n_dofs()), solution(load);
  MatrixCreator::create_laplace_matrix(mapping, dofs, QGauss<2>(4), matrix, Functions::ConstantFunction<2>(1),
                                       load);

  std::map<types::global_dof_index, double> fixed;
  VectorTools::interpolate_boundary_values(mapping, dofs, 0, Functions::ZeroFunction<2>(), fixed);
  MatrixTools::apply_boundary_values(fixed, matrix, solution, load);
  SparseDirectUMFPACK().solve(matrix, solution = load);
  return solution;
}
} // namespace

int main()
{
  Triangulation<2> triangulation;
  GridGenerator::hyper_shell(triangulation, {}, 0.5, 1, 12, true);
  triangulation.refine_global(2);
  const MappingQ<2> mapping(3);
  const FE_Q<2> element(2);
  DoFHandler<2> dofs(triangulation);
  dofs.distribute_dofs(element);
  const Vector<double> own = solve_by_finite_elements(mapping, dofs);

  // dealnn takes the problem as formulas. The boundary ids are the names.
  dealnn::PoissonProblem problem;
  problem.source = "1";
  problem.boundaries = {{"0", dealnn::BoundaryType::dirichlet, "0"}};
  const dealnn::Summary of_own =
      dealnn::assess(Functions::FEFieldFunction<2>(dofs, own, mapping), triangulation, mapping, problem);
  std::cout << "Q2 elements: energy error from " << of_own.bound.at("lower") << " to "
            << of_own.bound.at("upper") << "\n";

  dealnn::Options options;
  options.tolerance = 1e-3;
  const dealnn::Result<2> result = dealnn::solve(triangulation, mapping, problem, options);
  std::cout << "network:     energy error at most " << result.summary.bound.at("upper") << "\n";

  // The network is a Function, so all of VectorTools takes it.
  Vector<double> network(dofs.n_dofs()), distances(triangulation.n_active_cells());
  VectorTools::interpolate(mapping, dofs, result.network, network);
  VectorTools::integrate_difference(mapping, dofs, own, result.network, distances, QGauss<2>(5),
                                    VectorTools::H1_seminorm);
  const double distance = distances.l2_norm() / std::sqrt(*result.summary.integral);
  std::cout << "their distance in that norm is " << distance << "\n";

  DataOut<2> output;
  output.attach_dof_handler(dofs);
  output.add_data_vector(own, "finite_elements");
  output.add_data_vector(network, "network");
  output.add_data_vector(distances, "distance");
  output.build_patches(mapping, 2);
  std::ofstream file("annulus.vtu");
  output.write_vtu(file);

  return distance <= of_own.bound.at("upper") + result.summary.bound.at("upper") &&
                 result.summary.status == dealnn::Status::met
             ? 0
             : 1;
}
