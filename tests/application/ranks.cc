// SPDX-License-Identifier: LGPL-2.1-or-later

#include "command_line.h"

namespace dealnn
{
namespace
{
class TwoRanks : public CommandLine
{
protected:
  /// The entries are JSON pointers, each with its relative tolerance.
  void expect_agreement(const std::string &program, const std::string &text, const std::string &arguments,
                        const std::map<std::string, double> &entries) const
  {
    const int status = run(program, text, arguments);
    const nlohmann::json serial = result();
    ASSERT_EQ(run(program, text, arguments, LAUNCHER " 2"), status) << folder.read("log");
    EXPECT_EQ(result()["ranks"], 2);
    for (const auto &[entry, tolerance] : entries)
      EXPECT_CLOSE(result().at(nlohmann::json::json_pointer(entry)).get<double>(),
                   serial.at(nlohmann::json::json_pointer(entry)).get<double>(), tolerance)
          << entry;
  }

  void expect_one_message(const std::string &message) const
  {
    const std::string log = folder.read("log");
    EXPECT_THAT(log, testing::HasSubstr(message));
    EXPECT_EQ(log.find("dealnn-poisson: "), log.rfind("dealnn-poisson: ")) << log;
  }
};

TEST_F(TwoRanks, AgreeWithOneOnWindowsTheReferenceAndTheBound)
{
  expect_agreement("poisson", example("poisson/l-shape"), "--set Tolerance=3e-3",
                   {{"/energy", 1e-9}, {"/reference/energy", 1e-6}, {"/bound/upper", 0.05}});
  EXPECT_THAT(folder.read("output/case/solution.pvtu"), testing::HasSubstr("solution.1.vtu"));
  EXPECT_THAT(folder.read("output/case/solution.1.vtu"), testing::HasSubstr("\"network\""));
  EXPECT_FALSE(std::filesystem::exists(folder.path / "output/case/solution.vtu"));
  expect_agreement("poisson", square,
                   "--set Domain/Dimension=3 --set Tolerance=5e-2 --set Domain/Refinements=3",
                   {{"/energy", 1e-9}, {"/reference/energy", 1e-5}, {"/bound/upper", 0.1}});
}

TEST_F(TwoRanks, AgreeWithOneOnASystemOfTheUser)
{
  expect_agreement("elasticity", example("elasticity/kirsch"), "",
                   {{"/energy", 1e-9}, {"/probes/0/value/0", 1e-7}});
  ASSERT_EQ(folder.run("gmsh -3 '" SOURCE_FOLDER "/examples/elasticity/bracket.geo' -o bracket.msh"), 0);
  expect_agreement("elasticity", example("elasticity/bracket"), "--set Tolerance=0.5",
                   {{"/energy", 1e-5}, {"/reference/energy", 1e-5}});
}

TEST_F(TwoRanks, AgreeWithOneOnWindowsThatFollowTheMesh)
{
  folder.mesh("Box(1) = {0, 0, 0, 1, 1, 0.5}; Cylinder(2) = {0.5, 0.5, 0.5, 0, 0, 0.5, 0.3}; Coherence; "
              "Mesh.MeshSizeMax = 0.2;",
              "-3 -order 2");
  const std::string part = "subsection Domain\nset Mesh file = mesh.msh\nend\nsubsection Equation\nset "
                           "Source = 1\nset Reaction = 1\nend\n"
                           "subsection Boundary all\nset Type = robin\nset Coefficient = 3\nend\n";
  const std::map<std::string, double> entries{
      {"/energy", 1e-6}, {"/reference/energy", 1e-6}, {"/bound/upper", 0.02}};
  expect_agreement("poisson", part, "", entries);
  expect_agreement("poisson", square,
                   "--set Domain/Generator=hyper_L --set 'Domain/Arguments=-1 : 1 : false' --set "
                   "Domain/Dimension=3 --set Tolerance=0.04",
                   {{"/energy", 1e-3}, {"/bound/upper", 0.2}});
  EXPECT_EQ(result()["network"]["windows"], "mesh");
  const double energy = result()["energy"];
  folder.write("saved.json", folder.read("output/case/network.json"));
  EXPECT_EQ(poisson(square, "--set Domain/Generator=hyper_L --set 'Domain/Arguments=-1 : 1 : false' --set "
                            "Domain/Dimension=3 --set Tolerance=0.04 --set Network/File=saved.json"),
            0);
  EXPECT_CLOSE(result()["energy"].get<double>(), energy, 1e-12);
}

TEST_F(TwoRanks, AgreeWithOneForEachOptimizer)
{
  for (const std::string optimizer :
       {"gauss-newton", "gauss-newton --set Training/Samples=100", "lbfgs", "adam"})
    expect_agreement("poisson", square,
                     "--set Network/Type=dense --set Training/Iterations=5 --set Training/Optimizer=" +
                         optimizer,
                     {{"/training/loss", 1e-6}});
}

TEST_F(TwoRanks, AgreeWithOneInTheOtherPrograms)
{
  expect_agreement("navier-stokes", example("flow/cavity-100"), "--set Tolerance=2e-2",
                   {{"/energy", 1e-6}, {"/reference/energy", 1e-3}});
  expect_agreement("approximate", "subsection Function\nset Expression = sin(3*x)\nend", "",
                   {{"/error", 1e-8}, {"/orders/0/reference_error", 1e-8}});
  expect_agreement("generalization", example("generalization/shallow"),
                   "--set Study/Repetitions=3 --set Study/Penalties= --set 'Study/Sample sizes=16, 32, 64'",
                   {{"/gap/slope", 1e-9}, {"/trained/gap/0", 1e-6}});
}

TEST_F(TwoRanks, EndTogetherWithOneMessage)
{
  EXPECT_EQ(run("poisson", square, "--set Equation/Source=exact", LAUNCHER " 2"), 1);
  expect_one_message("needs an 'Exact solution'");
  // Only the first rank writes.
  EXPECT_EQ(run("poisson", square, "--output case.prm/below", LAUNCHER " 2"), 1);
  expect_one_message("cannot write");
  // Only the second rank fails, while the first waits for it.
  EXPECT_EQ(run("poisson", square, ": -np 1 '" PROGRAM_FOLDER "/dealnn-poisson' missing.prm", LAUNCHER " 1"),
            1);
  expect_one_message("missing.prm");
}
} // namespace
} // namespace dealnn
