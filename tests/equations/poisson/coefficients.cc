// SPDX-License-Identifier: LGPL-2.1-or-later

#include "helpers.h"

#include <dealnn/driver/mesh_windows.h>
#include <dealnn/driver/solve.h>

#include <Eigen/LU>

namespace dealnn
{
namespace
{
/// Solves with a network, and expects the tolerance to be met.
Summary met_with(const Geometry &geometry, const PoissonProblem &problem, const double tolerance,
                 const std::vector<double> &probe, const std::optional<WindowKind> windows = {},
                 const std::optional<NetworkType> type = {})
{
  Options options;
  options.tolerance = tolerance;
  options.probes = {probe};
  options.network.window_kind = windows;
  options.network.type = type;
  Summary summary =
      solve(PoissonEquation(geometry, problem, tolerance, may_get_mesh_windows(true, options)), options)
          .summary;
  EXPECT_EQ(summary.status, Status::met) << testing::PrintToString(summary.notes);
  return summary;
}

constexpr std::array both_windows{WindowKind::boxes, WindowKind::mesh};

TEST(NonlinearData, AConductivityOfTheTemperatureFollowsKirchhoff)
{
  // With k = 300/u, log u is linear. The formula has no value at u = 0, so no check may go there.
  PoissonProblem problem{.diffusion = "300/u"};
  problem.boundaries = {{"0", BoundaryType::dirichlet, "100"}, {"1", BoundaryType::dirichlet, "900"}};
  for (const WindowKind windows : both_windows)
  {
    const Summary summary = met_with(unit_box(2), problem, 1e-3, {0.5, 0.2}, windows);
    EXPECT_CLOSE(summary.probes[0].value[0], 300., 1e-3);
    EXPECT_CLOSE(summary.boundaries.at("1").numbers.at("reference_flux"), 300 * std::log(9.), 1e-4);
    EXPECT_CLOSE(summary.boundaries.at("0").numbers.at("flux"), -300 * std::log(9.), 1e-4);
    EXPECT_TRUE(summary.bound.empty());
  }
  EXPECT_CLOSE(met_with(unit_box(2), problem, 3e-3, {0.5, 0.2}, {}, NetworkType::dense).probes[0].value[0],
               300., 3e-3);
}

TEST(NonlinearData, ARodRadiatesAsInNafemsT2)
{
  PoissonProblem problem{.diffusion = "55.6"};
  problem.boundaries = {{"0", BoundaryType::dirichlet, "1000"},
                        {"1", BoundaryType::neumann, "-0.98*5.67e-8*(u^4 - 300^4)"}};
  EXPECT_NEAR(
      met_with(generated_mesh("hyper_cube", "0 : 0.1 : true", 1), problem, 1e-4, {0.1}).probes[0].value[0],
      927.0, 0.05);
}

TEST(NonlinearData, RadiationAloneFixesTheLevel)
{
  // All that a narrow heater gives leaves one end for space at 0 K.
  PoissonProblem problem{.diffusion = "20", .source = "if(abs(x - 0.31) < 1e-3, 5e5, 0)"};
  problem.boundaries = {{"1", BoundaryType::neumann, "-5.67e-8*u^4"}};
  EXPECT_CLOSE(met_with(unit_box(1), problem, 1e-2, {1}).probes[0].value[0], std::pow(1000 / 5.67e-8, 0.25),
               1e-4);
}

TEST(NonlinearData, AFlowCarriesHeatIntoALayer)
{
  PoissonProblem problem{.diffusion = "0.01", .source = "1 - ux"};
  problem.boundaries = {{"all", BoundaryType::dirichlet}};
  for (const WindowKind windows : both_windows)
    EXPECT_CLOSE(met_with(unit_box(1), problem, 1e-3, {0.99}, windows).probes[0].value[0],
                 0.99 - std::exp(-1.), 2e-3);
}

TEST(NonlinearData, PeaksAndJumpsInUDoNotFoolTheVerdict)
{
  // Between 0 and 100 on a unit length, the flux is the integral of k. A source s gives flux² = 2∫s + a
  // constant.
  for (const auto &[diffusion, source, least_flux] :
       {std::tuple("1 + 200*exp(-((u - 45)/0.05)^2)", "0", 117.),
        std::tuple("if(u > 40 && u < 40.3, 20, 1)", "0", 105.), std::tuple("if(u < 30, 2, 0.5)", "0", 94.9),
        std::tuple("1", "1e6*exp(-((u - 40.5)/0.03)^2)", 320.)})
    for (const WindowKind windows : both_windows)
    {
      PoissonProblem problem{.diffusion = diffusion, .source = source};
      problem.boundaries = {{"0", BoundaryType::dirichlet}, {"1", BoundaryType::dirichlet, "100"}};
      Options options;
      options.tolerance = 1e-3;
      options.network.window_kind = windows;
      options.training.iterations = 3;
      const Summary summary =
          solve(PoissonEquation(unit_box(1), problem, options.tolerance), options).summary;
      EXPECT_TRUE(summary.status == Status::not_met ||
                  -summary.boundaries.at("0").numbers.at("flux") > least_flux)
          << diffusion << source;
    }
}

TEST(NonlinearData, NaturalConvectionStartsFromTheAmbient)
{
  PoissonProblem problem{.diffusion = "50", .source = "1000"};
  problem.boundaries = {{"0", BoundaryType::dirichlet, "20"},
                        {"1", BoundaryType::convection, "20", "1.32*abs(u - 20)^0.25"}};
  const Summary summary = met_with(unit_box(1), problem, 1e-3, {1});
  const double rise = summary.probes[0].value[0] - 20;
  EXPECT_CLOSE(50 * rise + 1.32 * std::pow(rise, 1.25), 500., 1e-4);
  EXPECT_CLOSE(summary.boundaries.at("0").numbers.at("flux") + summary.boundaries.at("1").numbers.at("flux"),
               -1000., 1e-5);
}

TEST(NonlinearData, AConstantOfTheSameNameKeepsItsMeaning)
{
  PoissonProblem problem{.constants = "u = 3, ux = 1", .source = "u + ux"};
  problem.boundaries = {{"all", BoundaryType::dirichlet}};
  const Summary summary = met_with(unit_box(1), problem, 1e-3, {0.5});
  EXPECT_CLOSE(summary.probes[0].value[0], 0.5, 1e-9);
  EXPECT_EQ(summary.figures[0].evidence, Evidence::bound);
}

TEST(NonlinearData, BratusProblemPastItsFoldIsNotMet)
{
  PoissonProblem problem{.source = "4*exp(u)"};
  problem.boundaries = {{"all", BoundaryType::dirichlet}};
  const Summary summary = solve(PoissonEquation(unit_box(1), problem, 1e-2), {}).summary;
  EXPECT_EQ(summary.status, Status::not_met);
  EXPECT_THAT(summary.notes, testing::Contains(testing::HasSubstr("no solution")));
}

TEST(Coefficients, ANegativeReactionGivesWavesOrAResonance)
{
  PoissonProblem problem{.reaction = "-100"};
  problem.boundaries = {{"all", BoundaryType::dirichlet, "sin(6*x + 8*y)"}};
  for (const WindowKind windows : both_windows)
  {
    const Summary summary = met_with(unit_box(2), problem, 1e-3, {0.3, 0.4}, windows);
    EXPECT_CLOSE(summary.probes[0].value[0], std::sin(5.), 2e-3);
    EXPECT_EQ(summary.figures[0].evidence, Evidence::reference);
  }
  problem = {.reaction = "-pi^2", .source = "1", .boundaries = {{"all", BoundaryType::dirichlet}}};
  const Summary summary = solve(PoissonEquation(unit_box(1), problem, 1e-2), {}).summary;
  EXPECT_EQ(summary.status, Status::not_met);
  EXPECT_THAT(summary.notes, testing::Contains(testing::HasSubstr("resonance")));
}

TEST(Coefficients, RandomTensorsMeetAClosedForm)
{
  // For k = AAᵀ, a function that is harmonic in A⁻¹x needs no source.
  Dice dice(17);
  for (int draw = 0; draw < n_draws(4); ++draw)
  {
    const int d = 2 + draw % 2;
    const Matrix a = Matrix::Identity(d, d) + 0.3 * dice.matrix(d, d), k = a * a.transpose(),
                 inverse = a.inverse();
    const auto along = [&](const int row)
    {
      return std::format("({}*x + {}*y + {}*x{})", inverse(row, 0), inverse(row, 1),
                         d == 3 ? inverse(row, 2) : 0, d);
    };
    PoissonProblem problem{.diffusion = joined(k.reshaped(), "; "),
                           .exact_solution = "exp" + along(0) + "*sin" + along(1)};
    problem.boundaries = {{"1", BoundaryType::robin, "exact", "2"},
                          {"all", BoundaryType::dirichlet, "exact"}};
    const Summary summary =
        met_with(unit_box(d), problem, 3e-3, std::vector(d, 0.5), both_windows.at(draw / 2 % 2));
    EXPECT_LE(summary.reference_errors.at("energy"), 4e-3) << draw;
    EXPECT_GE(summary.bound.at("upper"), summary.exact_errors.at("energy")) << draw;
  }
}

TEST(Coefficients, ADiagonalTensorMayFloatOrDependOnU)
{
  PoissonProblem problem{.diffusion = "50; 2", .source = "52*pi^2*cos(pi*x)*cos(pi*y)"};
  for (const WindowKind windows : both_windows)
  {
    const Summary summary = met_with(unit_box(2), problem, 1e-3, {0, 0}, windows);
    EXPECT_CLOSE(summary.probes[0].value[0], 1., 2e-3);
    EXPECT_CLOSE(summary.probes[0].reference[0], 1., 1e-3);
  }
  problem = {.diffusion = "u; 3 - u",
             .boundaries = {{"0", BoundaryType::dirichlet, "1"}, {"1", BoundaryType::dirichlet, "2"}}};
  EXPECT_CLOSE(met_with(unit_box(2), problem, 1e-3, {0.5, 0.5}).probes[0].value[0], std::sqrt(2.5), 1e-3);
}

TEST(Coefficients, AThinLayerInTheWeakDirectionIsNotMissed)
{
  PoissonProblem problem{.diffusion = "1000; if(abs(y - 0.37) < 5e-4, 1e-3, 1)"};
  problem.boundaries = {{"2", BoundaryType::dirichlet}, {"3", BoundaryType::neumann, "1"}};
  Options options;
  options.training.iterations = 2;
  const Summary summary = solve(PoissonEquation(unit_box(2), problem, options.tolerance), options).summary;
  EXPECT_EQ(summary.status, Status::not_met);
  EXPECT_GT(summary.reference.at("estimated_error"), 0.5);
}

TEST(Coefficients, SidesMayBePeriodic)
{
  Geometry geometry = unit_box(2);
  geometry.periodic = {0};
  PoissonProblem problem{.source = "5*pi^2*cos(2*pi*x - 1)*sin(pi*y)"};
  problem.boundaries = {{"2, 3", BoundaryType::dirichlet}};
  for (const WindowKind windows : both_windows)
    EXPECT_CLOSE(met_with(geometry, problem, 1e-3, {0, 0.5}, windows).probes[0].value[0], std::cos(1.), 2e-3);
  geometry.periodic = {0, 1};
  EXPECT_CLOSE(
      met_with(geometry, {.source = "8*pi^2*sin(2*pi*(x + y) + 1)"}, 1e-3, {0, 0}).probes[0].value[0],
      std::sin(1.), 2e-3);
}

TEST(Coefficients, AScaledMeshGivesTheScaledSolution)
{
  // The torsion of an L, whose corner makes the elements refine.
  const TemporaryFolder folder;
  GeometryOptions mesh;
  mesh.mesh_file = folder.mesh("Rectangle(1) = {0, 0, 0, 2, 2}; Rectangle(2) = {1, 1, 0, 1, 1}; "
                               "BooleanDifference{Surface{1}; Delete;}{Surface{2}; Delete;}",
                               "-2");
  const PoissonProblem problem{.source = "1", .boundaries = {{"all", BoundaryType::dirichlet}}};
  const double unscaled = met_with(make_geometry(mesh), problem, 3e-3, {0.7, 0.7}).probes[0].value[0];
  for (const double scale : {1e-6, 1e3})
  {
    mesh.scale = scale;
    const Summary summary = met_with(make_geometry(mesh), problem, 3e-3, {0.7 * scale, 0.7 * scale});
    EXPECT_CLOSE(summary.probes[0].value[0], unscaled * scale * scale, 1e-4);
    EXPECT_CLOSE(summary.domain.at("measure"), 3 * scale * scale, 1e-12);
  }
  mesh.scale = -1;
  EXPECT_REFUSED(make_geometry(mesh), "Domain/Scale");
}

TEST(Coefficients, BadOnesAreRefusedWithTheirKey)
{
  const auto with = [](PoissonProblem problem, const std::string &value = "0")
  {
    problem.boundaries = {{"all", BoundaryType::dirichlet, value}};
    return PoissonEquation(unit_box(2), problem, 1e-2);
  };
  for (const char *tensor : {"1; 2; 2; 1", "2; 1; 0; 2", "1; x - 0.5", "-1; -1"})
    EXPECT_REFUSED(with({.diffusion = tensor}), "not symmetric and positive definite");
  EXPECT_REFUSED(with({.diffusion = "1; 2; 3"}), "Equation/Diffusion: it needs one formula");
  EXPECT_REFUSED(with({.diffusion = "1 + ux^2"}), "only a Source");
  EXPECT_REFUSED(with({.diffusion = "5 - u"}, "7*x"), "must be positive");
  EXPECT_REFUSED(with({}, "2*u"), "cannot depend on u");
}
} // namespace
} // namespace dealnn
