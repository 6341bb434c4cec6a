// SPDX-License-Identifier: LGPL-2.1-or-later

// Trains a network on a deal.II triangulation, hands it to VectorTools, and has a finite element function
// bounded.

#include <dealnn/dealnn.h>

#include <deal.II/dofs/dof_handler.h>
#include <deal.II/fe/fe_q.h>
#include <deal.II/fe/mapping_q.h>
#include <deal.II/grid/grid_generator.h>
#include <deal.II/lac/vector.h>
#include <deal.II/numerics/fe_field_function.h>
#include <deal.II/numerics/vector_tools_interpolate.h>

#include <iostream>

int main()
{
  dealii::Triangulation<2> triangulation;
  dealii::GridGenerator::hyper_shell(triangulation, {}, 0.5, 1, 12, true);
  triangulation.refine_global(1);
  const dealii::MappingQ<2> mapping(3);

  // The boundary ids are the names.
  dealnn::PoissonProblem problem;
  problem.source = "1 + x";
  problem.boundaries = {{"0", dealnn::BoundaryType::dirichlet, "1"},
                        {"1", dealnn::BoundaryType::convection, "0", "4"}};
  dealnn::Options options;
  options.tolerance = 1e-3;
  const dealnn::Result<2> result = dealnn::solve(triangulation, mapping, problem, options);
  std::cout << "network:     energy error at most " << result.summary.bound.at("upper") << "\n";

  const dealii::FE_Q<2> element(2);
  dealii::DoFHandler<2> dofs(triangulation);
  dofs.distribute_dofs(element);
  dealii::Vector<double> values(dofs.n_dofs());
  dealii::VectorTools::interpolate(mapping, dofs, result.network, values);

  options.tolerance = 5e-2;
  const dealnn::Summary summary = dealnn::assess(dealii::Functions::FEFieldFunction<2>(dofs, values, mapping),
                                                 triangulation, mapping, problem, options);
  std::cout << "interpolant: energy error from " << summary.bound.at("lower") << " to "
            << summary.bound.at("upper") << "\n";
  return result.summary.status == dealnn::Status::met && summary.status == dealnn::Status::met ? 0 : 1;
}
