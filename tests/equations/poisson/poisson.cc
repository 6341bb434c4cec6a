// SPDX-License-Identifier: LGPL-2.1-or-later

#include "helpers.h"

#include <dealnn/driver/solve.h>

#include <nlohmann/json.hpp>

namespace dealnn
{
namespace
{
Options with_tolerance(const double tolerance)
{
  Options options;
  options.tolerance = tolerance;
  return options;
}

Summary run(const Geometry &geometry, const PoissonProblem &problem, const Options &options)
{
  return solve(PoissonEquation(geometry, problem, options.tolerance), options).summary;
}

/// Also holds the bound and the reference against the exact solution.
void expect_met(const Summary &summary)
{
  EXPECT_EQ(summary.status, Status::met) << testing::PrintToString(summary.notes);
  EXPECT_LE(summary.reference_errors.at("l2"), summary.tolerance);
  EXPECT_LE(summary.bound.at("lower"), summary.bound.at("upper"));
  if (summary.exact_errors.empty())
    return;
  EXPECT_LE(summary.bound.at("lower"), summary.exact_errors.at("energy") * 1.001);
  EXPECT_GE(summary.bound.at("upper"), summary.exact_errors.at("energy"));
  EXPECT_NEAR(summary.reference_errors.at("energy"), summary.exact_errors.at("energy"),
              summary.reference.at("estimated_error") + 1e-10);
}

PoissonProblem torsion()
{
  PoissonProblem problem;
  problem.source = "1";
  problem.boundaries = {{"all", BoundaryType::dirichlet}};
  return problem;
}

class EverySpaceAndForm : public testing::TestWithParam<std::tuple<NetworkType, Form, Quadrature>>
{
};

TEST_P(EverySpaceAndForm, MeetsAClosedFormAndTheReference)
{
  PoissonProblem problem = manufactured("exp(x)*sin(2*y) + x*y", BoundaryType::robin);
  problem.diffusion = "1 + x*y";
  problem.reaction = "2";
  problem.boundaries.push_back({"0", BoundaryType::dirichlet, "exact"});
  problem.boundaries.push_back({"1", BoundaryType::neumann, "exact"});
  const auto [type, form, quadrature] = GetParam();
  Options options =
      with_tolerance(quadrature == Quadrature::mesh ? 1e-3 : (form == Form::pinn ? 1e-2 : 5e-2));
  options.network.type = type;
  options.training.form = form;
  options.training.quadrature = quadrature;
  expect_met(run(unit_box(2), problem, options));
}

INSTANTIATE_TEST_SUITE_P(Poisson, EverySpaceAndForm,
                         testing::Combine(testing::Values(NetworkType::windowed, NetworkType::shallow,
                                                          NetworkType::dense, NetworkType::residual),
                                          testing::Values(Form::ritz, Form::pinn),
                                          testing::Values(Quadrature::mesh, Quadrature::sobol)),
                         [](const auto &test)
                         {
                           return std::format("{}_{}_{}", name_of(std::get<0>(test.param)),
                                              name_of(std::get<1>(test.param)),
                                              name_of(std::get<2>(test.param)));
                         });

TEST(Poisson, EveryOptimizerTrainsWindowsAndNets)
{
  for (const OptimizerType optimizer : {OptimizerType::lbfgs, OptimizerType::adam})
    for (const NetworkType type : {NetworkType::windowed, NetworkType::shallow})
    {
      Options options = with_tolerance(2e-2);
      options.network.type = type;
      options.training.optimizer = optimizer;
      expect_met(run(unit_box(2), manufactured("sin(2*x + y)", BoundaryType::convection), options));
    }
}

TEST(Poisson, TanhWindowsSolveInEveryDimension)
{
  Dice dice(9);
  for (const int d : {1, 2, 3})
  {
    Options options = with_tolerance(1e-3);
    options.network.step = Step::tanh;
    options.network.windows = 2;
    expect_met(run(unit_box(d), manufactured(dice.wave(d, 2), BoundaryType::neumann), options));
  }
}

TEST(Poisson, ResultsDoNotChangeWithUnitsOrTheOrigin)
{
  Dice dice(10);
  std::optional<Summary> first;
  for (int draw = 0; draw < 4; ++draw)
  {
    const double length = std::pow(10, dice.real(-6, 4)), origin = length * dice.real(-100, 100),
                 k = std::pow(10, dice.real(-5, 5)), unit = std::pow(10, dice.real(-8, 8));
    PoissonProblem problem;
    problem.constants = std::format("L = {}, a = {}, k = {}, U = {}", length, origin, k, unit);
    problem.diffusion = "k";
    problem.source = "k*U/L^2 * exp((x - a)/L)";
    problem.boundaries = {{"0, 2", BoundaryType::dirichlet, std::format("{}*U", 100 * draw)},
                          {"1", BoundaryType::convection, std::format("{}*U", 100 * draw), "2*k/L"}};
    Options options = with_tolerance(1e-3);
    options.probes = {{origin + 0.6 * length, origin + 0.7 * length}};
    Summary summary =
        run(generated_mesh("hyper_cube", std::format("{} : {} : true", origin, origin + length), 2), problem,
            options);
    summary.probes[0].value[0] = summary.probes[0].value[0] / unit - 100 * draw;
    first = first.value_or(summary);
    EXPECT_EQ(summary.network->parameters, first->network->parameters);
    EXPECT_CLOSE(summary.probes[0].value[0], first->probes[0].value[0], 1e-6);
    EXPECT_CLOSE(summary.figures[0].value, first->figures[0].value, 2e-2);
  }
}

TEST(Poisson, MatchesThePublishedTorsionOfTheLShape)
{
  const Summary summary =
      run(generated_mesh("hyper_L", "-1 : 1 : false", 2), torsion(), with_tolerance(3e-3));
  expect_met(summary);
  EXPECT_EQ(summary.figures[0].evidence, Evidence::bound);
  EXPECT_CLOSE(*summary.integral, 0.2140758027, 1e-3);
  EXPECT_CLOSE(summary.reference.at("integral"), 0.2140758027, 1e-6);
  EXPECT_CLOSE(summary.boundaries.at("all").numbers.at("balanced_flux"), -3., 1e-5);
  EXPECT_CLOSE(summary.boundaries.at("all").numbers.at("reference_flux"), -3., 1e-9);
}

TEST(Poisson, JumpsAcrossAnInsulatingSlit)
{
  PoissonProblem problem = torsion();
  problem.source = "x";
  problem.boundaries = {{"all", BoundaryType::robin, "0", "0.1"}};
  Options options;
  options.probes = {{-1e-6, -0.5}, {1e-6, -0.5}};
  const Summary summary = run(generated_mesh("hyper_cube_slit", "-1 : 1 : false", 2), problem, options);
  expect_met(summary);
  EXPECT_GT(summary.probes[1].value[0] - summary.probes[0].value[0], 0.3);
}

TEST(Poisson, ResolvesLayersAndNarrowSources)
{
  PoissonProblem layer = torsion();
  layer.diffusion = "1e-4";
  layer.reaction = "1";
  expect_met(run(unit_box(2), layer, {}));
  expect_met(run(unit_box(2), manufactured("x + exp(-((x - 0.4)^2 + (y - 0.3)^2)/0.003^2)"), {}));
}

TEST(Poisson, MeetsTheToleranceOnAThinPartThatIsOneCell)
{
  for (const double length : {10., 1000.})
  {
    const Summary summary =
        run(generated_mesh("hyper_rectangle", std::format("0, 0 : {}, 1 : true", length), 2), torsion(),
            with_tolerance(1e-2));
    expect_met(summary);
    EXPECT_EQ(summary.domain.at("cells"), 1);
    // Saint-Venant's series for a long rectangle.
    EXPECT_CLOSE(summary.reference.at("integral"), (length - 0.630249) / 12, 1e-5);
  }
}

TEST(Poisson, HasTheKinkBetweenMaterialsInBothForms)
{
  Dice dice(11);
  PoissonProblem problem;
  problem.materials = {{"1", "1"}, {"2", "1000"}};
  problem.boundaries = {{"1", BoundaryType::dirichlet, "300"}, {"2", BoundaryType::neumann, "4"}};
  for (const Form form : {Form::ritz, Form::pinn})
  {
    Options options = with_tolerance(1e-5);
    options.training.form = form;
    options.probes = {{0.25, 0.5}, {1, 0.5}};
    const Summary summary = run(distorted_box(2, 2, 0, true, dice), problem, options);
    expect_met(summary);
    EXPECT_NEAR(summary.probes[0].value[0], 301, 1e-5);
    EXPECT_NEAR(summary.probes[1].value[0], 302.002, 1e-5);
    EXPECT_NEAR(summary.boundaries.at("1").numbers.at("balanced_flux"), -4, 1e-7);
  }
}

TEST(Poisson, ResolvesAJumpTypedAsAFormula)
{
  PoissonProblem problem;
  problem.diffusion = "if(x < 0.3, 1, 10)";
  problem.boundaries = {{"0", BoundaryType::dirichlet, "0"}, {"1", BoundaryType::dirichlet, "1"}};
  Options options = with_tolerance(3e-2);
  options.probes = {{0.3}};
  const Summary summary = run(unit_box(1), problem, options);
  expect_met(summary);
  EXPECT_CLOSE(summary.probes[0].value[0], 0.3 / 0.37, 1e-2);
}

TEST(Poisson, JudgesJumpingDataInL2)
{
  for (const std::string lid : {"1", "if(abs(x - 0.5) < 0.2, 1, 0)"})
  {
    PoissonProblem problem;
    problem.boundaries = {{"3", BoundaryType::dirichlet, lid}, {"all", BoundaryType::dirichlet}};
    Options options;
    options.probes = {{0.5, 0.5}};
    const Summary summary = run(unit_box(2), problem, options);
    double expected = 0;
    for (int n = 1; n < 30; n += 2)
      expected += 2 / (n * M_PI) * std::sin(n * M_PI * (lid == "1" ? 0.5 : 0.2)) / std::cosh(n * M_PI / 2);
    EXPECT_EQ(summary.status, Status::met);
    EXPECT_EQ(summary.figures[0].name, "l2");
    EXPECT_TRUE(summary.bound.empty());
    EXPECT_CLOSE(summary.probes[0].value[0], expected, 1e-2);
  }
}

TEST(Poisson, AConstantSolutionIsMet)
{
  for (const std::string value : {"0", "293.15"})
  {
    PoissonProblem problem;
    problem.boundaries = {{"all", BoundaryType::dirichlet, value}};
    const Summary summary = run(unit_box(2), problem, {});
    EXPECT_EQ(summary.status, Status::met);
    EXPECT_NEAR(*summary.integral, std::stod(value), 1e-9);
  }
}

TEST(Poisson, TheReferenceOutlivesTheEquation)
{
  const Solution solution = solve(PoissonEquation(unit_box(1), torsion(), 1e-2), {});
  const PoissonEquation other(unit_box(2), torsion(), 1e-2);
  EXPECT_NEAR(solution.reference->at(0)->evaluate(Points(Matrix::Constant(1, 1, 0.5)), Channels::value)(0, 0),
              0.125, 1e-12);
}

TEST(Poisson, ClaimsNothingWithoutEvidence)
{
  Options options;
  options.use_reference = options.use_bound = false;
  const Summary summary = run(unit_box(2), torsion(), options);
  EXPECT_EQ(summary.status, Status::not_met);
  EXPECT_EQ(summary.figures[0].evidence, Evidence::none);
}

TEST(Poisson, ASavedNetworkGoesOnOrIsRefused)
{
  const TemporaryFolder folder;
  const PoissonEquation equation(generated_mesh("hyper_L", "-1 : 1 : false", 2), torsion(), 1e-2);
  const Solution first = solve(equation, with_tolerance(5e-2));
  Options options = with_tolerance(2e-2);
  options.network.file = folder.write("network.json", first.save().dump());
  const Solution second = solve(equation, options);
  expect_met(second.summary);
  EXPECT_GT(second.history[0].parameters, first.summary.network->parameters - 1);
  options.training.iterations = 0;
  EXPECT_CLOSE(*solve(equation, options).summary.energy, *first.summary.energy, 1e-12);
  EXPECT_REFUSED(run(unit_box(2), torsion(), options), "another domain");
}

TEST(Poisson, IterationsAcrossARestartEqualThoseOfOneRun)
{
  const TemporaryFolder folder;
  const PoissonEquation equation(generated_mesh("hyper_L", "-1 : 1 : false", 2),
                                 manufactured("r^(2/3)*cos(2/3*atan2(x - y, -x - y))"), 1e-6);
  for (const auto &[type, optimizer, quadrature] :
       {std::tuple(NetworkType::windowed, OptimizerType::gauss_newton, Quadrature::mesh),
        std::tuple(NetworkType::dense, OptimizerType::gauss_newton, Quadrature::mesh),
        std::tuple(NetworkType::dense, OptimizerType::lbfgs, Quadrature::mesh),
        std::tuple(NetworkType::residual, OptimizerType::adam, Quadrature::monte_carlo)})
  {
    Options options = with_tolerance(1e-6);
    options.use_reference = options.use_bound = false;
    options.network.type = type;
    options.network.window_kind =
        type == NetworkType::windowed ? std::optional(WindowKind::boxes) : std::nullopt;
    options.training = {{}, optimizer, 9, quadrature, {}, {}, {}, {}};
    const nlohmann::json whole = solve(equation, options).save();
    options.training.iterations = 6;
    options.network.file = folder.write("first.json", solve(equation, options).save().dump());
    options.training.iterations = 3;
    EXPECT_TRUE(solve(equation, options).save()["training"][0]["network"] == whole["training"][0]["network"])
        << name_of(type) << ", " << name_of(optimizer);
  }
}

TEST(Poisson, ConstructsANetworkFromTheExactSolutionOrTheReference)
{
  Options options = with_tolerance(2e-2);
  options.network.type = NetworkType::constructed;
  const Summary from_exact = run(unit_box(2), manufactured("sin(x + 2*y)"), options);
  expect_met(from_exact);
  EXPECT_LT(from_exact.orders[1].at("network_error"), from_exact.orders[1].at("bound"));
  const Summary from_reference = run(unit_box(2), torsion(), options);
  expect_met(from_reference);
  EXPECT_CLOSE(*from_reference.integral, 0.0351442537, 1e-3);
}

TEST(Poisson, RefusesAnExactSolutionThatIsNone)
{
  PoissonProblem problem = torsion();
  problem.exact_solution = "x*(1 - x)/2";
  EXPECT_REFUSED(run(unit_box(2), problem, {}), "fails the condition");
  problem = manufactured("abs(x - 0.37)");
  problem.source = "0";
  EXPECT_REFUSED(run(unit_box(2), problem, {}), "kink");
}
} // namespace
} // namespace dealnn
