// SPDX-License-Identifier: LGPL-2.1-or-later

#include "poisson_application.h"

#include <dealnn/output/results.h>
#include <dealnn/output/vtu.h>

#include <iostream>

namespace dealnn
{
class Poisson : public PoissonApplication
{
public:
  Poisson()
    : PoissonApplication("dealnn-poisson",
                         "Trains a network for -div(k grad u) + c u = f, and measures its error.")
  {
  }

private:
  Outcome run() override
  {
    connect(options);
    const PoissonEquation equation(make_geometry(geometry, case_file.parent_path()), problem,
                                   options.tolerance);
    std::cout << describe(equation) << std::flush;
    const Solution solution = solve(equation, options);
    const std::string picture =
        to_vtu(equation.domain, solution.elements.get(),
               scalar_columns(*solution.picture, solution.reference.get(), solution.indicator.get()));
    return outcome_of(solution, {{"solution.vtu", picture}});
  }
};
} // namespace dealnn

int main(int argc, char **argv)
{
  return dealnn::Poisson().main(argc, argv);
}
