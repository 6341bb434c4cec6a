// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "helpers.h"

#include <nlohmann/json.hpp>

namespace dealnn
{
inline const std::string square = "subsection Domain\n  set Generator = hyper_cube\n  set Arguments = 0 : 1 "
                                  ": true\nend\nsubsection Equation\n  set Source = 1\nend\n"
                                  "subsection Boundary all\n  set Type = dirichlet\nend\n";

class CommandLine : public testing::Test
{
protected:
  /// `before` is the start of the shell's command, such as a launcher.
  int run(const std::string &program, const std::string &text, const std::string &arguments = "",
          const std::string &before = "") const
  {
    folder.write("case.prm", text);
    return folder.run(std::format("{} '" PROGRAM_FOLDER "/{}' case.prm {}", before,
                                  program == "elasticity" ? program : "dealnn-" + program, arguments));
  }

  int poisson(const std::string &text, const std::string &arguments = "") const
  {
    return run("poisson", text, arguments);
  }

  static std::string example(const std::string &name)
  {
    return read_file(SOURCE_FOLDER "/examples/" + name + ".prm", 10000);
  }

  nlohmann::json result() const { return nlohmann::json::parse(folder.read("output/case/result.json")); }

  TemporaryFolder folder;
};
} // namespace dealnn
