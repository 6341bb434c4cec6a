// SPDX-License-Identifier: LGPL-2.1-or-later

#include "input.h"

#include <dealnn/equations/poisson/problem.h>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *bytes, const std::size_t size)
{
  using namespace dealnn;
  return fuzz_file(
      bytes, size,
      [](const std::string &file)
      {
        const KeyBinder bind([](const std::string &text) { return parse_number(text); });
        PoissonProblem problem;
        double tolerance = 0;
        std::optional<int> dimension;
        Parameters parameters;
        parameters.add_section("",
                               {bind("Tolerance", tolerance, ""), bind("Constants", problem.constants, "")});
        parameters.add_section("Domain",
                               {bind("Generator", problem.source, ""), bind("Arguments", problem.source, ""),
                                bind("Dimension", dimension, "")});
        parameters.add_section("Equation", problem.keys(bind));
        parameters.add_family(
            "Boundary", [&](const std::string &names)
            { return problem.boundaries.emplace_back(PoissonProblem::Boundary{names}).keys(bind); });
        parameters.read(file);
      });
}
