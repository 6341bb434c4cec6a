// SPDX-License-Identifier: LGPL-2.1-or-later

#include "helpers.h"

#include <dealnn/driver/solve.h>

#include <nlohmann/json.hpp>

namespace dealnn
{
namespace
{
Options on_mesh(const double tolerance)
{
  Options options;
  options.tolerance = tolerance;
  options.network.window_kind = WindowKind::mesh;
  return options;
}

/// The solution beside the edge of the notch in `tetrahedral_box`.
PoissonProblem singular_edge()
{
  PoissonProblem problem =
      manufactured("((x - 0.5)^2 + (y - 0.5)^2)^(1/3) * cos(2/3*atan2(x - y, 1 - x - y))");
  problem.source = "0";
  problem.boundaries.push_back({"0", BoundaryType::dirichlet, "0"});
  problem.boundaries.push_back({"5, 6", BoundaryType::neumann, "0"});
  problem.boundaries[0].type = BoundaryType::neumann;
  return problem;
}

void expect_sharp(const Summary &summary)
{
  EXPECT_EQ(summary.status, Status::met) << testing::PrintToString(summary.notes);
  const double error = summary.exact_errors.at("energy");
  EXPECT_LE(summary.bound.at("lower"), error * 1.001);
  EXPECT_GE(summary.bound.at("upper"), error);
  EXPECT_LE(summary.bound.at("upper"), 1.5 * error);
}

TEST(MeshWindows, AreTheDefaultAtASingularEdgeAndBoundItSharply)
{
  Dice dice(1);
  Options options;
  options.tolerance = 2e-2;
  const Summary summary =
      solve(PoissonEquation(tetrahedral_box(4, 0, 0, dice, true), singular_edge(), 2e-2), options).summary;
  EXPECT_EQ(summary.network->windows, "mesh");
  EXPECT_GT(summary.training->iterations, 1);
  expect_sharp(summary);
}

TEST(MeshWindows, MeetDataThatVaryOnEveryKindOfCell)
{
  Dice dice(2);
  for (const Mesh &mesh : {distorted_box(1, 3, 0.2, false, dice), distorted_box(2, 3, 0.2, true, dice),
                           generated_mesh("hyper_shell", "0, 0 : 0.4 : 1 : 6 : false", 2),
                           distorted_box(3, 2, 0.2, false, dice), tetrahedral_box(3, 0.2, 0.08, dice)})
  {
    PoissonProblem problem = manufactured(dice.wave(mesh.dimension(), 3));
    problem.diffusion = "2 + x";
    problem.reaction = "x^2";
    expect_sharp(solve(PoissonEquation(mesh, problem, 1e-3), on_mesh(1e-3)).summary);
  }
}

TEST(MeshWindows, GiveTheSeriesResistanceOfThinLayers)
{
  const TemporaryFolder folder;
  const Mesh mesh = read_mesh(folder.mesh(R"(Box(1) = {0, 0, 0, 1, 1, 0.3}; Box(2) = {0, 0, 0.3, 1, 1, 0.002};
    Box(3) = {0, 0, 0.302, 1, 1, 0.1}; Coherence; Physical Volume("base") = {1}; Physical Volume("glue") = {2};
    Physical Volume("lid") = {3}; Physical Surface("below") = Surface In BoundingBox{-1, -1, -1, 2, 2, 1e-4};
    Physical Surface("above") = Surface In BoundingBox{-1, -1, 0.4, 2, 2, 1}; Mesh.MeshSizeMax = 0.15;)",
                                          "-3"));
  PoissonProblem problem;
  problem.materials = {{"base", "400", "", "1000"}, {"glue", "0.02"}, {"lid", "150"}};
  problem.boundaries = {{"above", BoundaryType::convection, "300", "50"}};
  Options options;
  options.probes = {{0.4, 0.3, 0}};
  const Summary summary = solve(PoissonEquation(mesh, problem, 1e-2), options).summary;
  EXPECT_EQ(summary.status, Status::met);
  EXPECT_EQ(summary.figures[0].evidence, Evidence::bound);
  EXPECT_NEAR(summary.probes[0].value[0], 300 + 300 * (1. / 50 + 0.1 / 150 + 0.002 / 0.02 + 0.15 / 400),
              1e-3);
  EXPECT_CLOSE(summary.boundaries.at("above").numbers.at("balanced_flux"), -300., 1e-10);
}

TEST(MeshWindows, FindTheSolutionWithMeanZero)
{
  Dice dice(3);
  expect_sharp(solve(PoissonEquation(tetrahedral_box(6, 0.1, 0, dice),
                                     manufactured("sin(3*x + y)*exp(z)", BoundaryType::neumann), 1e-3),
                     on_mesh(1e-3))
                   .summary);
}

TEST(MeshWindows, IterationsAcrossARestartEqualThoseOfOneRun)
{
  const TemporaryFolder folder;
  Dice dice(4);
  PoissonProblem problem;
  problem.source = "1";
  problem.boundaries = {{"all", BoundaryType::dirichlet, "20"}};
  for (const Mesh &mesh :
       {tetrahedral_box(4, 0, 0.05, dice, true), generated_mesh("hyper_L", "-1 : 1 : false", 2)})
  {
    const PoissonEquation equation(mesh, problem, 1e-3);
    Options options = on_mesh(1e-3);
    options.network.degree = 2;
    options.training.iterations = 3;
    const nlohmann::json whole = solve(equation, options).save();
    options.training.iterations = 2;
    const Solution first = solve(equation, options);
    options.network.file = folder.write("first.json", first.save().dump());
    options.training.iterations = 1;
    const nlohmann::json second = solve(equation, options).save();
    const auto own = second["parameters"].get<std::vector<double>>(),
               expected = whole["parameters"].get<std::vector<double>>();
    EXPECT_THAT(own, testing::Pointwise(testing::DoubleNear(1e-12), expected));
    options.training.iterations = 0;
    EXPECT_CLOSE(*solve(equation, options).summary.energy, *first.summary.energy, 1e-12);
    EXPECT_REFUSED(solve(PoissonEquation(tetrahedral_box(2, 0, 0, dice), problem, 1e-3), options), "another");
  }
}

TEST(MeshWindows, AreNotMetForOtherBoundaryValuesThanTheyWereTrainedFor)
{
  const TemporaryFolder folder;
  Dice dice(5);
  const Mesh mesh = tetrahedral_box(2, 0.1, 0, dice);
  PoissonProblem problem;
  problem.boundaries = {{"1", BoundaryType::dirichlet, "0"}, {"2", BoundaryType::dirichlet, "1"}};
  Options options = on_mesh(1e-2);
  options.network.file =
      folder.write("network.json", solve(PoissonEquation(mesh, problem, 1e-2), options).save().dump());
  problem.boundaries[1].value = "1.05";
  options.training.iterations = 0;
  const Summary summary = solve(PoissonEquation(mesh, problem, 1e-2), options).summary;
  EXPECT_EQ(summary.status, Status::not_met);
  EXPECT_THAT(summary.bound.at("upper"), testing::AllOf(testing::Ge(0.05 / 1.05), testing::Le(0.06)));
  options.training.iterations.reset();
  EXPECT_CLOSE(*solve(PoissonEquation(mesh, problem, 1e-2), options).summary.integral, 0.525, 1e-10);
}

TEST(MeshWindows, RefuseADamagedFileAndKeysOfBoxes)
{
  const TemporaryFolder folder;
  Dice dice(6);
  const PoissonEquation equation(tetrahedral_box(2, 0, 0, dice, true), singular_edge(), 5e-2);
  const nlohmann::json saved = solve(equation, on_mesh(5e-2)).save();
  for (const auto &[entry, value] : std::map<std::string, nlohmann::json>{{"/nodes/0", 7},
                                                                          {"/nodes/1", 1 << 30},
                                                                          {"/refinement/0", 1 << 30},
                                                                          {"/refinement/2", 1},
                                                                          {"/degree", 2},
                                                                          {"/cells/0/0", 0.3}})
  {
    nlohmann::json damaged = saved;
    damaged.at(nlohmann::json::json_pointer(entry)) = value;
    Options options;
    options.network.file = folder.write("network.json", damaged.dump());
    EXPECT_REFUSED(solve(equation, options), "network.json") << entry;
  }
  Options options = on_mesh(1e-2);
  options.training.optimizer = OptimizerType::adam;
  EXPECT_REFUSED(solve(equation, options), "Training/Optimizer");
}

TEST(Tetrahedra, TakeBoxesAndNets)
{
  Dice dice(7);
  const PoissonEquation equation(tetrahedral_box(3, 0.2, 0.08, dice), manufactured("sin(x + 2*y)*exp(z)"),
                                 1e-2);
  for (const NetworkType type : {NetworkType::windowed, NetworkType::residual})
  {
    Options options;
    options.network.type = type;
    if (type == NetworkType::windowed)
      options.network.window_kind = WindowKind::boxes;
    expect_sharp(solve(equation, options).summary);
  }
}
} // namespace
} // namespace dealnn
