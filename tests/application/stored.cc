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
} // namespace
} // namespace dealnn
