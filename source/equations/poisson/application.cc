// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/application/poisson_application.h>
#include <dealnn/driver/mesh_windows.h>

namespace dealnn
{
PoissonApplication::PoissonApplication(std::string name, std::string purpose,
                                       std::shared_ptr<LowerOrderTerm> term)
  : SolverApplication(std::move(name), std::move(purpose), {.term = std::move(term)})
{
}

Application::Outcome PoissonApplication::run()
{
  const Geometry given = prepare_solver();
  return outcome_of(
      PoissonEquation(given, problem, options.tolerance, may_get_mesh_windows(!problem.term, options)));
}
} // namespace dealnn
