// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/application/application.h>

#include <dealnn/output/flow_output.h>
#include <dealnn/output/results.h>

#include <iostream>

namespace dealnn
{
class NavierStokes : public Application
{
public:
  NavierStokes()
    : Application("dealnn-navier-stokes",
                  "Trains a network for an incompressible flow, and measures its error.")
  {
    add_solver_sections(problem.constants, problem.keys(bind), [this](const std::string &names)
                        { return problem.boundaries.emplace_back(FlowProblem::Boundary{names}).keys(bind); });
  }

private:
  Outcome run() override
  {
    const FlowEquation equation(prepare_solver(), problem, options.tolerance);
    announce(describe(equation));
    const FlowSolution solution = solve(equation, options);
    return outcome_of(solution, flow_pictures(equation, solution),
                      field_plots(equation.domain, flow_columns(equation, solution, equation.end_time)));
  }

  FlowProblem problem;
};
} // namespace dealnn

int main(int argc, char **argv)
{
  return dealnn::NavierStokes().main(argc, argv);
}
