// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "application.h"

#include <dealnn/equation/poisson.h>

namespace dealnn
{
/// The sections that describe a Poisson problem, for the executables that take one.
class PoissonApplication : public Application
{
public:
  PoissonApplication(std::string name, std::string purpose) : Application(std::move(name), std::move(purpose))
  {
    Keys top = options.keys(bind);
    top.insert(top.begin(), constants_key(problem.constants));
    parameters.add_section("", top);
    parameters.add_section("Domain", geometry.keys(bind));
    parameters.add_section("Equation", problem.keys(bind));
    parameters.add_family("Material",
                          [this](const std::string &names) {
                            return problem.materials.emplace_back(PoissonProblem::Material{names}).keys(bind);
                          });
    parameters.add_family(
        "Boundary", [this](const std::string &names)
        { return problem.boundaries.emplace_back(PoissonProblem::Boundary{names}).keys(bind); });
    add_solver_sections(options);
  }

protected:
  GeometryOptions geometry;
  PoissonProblem problem;
  Options options;
};
} // namespace dealnn
