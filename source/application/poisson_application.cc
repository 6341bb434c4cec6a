// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/application/poisson_application.h>
#include <dealnn/driver/mesh_windows.h>
#include <dealnn/output/results.h>

namespace dealnn
{
PoissonApplication::PoissonApplication(std::string name, std::string purpose,
                                       std::shared_ptr<LowerOrderTerm> term)
  : Application(std::move(name), std::move(purpose))
{
  problem.term = std::move(term);
  parameters.add_family(
      "Material", [this](const std::string &names)
      { return problem.materials.emplace_back(PoissonProblem::Material{names}).keys(bind); });
  add_solver_sections(
      problem.constants, problem.keys(bind), [this](const std::string &names)
      { return problem.boundaries.emplace_back(PoissonProblem::Boundary{names}).keys(bind); });
}

Application::Outcome PoissonApplication::run()
{
  const Geometry given = prepare_solver();
  const PoissonEquation equation(given, problem, options.tolerance, wants_fitted_mesh(problem, options));
  announce(describe(equation));
  const Solution solution = solve(equation, options);
  const ColumnSource columns =
      scalar_columns(*solution.picture, solution.reference.get(), solution.indicator.get());
  return outcome_of(solution, vtu_files("solution", equation.domain, solution.elements.get(), columns),
                    field_plots(equation.domain, columns));
}
} // namespace dealnn
