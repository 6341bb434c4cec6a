// SPDX-License-Identifier: LGPL-2.1-or-later

#include "command_line.h"

namespace dealnn
{
namespace
{
TEST_F(CommandLine, NetworksOfTheFirstReleaseOpenAndGoOn)
{
  const nlohmann::json energies =
      nlohmann::json::parse(read_file(SOURCE_FOLDER "/tests/stored/energies.txt", 1000));
  for (const auto &[name, energy] : energies.items())
  {
    const std::string file = "--set 'Network/File=" SOURCE_FOLDER "/tests/stored/" + name + "'";
    EXPECT_NE(poisson(square, file + " --set Training/Iterations=0"), 1) << folder.read("log");
    EXPECT_CLOSE(result()["energy"].get<double>(), energy.get<double>(), 1e-8) << name;
    EXPECT_EQ(poisson(square, file), 0) << folder.read("log");
  }
}

TEST_F(CommandLine, AStoredFlowKeepsItsPressureOfLowerDegreeAndGoesOn)
{
  const std::string cavity =
                        "subsection Domain\n set Generator = hyper_cube\n set Arguments = 0 : 1 : true\nend\n"
                        "subsection Equation\n set Viscosity = 0.1\nend\n"
                        "subsection Boundary 3\n set Type = velocity\n set Value = 16*x^2*(1 - x)^2; 0\nend\n"
                        "subsection Boundary all\n set Type = velocity\nend\n",
                    file = "--set 'Network/File=" SOURCE_FOLDER "/tests/stored/cavity.json'";
  EXPECT_EQ(run("navier-stokes", cavity, file + " --set Tolerance=0.1 --set Training/Iterations=0"), 0)
      << folder.read("log");
  EXPECT_CLOSE(result()["energy"].get<double>(), 0.01868376078100769, 1e-6);
  EXPECT_EQ(run("navier-stokes", cavity, file + " --set Tolerance=0.03"), 0) << folder.read("log");
}
} // namespace
} // namespace dealnn
