// SPDX-License-Identifier: LGPL-2.1-or-later

#include "helpers.h"

#include <dealnn/driver/solve.h>
#include <dealnn/equations/flow/equation.h>
#include <dealnn/field/formula_field.h>

#include <nlohmann/json.hpp>

namespace dealnn
{
namespace
{
/// Convection is no gradient here, so the velocity is wrong without it, or with the wrong sign.
FlowProblem kovasznay()
{
  FlowProblem problem;
  problem.constants = "m = 10 - sqrt(100 + 4*pi^2)";
  problem.viscosity = 0.05;
  problem.density = 3;
  problem.exact_solution = "1 - exp(m*x)*cos(2*pi*y); m/(2*pi)*exp(m*x)*sin(2*pi*y); -3*exp(2*m*x)/2";
  problem.boundaries = {{"1", FlowBoundaryType::outflow, "exact"},
                        {"all", FlowBoundaryType::velocity, "exact"}};
  return problem;
}

FlowProblem moving_vortex(const double end_time)
{
  FlowProblem problem;
  problem.constants = "k = 2*pi";
  problem.viscosity = 0.01;
  problem.end_time = end_time;
  problem.initial_velocity = "exact";
  problem.exact_solution =
      "1 + sin(k*(x - t))*cos(k*y)*exp(-0.02*k^2*t)/4; -cos(k*(x - t))*sin(k*y)*exp(-0.02*k^2*t)/4; "
      "(cos(2*k*(x - t)) + cos(2*k*y))*exp(-0.04*k^2*t)/64";
  return problem;
}

Geometry periodic_box(std::set<int> axes)
{
  Geometry geometry = unit_box(2);
  geometry.periodic = std::move(axes);
  return geometry;
}

Summary run(const Geometry &geometry, const FlowProblem &problem, const double tolerance,
            Options options = {})
{
  options.tolerance = tolerance;
  return solve(FlowEquation(geometry, problem, tolerance), options).summary;
}

void expect_met(const Summary &summary)
{
  EXPECT_EQ(summary.status, Status::met) << testing::PrintToString(summary.notes);
  EXPECT_LE(summary.reference_errors.at("l2"), summary.tolerance);
}

/// Of Taylor-Hood elements on 2ⁿ x 2ⁿ cells, in L² at the end time.
double element_error(const FlowEquation &equation, const int n, const int degree, const int n_steps)
{
  ElementMesh mesh(equation.domain, equation.domain.mesh()->topology);
  for (int level = 0; level < n; ++level)
    mesh = mesh.refined(std::vector<bool>(mesh.size(), true));
  const auto field = Elements(equation).solve(mesh, degree, n_steps, 4e-8, nullptr).last();
  const Expression gap = Variable{Variable::jet, 0} - equation.frozen(equation.exact, equation.end_time)[0];
  return std::sqrt(
      integrate_field({{Place(), {gap * gap}}}, equation.domain.survey(90), field.get()).values[0]);
}

TEST(TaylorHood, ConvergesAtItsOrderInSpace)
{
  const FlowEquation equation(unit_box(2), kovasznay(), 1e-6);
  for (const int degree : {2, 3})
    EXPECT_NEAR(std::log2(element_error(equation, 3, degree, 0) / element_error(equation, 4, degree, 0)),
                degree + 1, 0.6);
}

TEST(TaylorHood, ConvergesAtThirdOrderInTime)
{
  const FlowEquation equation(periodic_box({0, 1}), moving_vortex(0.5), 1e-6);
  EXPECT_NEAR(std::log2(element_error(equation, 2, 6, 16) / element_error(equation, 2, 6, 32)), 3, 0.4);
}

TEST(Flow, EachFormAndSpaceAgreesWithTaylorHood)
{
  for (const auto &[type, form] :
       {std::pair(NetworkType::windowed, Form::galerkin), std::pair(NetworkType::windowed, Form::pinn),
        std::pair(NetworkType::shallow, Form::pinn), std::pair(NetworkType::dense, Form::pinn),
        std::pair(NetworkType::residual, Form::pinn)})
  {
    Options options;
    options.network.type = type;
    options.training.form = form;
    expect_met(run(unit_box(2), kovasznay(), type == NetworkType::windowed ? 1e-5 : 3e-3, options));
  }
}

TEST(Flow, CarriesAVortexThroughSlabsOfTimeWithinItsBound)
{
  const FlowEquation equation(periodic_box({0, 1}), moving_vortex(0.5), 1e-3);
  Options options;
  options.tolerance = 1e-3;
  const Summary summary = solve(equation, options).summary;
  expect_met(summary);
  EXPECT_THAT(summary.bound.at("upper"), testing::AllOf(testing::Ge(summary.exact_errors.at("l2")),
                                                        testing::Le(100 * summary.exact_errors.at("l2"))));

  FlowProblem decay;
  decay.end_time = 0.8;
  decay.initial_velocity = "sin(pi*y); 0";
  decay.boundaries = {{"2, 3", FlowBoundaryType::velocity}};
  options.probes = {{0.3, 0.5, 0.5}};
  const FlowEquation channel(periodic_box({0}), decay, 1e-2);
  options.tolerance = 1e-2;
  const Solution slabs = solve(channel, options);
  expect_met(slabs.summary);
  EXPECT_EQ(slabs.save()["pieces"].size(), 2);
  EXPECT_CLOSE(slabs.summary.probes[0].value[0], std::exp(-M_PI * M_PI / 2), 2e-2);
  const TemporaryFolder folder;
  options.network.file = folder.write("network.json", slabs.save().dump());
  options.training.iterations = 0;
  EXPECT_EQ(solve(channel, options).summary.probes[0].value, slabs.summary.probes[0].value);

  // A checkpoint may replace the very file that the later slabs are still to come from.
  options.training.iterations = 1;
  options.tolerance = 1e-9;
  options.use_reference = false;
  options.on_checkpoint = [&](const auto & /*save*/) { folder.write("network.json", "replaced"); };
  EXPECT_CLOSE(solve(channel, options).summary.probes[0].value[0], std::exp(-M_PI * M_PI / 2), 2e-2);
  EXPECT_EQ(folder.read("network.json"), "replaced");
}

TEST(Flow, ASlipWallCarriesNoShear)
{
  // A film that gravity drives down a wall, which carries all its weight.
  FlowProblem film;
  film.viscosity = 0.5;
  film.density = 2;
  film.source = "3; 0";
  film.boundaries = {{"2", FlowBoundaryType::velocity}, {"3", FlowBoundaryType::slip}};
  Options options;
  options.probes = {{0.3, 1}};
  const Summary summary = run(periodic_box({0}), film, 1e-6, options);
  expect_met(summary);
  EXPECT_CLOSE(summary.probes[0].value[0], 3., 1e-6);
  EXPECT_CLOSE(summary.boundaries.at("2").force[0], 6., 1e-6);
  EXPECT_CLOSE(summary.boundaries.at("2").reference_force[0], 6., 1e-6);

  // On a curved wall, no shear means that the fluid turns as a rigid body.
  FlowProblem ring;
  ring.boundaries = {{"0", FlowBoundaryType::velocity, "-y; x"}, {"1", FlowBoundaryType::slip}};
  options.probes = {{0.9, 0}};
  EXPECT_CLOSE(run(generated_mesh("hyper_shell", "0, 0 : 0.5 : 1 : 8 : true", 2), ring, 1e-3, options)
                   .probes[0]
                   .value[1],
               0.9, 1e-3);
}

TEST(Flow, MatchesThePublishedCavity)
{
  FlowProblem problem;
  problem.viscosity = 0.01;
  problem.boundaries = {{"3", FlowBoundaryType::velocity, "1; 0"}, {"all", FlowBoundaryType::velocity}};
  Options options;
  options.probes = {{0.5, 0.4581}};
  const Summary summary = run(unit_box(2), problem, 2e-2, options);
  expect_met(summary);
  EXPECT_EQ(summary.figures[0].name, "l2");
  EXPECT_CLOSE(summary.probes[0].value[0], -0.2140424, 2e-2);
  EXPECT_CLOSE(summary.probes[0].reference[0], -0.2140424, 2e-3);

  problem.viscosity = 1e-7;
  options.network.windows = options.network.degree = 4;
  options.use_reference = false;
  EXPECT_THAT(run(unit_box(2), problem, 2e-2, options).notes,
              testing::Contains(testing::HasSubstr("reached the viscosity")));
}

TEST(Flow, SolvesInThreeDimensions)
{
  FlowProblem problem;
  problem.exact_solution = "sin(y); cos(z); sin(x); x*y";
  problem.source = "exact";
  problem.boundaries = {{"all", FlowBoundaryType::velocity, "exact"}};
  expect_met(run(unit_box(3), problem, 1e-2));
}

TEST(Flow, ConstructedResidualsLieBelowTheorem2)
{
  Options options;
  options.network.type = NetworkType::constructed;
  options.construction.cell_size = 0.5;
  options.construction.smoothness = 3;
  options.use_reference = false;
  const Summary summary = run(periodic_box({0, 1}), moving_vortex(0.5), 1e-2, options);
  for (const char *name : {"momentum", "divergence", "initial"})
    EXPECT_THAT(summary.residuals.at(name),
                testing::AllOf(testing::Gt(0), testing::Lt(summary.theorem2.at(name))));
}

TEST(Flow, RefusesBadInput)
{
  FlowProblem problem;
  problem.boundaries = {{"0", FlowBoundaryType::velocity, "y*(1 - y); 0"}};
  EXPECT_REFUSED(FlowEquation(unit_box(2), problem, 1e-2), "no condition");
  problem.boundaries.push_back({"all", FlowBoundaryType::velocity});
  EXPECT_REFUSED(FlowEquation(unit_box(2), problem, 1e-2), "do not balance");
  EXPECT_REFUSED(FlowEquation(unit_box(3), problem, 1e-2), "3 components");
  problem.viscosity = 0;
  EXPECT_REFUSED(FlowEquation(unit_box(2), problem, 1e-2), "must be positive");
  Geometry corner = generated_mesh("hyper_L", "-1 : 1 : false", 2);
  corner.periodic = {0};
  EXPECT_REFUSED(FlowEquation(corner, {}, 1e-2), "do not match");
  problem = kovasznay();
  problem.viscosity = 0.04;
  EXPECT_REFUSED(FlowEquation(unit_box(2), problem, 1e-2), "momentum");
}

TEST(Judge, IntegratesEachSlabOnItsOwnPartition)
{
  FlowProblem problem = moving_vortex(1);
  const FlowEquation equation(periodic_box({0, 1}), problem, 1e-2);
  // The first slab has a narrow error, and the second the larger partition.
  Expressions wrong = equation.exact;
  wrong[0] = wrong[0] + parse_formula("if(t < 0.5 && abs(x - 0.3) < 1e-4, 100, 0)", {{}, 2, false, true});
  const FormulaField field(wrong, 3, true);
  Partition first(equation.domain.box(), 12), second = first;
  first.split(first.split(0, 0, 0.3 - 1e-4)[1], 0, 0.3 + 1e-4);
  for (int leaf = 0; leaf < 4; ++leaf)
    second.split(leaf, 1, second[leaf].box.centre()[1]);
  Candidate joined{field, first};
  joined.append({.field = field, .partitions = first, .times = equation.rule_on({{0, 0.5, 6}}, 1)}, 0.5);
  joined.append({.field = field, .partitions = second, .times = equation.rule_on({{0.5, 1, 6}}, 1)}, 1);
  JudgeOptions options;
  options.use_reference = options.use_bound = false;
  // The error's norm is 1, and the velocity's within a hundredth of that.
  EXPECT_NEAR(Judge(equation, options).assess(joined).exact_errors.at("l2"), 1, 0.02);
}
} // namespace
} // namespace dealnn
