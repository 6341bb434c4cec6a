// SPDX-License-Identifier: LGPL-2.1-or-later

#include "command_line.h"

#include <boost/algorithm/string/replace.hpp>

namespace dealnn
{
namespace
{
TEST_F(CommandLine, WritesEveryFileAndTellsTheVerdictByItsStatus)
{
  EXPECT_EQ(poisson(square), 0) << folder.read("log");
  EXPECT_EQ(result()["evidence"], "bound");
  EXPECT_THAT(
      folder.read("output/case/solution.vtu"),
      testing::AllOf(testing::HasSubstr("\"difference\""), testing::HasSubstr("\"error_indicator\"")));
  EXPECT_THAT(folder.read("output/case/history.csv"), testing::StartsWith("iteration,"));
  EXPECT_EQ(poisson(square, "--set Network/File=output/case/network.json --set Training/Iterations=0"), 0)
      << folder.read("log");
  EXPECT_EQ(poisson(square, "--set Network/Windows=1 --set Network/Degree=2"), 2);
  EXPECT_THAT(result()["failed"], testing::Contains("energy"));
  EXPECT_THAT(folder.read("log"), testing::HasSubstr("cannot grow"));
}

TEST_F(CommandLine, ReadsFilesAsPeopleSaveThem)
{
  EXPECT_EQ(poisson(square, "--threads 1"), 0);
  const double energy = result()["energy"];
  std::string typed = "\xEF\xBB\xBF\n" + boost::replace_all_copy(square, "\n", " \r\n\r\n");
  std::transform(typed.begin(), typed.end(), typed.begin(),
                 [](const unsigned char c) { return std::toupper(c); });
  EXPECT_EQ(poisson(typed, "--threads 2"), 0) << folder.read("log");
  EXPECT_EQ(result()["energy"], energy);
}

TEST_F(CommandLine, BadInputNamesTheLineAndLeavesEarlierResults)
{
  ASSERT_EQ(poisson(square), 0);
  const nlohmann::json before = result();
  const std::map<std::string, std::string> messages{
      {"set Sorce = 1", "case.prm:6: unknown key 'Sorce'; did you mean 'Source'?"},
      {"set Source = 0,5", "case.prm:6: Equation/Source"},
      {"set Source = log(x - 0.5)", "case.prm:6: Equation/Source"},
      {"set Diffusion = x - 0.5", "must be positive"},
      {"set Source = exact", "needs an 'Exact solution'"},
      {"set Source = 1\nset source = 2", "already set at case.prm:6"},
      {"end\nsubsection Boundary lid\nset Type = neumann", "the names are 0, 1, 2, 3"},
      {"end\nsubsection Boundary 0\nset Type = dirichlet\nset Coefficient = 1",
       "case.prm:9: Boundary 0/Coefficient"},
      {"end\nsubsection Output\nset Probes = 2, 0", "outside"}};
  for (const auto &[line, message] : messages)
  {
    EXPECT_EQ(poisson(boost::replace_all_copy(square, "set Source = 1", line)), 1) << line;
    EXPECT_THAT(folder.read("log"), testing::HasSubstr(message));
  }
  EXPECT_EQ(poisson(square, "--set 'Boundary all/Type=neumann'"), 1);
  EXPECT_THAT(folder.read("log"), testing::HasSubstr("do not balance"));
  EXPECT_EQ(poisson(square, "--output case.prm/below"), 1);
  EXPECT_EQ(result(), before);
}

TEST_F(CommandLine, CtrlCEndsTrainingAndStillWrites)
{
  folder.write("case.prm", square);
  // The signal is sent once the program has said what it understood.
  const std::string command =
      "'" PROGRAM_FOLDER "/dealnn-poisson' case.prm --set Tolerance=1e-7 --set "
      "Network/Type=dense --set Training/Optimizer=adam >said & "
      "until grep -qs Domain said || ! kill -0 $!; do sleep 0.1; done; kill -INT $!; wait $!";
  EXPECT_EQ(folder.run(command), 2);
  EXPECT_THAT(result()["notes"].dump(), testing::HasSubstr("interrupted"));
}

TEST_F(CommandLine, AKillDuringAWriteLeavesTheCheckpointAndEarlierResults)
{
  ASSERT_EQ(poisson(square), 0);
  const nlohmann::json before = result();
  const std::string slow =
      "'" PROGRAM_FOLDER "/dealnn-poisson' case.prm --set Tolerance=1e-7 --set Reference/Enabled=false --set "
      "Bound/Enabled=false --set Network/Type=dense --set Training/Optimizer=adam";
  folder.run(slow + " & until [ -e output/case/checkpoint.json ] || ! kill -0 $!; do sleep 0.1; done; kill "
                    "-KILL $!; wait $!");
  const std::string checkpoint = folder.read("output/case/checkpoint.json"),
                    resumed = slow + " --set Network/File=output/case/checkpoint.json";
  // The limit on a file's size kills the program in the middle of its next checkpoint.
  EXPECT_NE(folder.run("ulimit -c 0; ulimit -f 8; " + resumed), 0);
  EXPECT_EQ(folder.read("output/case/checkpoint.json"), checkpoint);
  EXPECT_EQ(result(), before);
  EXPECT_EQ(folder.run(resumed + " --set Training/Iterations=5"), 2);
  EXPECT_EQ(result()["training"]["iterations"],
            nlohmann::json::parse(checkpoint)["training"][0]["iteration"].get<int>() + 5);
}

TEST_F(CommandLine, TheParameterReferenceIsCurrent)
{
  for (const auto &entry : std::filesystem::directory_iterator(SOURCE_FOLDER "/docs/parameters"))
  {
    const std::filesystem::path &file = entry.path();
    EXPECT_EQ(folder.run(std::format("'{}/{}' --print-parameters", PROGRAM_FOLDER, file.stem().string())), 0);
    EXPECT_EQ(folder.read("log"), read_file(file, 1000000)) << "regenerate " << file;
  }
}
} // namespace
} // namespace dealnn
