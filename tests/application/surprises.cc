// SPDX-License-Identifier: LGPL-2.1-or-later

#include "command_line.h"

#include <dealnn/algebra/abort.h>
#include <dealnn/algebra/parallel.h>

#include <sys/resource.h>

namespace dealnn
{
namespace
{
using testing::HasSubstr;

TEST_F(CommandLine, GivesTheBalancedFluxAndLeavesOutAnInfiniteOne)
{
  EXPECT_EQ(poisson(square), 0);
  EXPECT_CLOSE(result()["boundaries"]["all"]["flux"].get<double>(), -1., 1e-9);
  EXPECT_CLOSE(result()["boundaries"]["all"]["network_flux"].get<double>(), -1., 0.05);
  EXPECT_EQ(
      poisson(
          square,
          "--set 'Boundary 3/Type=dirichlet' --set 'Boundary 3/Value=1' --set 'Boundary 2/Type=dirichlet'"),
      0);
  EXPECT_FALSE(result()["boundaries"]["3"].contains("flux"));
  EXPECT_TRUE(result()["boundaries"]["2"].contains("flux"));
  EXPECT_THAT(folder.read("log"), HasSubstr("flux through '3' is left out"));
  run("navier-stokes", example("flow/cavity-100"), "--set Tolerance=0.1");
  for (const auto &boundary : result().at("boundaries").get<nlohmann::json::object_t>())
    EXPECT_FALSE(boundary.second.contains("force")) << boundary.first;
}

TEST_F(CommandLine, SaysThatItShowsOnlySomeProbes)
{
  poisson(square, "--set 'Output/Probes=" + joined(std::vector<std::string>(11, "0.5, 0.5"), ";") + "'");
  EXPECT_THAT(folder.read("log"), HasSubstr("3 more probes"));
}

TEST_F(CommandLine, RefusesAnExactSolutionThatTheBoundRefutes)
{
  EXPECT_EQ(
      poisson(
          square,
          "--set 'Equation/Diffusion=if((x - 0.3)^2 + (y - 0.6)^2 < 0.01, 0.001, 1)' --set Equation/Source=0 "
          "--set 'Equation/Exact solution=x' --set 'Boundary all/Value=x' --set Training/Iterations=1"),
      1);
  EXPECT_THAT(folder.read("log"), HasSubstr("Exact solution: it is not the solution"));
}

TEST_F(CommandLine, RefusesAMaterialThatWasForgotten)
{
  folder.mesh(R"(Rectangle(1) = {0, 0, 0, 1, 1}; Rectangle(2) = {1, 0, 0, 1, 1}; Coherence;
    Physical Surface("copper") = {1}; Physical Surface("glass") = {2};)",
              "-2");
  const std::string text = "subsection Domain\nset Mesh file = mesh.msh\nend\nsubsection Material "
                           "copper\nset Diffusion = 400\nend\n"
                           "subsection Boundary all\nset Type = dirichlet\nset Value = y\nend\n";
  EXPECT_EQ(poisson(text), 1);
  EXPECT_THAT(folder.read("log"), testing::AllOf(HasSubstr("case.prm:5"), HasSubstr("'glass' has none")));
  EXPECT_EQ(poisson(text, "--set Equation/Diffusion=1"), 0);
}

TEST_F(CommandLine, MergesConstantsByName)
{
  EXPECT_EQ(poisson("set Constants = a = 1, b = 2*a, c = 7\n" + square,
                    "--set Equation/Source=b+c --set 'Constants=d = 3, a = d + 1'"),
            0)
      << folder.read("log");
  EXPECT_CLOSE(result()["boundaries"]["all"]["flux"].get<double>(), -15., 1e-9);
}

TEST_F(CommandLine, KeepsAnEarlierCheckpointAndRemovesStalePictures)
{
  std::filesystem::create_directories(folder.path / "output/case");
  for (const std::string name :
       {"checkpoint.json", "solution.3.vtu", "solution-04.vtu", "solution.pvd", "solution-old.vtu"})
    folder.write("output/case/" + name, "earlier");
  EXPECT_EQ(
      poisson(
          square,
          "--set Network/Type=dense --set Training/Optimizer=adam --set Tolerance=1e-7 --set 'Time limit=3' "
          "--set 'Equation/Exact solution=x*y' --set Equation/Source=0 --set 'Boundary all/Value=exact'"),
      2);
  EXPECT_EQ(folder.read("output/case/checkpoint-1.json"), "earlier");
  EXPECT_EQ(folder.read("output/case/solution-old.vtu"), "earlier");
  for (const std::string name : {"checkpoint.json", "solution.3.vtu", "solution-04.vtu", "solution.pvd"})
    EXPECT_FALSE(std::filesystem::exists(folder.path / "output/case" / name)) << name;
}

TEST_F(CommandLine, SaysWhetherTheBoundIsGuaranteed)
{
  poisson(square);
  EXPECT_EQ(result()["bound"]["guaranteed"], true);
  poisson(square, "--set Domain/Generator=unit_ball --set Domain/Arguments= --set Domain/Dimension=4");
  EXPECT_EQ(result()["bound"]["guaranteed"], false);
  EXPECT_THAT(folder.read("log"), HasSubstr("not guaranteed"));
}

TEST_F(CommandLine, AStudyWritesWhatItFinishedByTheTimeLimit)
{
  EXPECT_EQ(run("generalization", example("generalization/shallow"),
                "--set 'Time limit=2' --set Study/Repetitions=10000"),
            0);
  EXPECT_THAT(result()["notes"].dump(), HasSubstr("time limit"));
  EXPECT_FALSE(result().contains("penalty"));
}

TEST_F(CommandLine, StartsMpiOnlyWhenASolverNeedsIt)
{
  // With this setting Open MPI cannot start.
  EXPECT_EQ(run("poisson", square, "", "OMPI_MCA_pml=missing"), 0);
}

TEST(Abortable, EndsALoopThatIsUnderWay)
{
  const Abortable abortable([] { return true; });
  const auto work_forever = []
  {
    for (;;)
      for_each_index(100, [](Index) {});
  };
  EXPECT_THROW(work_forever(), Aborted);
}

TEST(MeshFile, LeavesTheProcessAsItWas)
{
  const TemporaryFolder folder;
  const std::string file = folder.mesh("Disk(1) = {0, 0, 0, 1};", "-2");
  const auto state = []
  {
    rlimit stack{};
    getrlimit(RLIMIT_STACK, &stack);
    return std::format("{} {} {} {}", std::setlocale(LC_ALL, nullptr), getenv("PATH"),
                       getenv("PYTHONPATH") != nullptr, stack.rlim_cur);
  };
  const std::string before = state();
  read_mesh(file);
  EXPECT_EQ(state(), before);
}
} // namespace
} // namespace dealnn
