// SPDX-License-Identifier: LGPL-2.1-or-later

#include "application.h"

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
    Keys top = options.keys(bind);
    top.insert(top.begin(), constants_key(problem.constants));
    parameters.add_section("", top);
    parameters.add_section("Domain", geometry.keys(bind));
    parameters.add_section("Equation", problem.keys(bind));
    parameters.add_family("Boundary",
                          [this](const std::string &names) {
                            return problem.boundaries.emplace_back(FlowProblem::Boundary{names}).keys(bind);
                          });
    add_solver_sections(options);
  }

private:
  Outcome run() override
  {
    connect(options);
    const FlowEquation equation(make_geometry(geometry, case_file.parent_path()), problem, options.tolerance);
    std::cout << describe(equation) << std::flush;
    const FlowSolution solution = solve(equation, options);
    return outcome_of(solution, flow_pictures(equation, solution));
  }

  GeometryOptions geometry;
  FlowProblem problem;
  Options options;
};
} // namespace dealnn

int main(int argc, char **argv)
{
  return dealnn::NavierStokes().main(argc, argv);
}
