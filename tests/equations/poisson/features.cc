// SPDX-License-Identifier: LGPL-2.1-or-later

#include "helpers.h"

#include <dealnn/driver/mesh_windows.h>
#include <dealnn/driver/solve.h>
#include <dealnn/equations/flow/equation.h>
#include <dealnn/field/formula_field.h>

#include <nlohmann/json.hpp>

namespace dealnn
{
namespace
{
struct Solved
{
  Solved(const Geometry &geometry, const PoissonProblem &problem, const Options &options = {})
    : equation(geometry, problem, options.tolerance, may_get_mesh_windows(true, options)),
      solution(solve(equation, options))
  {
  }

  bool is_met() const { return solution.summary.status == Status::met; }
  double flux(const std::string &names) const
  {
    return solution.summary.boundaries.at(names).numbers.at("flux");
  }

  PoissonEquation equation;
  Solution solution;
};

/// The unit square, held at 0 on the left and at 1 on the right. Its faces are named from `first_face` on.
PoissonProblem across(const std::string &diffusion, const int first_face = 0)
{
  PoissonProblem problem;
  problem.diffusion = diffusion;
  problem.boundaries = {{std::to_string(first_face), BoundaryType::dirichlet, "0"},
                        {std::to_string(first_face + 1), BoundaryType::dirichlet, "1"}};
  return problem;
}

/// A problem with a small feature, its solution, and a box around the feature.
struct Hidden
{
  PoissonProblem problem;
  std::string solution;
  Box box;
};

/// A bump in the solution, which makes a heater inside, or a patch of the boundary's data.
Hidden hidden_bump(Dice &dice)
{
  const double width = std::pow(10, dice.real(-4, -2));
  const bool on_boundary = dice.whole(0, 2) == 0;
  const Eigen::Vector2d centre(dice.real(0.1, 0.9), on_boundary ? 1 : dice.real(0.1, 0.9));
  const std::array patterns{
      "exp(-9*{0})",           "max(0, 1 - {0})^3",       "if({0} < 1, (1 - {0})^2, 0)",
      "({0} < 1)*(1 - {0})^2", "(1 - tanh(6*{0} - 2))/2", "((1 - {0}) + abs(1 - {0}))^3/8",
      "1/(1 + 30*{0})^3"};
  const std::string solution =
      dice.wave(2, 2) + std::format(" + {}*", dice.real(0.05, 1)) +
      format_pattern(patterns.at(dice.whole(0, patterns.size() - 1)),
                     std::format("(((x - {})^2 + (y - {})^2)/{})", centre[0], centre[1], width * width));
  return {manufactured(solution, static_cast<BoundaryType>(2 * dice.whole(0, 1))),
          solution,
          {centre.array() - width, centre.array() + width}};
}

/// A thin layer that insulates.
Hidden hidden_layer(Dice &dice, const int first_face)
{
  const double width = std::pow(10, dice.real(-6, -2)), at = dice.real(0.1, 0.9),
               resistance = std::pow(10, dice.real(-1.3, 0.5)), k = width / resistance;
  const std::array patterns{"if(abs(x - {0} - {1}/2) < {1}/2, {2}, 1)",
                            "1 + ({2} - 1)*(x > {0})*(x < {0} + {1})", "if(x > {0} && x < {0} + {1}, {2}, 1)",
                            "1 + ({2} - 1)*(sign(x - {0}) - sign(x - {0} - {1}))/2",
                            "if((x - {0})*(x - {0} - {1}) < 0, {2}, 1)"};
  return {across(format_pattern(patterns.at(dice.whole(0, patterns.size() - 1)), at, width, k), first_face),
          std::format("(x + {0}*(min(max(x, {1}), {1} + {2}) - {1}))/(1 + {0}*{2})", 1 / k - 1, at, width),
          {Eigen::Vector2d(at, 0), Eigen::Vector2d(at + width, 1)}};
}

/// By a rule that is graded towards the feature by hand, and so owes nothing to the enclosures.
double true_error(const Solved &run, const Hidden &hidden)
{
  const Domain &domain = run.equation.domain;
  Partition rule(domain.box(), 16);
  for (int level = 20; level >= -2; --level)
    for (int axis = 0; axis < 2; ++axis)
    {
      const Vector reach = std::ldexp(0.5, level) * (hidden.box.upper - hidden.box.lower);
      const Box around{hidden.box.centre() - 2 * reach, hidden.box.centre() + 2 * reach};
      for (const double position :
           {hidden.box.centre()[axis] - reach[axis], hidden.box.centre()[axis] + reach[axis]})
        for (const int leaf : rule.leaves_meeting(around))
          if (rule[leaf].box.lower[axis] < position && position < rule[leaf].box.upper[axis])
            rule.split(leaf, axis, position);
    }
  const auto *of_elements = dynamic_cast<const ElementField *>(run.solution.network.get());
  Batches points = of_elements == nullptr ? domain.batches(rule.enriched(2, 0)) : Batches();
  // The gradient of windows on the mesh jumps between their elements.
  for (Index element = 0; of_elements != nullptr && element < of_elements->mesh.size(); ++element)
  {
    std::vector<int> sides = of_elements->mesh.outer_sides(element);
    sides.push_back(-1);
    for (const int side : sides)
      of_elements->mesh.for_each_rule(element, side, rule, 2 * of_elements->degree,
                                      [&](const ElementRule &own) { points.push_back(own.points); });
  }
  return compare_with_field(run.equation, *run.solution.network,
                            FormulaField(parse_formula(hidden.solution, {{}, 2}), 2), points)
      .energy();
}

TEST(HiddenFeatures, NeverFoolTheVerdict)
{
  const int n = n_draws(12);
  int n_met = 0;
  for (int draw = 0; draw < n; ++draw)
  {
    Dice dice(1500 + draw);
    const bool is_skew = dice.whole(0, 2) == 0;
    const Geometry geometry = is_skew ? distorted_box(2, 3, 0.2, dice.whole(0, 1) == 0, dice) : unit_box(2);
    Hidden hidden = draw % 3 == 0 ? hidden_layer(dice, is_skew ? 1 : 0) : hidden_bump(dice);
    hidden.problem.exact_solution_judges = false;
    Options options;
    options.tolerance = 0.02;
    options.use_bound = draw % 4 != 1;
    const Solved run(geometry, hidden.problem, options);
    const double error = true_error(run, hidden);
    const Summary &summary = run.solution.summary;
    n_met += run.is_met() ? 1 : 0;
    // The hand-made rule does not follow the rim of a bump.
    constexpr double for_quadrature = 1.05;
    EXPECT_TRUE(!run.is_met() || error < for_quadrature * options.tolerance)
        << draw << ": " << error << " for " << hidden.solution;
    EXPECT_TRUE(summary.bound.empty() || error < for_quadrature * summary.bound.at("upper") + 1e-7)
        << draw << ": " << error << " for " << hidden.solution;
  }
  std::cout << n_met << " of " << n << " met\n";
  EXPECT_GE(n_met, 0.9 * n);
}

TEST(HiddenFeatures, AllHeatOfASmallHeaterLeaves)
{
  for (const auto &[source, power] : std::map<std::string, double>{
           {"1 + 2.5e5*(abs(x - 0.31) < 1e-3)*(abs(y - 0.47) < 1e-3)", 2},
           {"1 + 1e6/pi*(1 - tanh((sqrt((x - 0.31)^2 + (y - 0.47)^2) - 1e-3)/1e-4))/2",
            2 + M_PI * M_PI / 1200},
           {"if((x - 0.5)^2 + (y - 0.5)^2 < 1e-6, 1e6/pi, 0)", 1}})
  {
    PoissonProblem problem;
    problem.source = source;
    problem.boundaries = {{"all", BoundaryType::dirichlet}};
    const Solved run(unit_box(2), problem);
    EXPECT_TRUE(run.is_met()) << source;
    EXPECT_EQ(run.solution.summary.bound_doubt, "") << source;
    EXPECT_CLOSE(run.flux("all"), -power, 2e-3) << source;
  }
}

TEST(HiddenFeatures, APatchThatTheNormalChoosesIsFound)
{
  PoissonProblem problem;
  problem.boundaries = {{"2", BoundaryType::dirichlet},
                        {"all", BoundaryType::neumann, "if(abs(x - 0.31) < 2e-3 && ny > 0.5, 250, 0)"}};
  EXPECT_CLOSE(Solved(unit_box(2), problem).flux("2"), -1., 1e-6);
  problem.boundaries = {{"0", BoundaryType::dirichlet},
                        {"1", BoundaryType::neumann, "if(abs(nx - 0.6) < 8e-4 && ny > 0, 500, 0)"}};
  EXPECT_CLOSE(Solved(generated_mesh("hyper_shell", "0, 0 : 0.5 : 1 : 8 : true", 2), problem).flux("0"), -1.,
               2e-3);
}

TEST(HiddenFeatures, ASpotInThreeDimensionsIsFound)
{
  PoissonProblem problem;
  problem.boundaries = {{"4", BoundaryType::dirichlet},
                        {"5", BoundaryType::neumann, "if((x - 0.5)^2 + (y - 0.5)^2 < 1e-5, 1e5/pi, 0)"}};
  Options options;
  options.tolerance = 0.1;
  const Solved run(unit_box(3), problem, options);
  EXPECT_TRUE(run.is_met());
  EXPECT_CLOSE(run.flux("4"), -1., 1e-2);
  problem.boundaries[1].type = BoundaryType::dirichlet;
  EXPECT_TRUE(PoissonEquation(unit_box(3), problem, 1e-2).has_infinite_energy);
  problem.boundaries[1].value = "if(x + y > 1, x + y - 1, 0)";
  problem.boundaries.pop_front();
  EXPECT_FALSE(PoissonEquation(unit_box(3), problem, 1e-2).has_infinite_energy);
}

TEST(HiddenFeatures, ABoundThatRestsOnSamplesSaysSo)
{
  PoissonProblem problem;
  problem.source = "sign(sin(3e3*x*y))";
  problem.boundaries = {{"all", BoundaryType::dirichlet}};
  EXPECT_FALSE(PoissonEquation(unit_box(2), problem, 1e-6).is_enclosed);
  problem.source = "8";
  Options options;
  options.tolerance = 0.3;
  const Summary summary = Solved({Shape::unit_ball, 4}, problem, options).solution.summary;
  EXPECT_NE(summary.bound_doubt, "");
  EXPECT_THAT(summary.notes, testing::Contains(testing::HasSubstr("not guaranteed")));
}

TEST(JumpOfDiffusion, AlongPlanesIsSolvedExactly)
{
  Dice dice(3);
  for (const auto &[geometry, first_face] :
       std::vector<std::pair<Geometry, int>>{{unit_box(1), 0},
                                             {unit_box(3), 0},
                                             {distorted_box(2, 3, 0.2, false, dice), 1},
                                             {tetrahedral_box(2, 0.2, 0, dice), 1}})
    for (const auto &[diffusion, resistance] :
         std::map<std::string, double>{{"if(abs(x - 0.37) < 1e-5, 1e-4, 1)", 1.2 - 2e-5},
                                       {"1 + floor(3*x)", 11. / 18},
                                       {"if((x - 0.3)^2 < 1e-10, 1e-4, 1)", 1.2 - 2e-5},
                                       {"2 + sign(sin(6*pi*x))", 2. / 3}})
    {
      const Solved run(geometry, across(diffusion, first_face));
      EXPECT_TRUE(run.is_met()) << diffusion;
      EXPECT_CLOSE(run.flux(std::to_string(first_face + 1)), 1 / resistance, 1e-3) << diffusion;
    }
}

TEST(JumpOfDiffusion, ThatIsSmoothButThinIsSolvedToo)
{
  for (const auto &[diffusion, resistance] :
       std::map<std::string, double>{{"1/(1 + 1e4*exp(-((x - 0.37)/1e-5)^2))", 1 + 0.1 * std::sqrt(M_PI)},
                                     {"5.5 + 4.5*tanh(1e7*(x - 0.37))", 0.433}})
  {
    const Solved run(unit_box(2), across(diffusion));
    EXPECT_TRUE(run.is_met()) << diffusion;
    EXPECT_CLOSE(run.flux("1"), 1 / resistance, 1e-3) << diffusion;
  }
}

TEST(JumpOfDiffusion, AroundAnInclusionConvergesAsBetweenMaterials)
{
  // A disc of k = 10 in a uniform field (Maxwell).
  PoissonProblem problem = manufactured("x*if(r < 0.3, 2/11, 1 - 9/11*0.09/r^2)");
  problem.source = "0";
  problem.diffusion = "if(r < 0.3, 10, 1)";
  problem.boundaries[0].value = "x*(1 - 9/11*0.09/r^2)";
  Options options;
  options.tolerance = 1e-3;
  const Solved run(generated_mesh("hyper_cube", "-1 : 1 : false", 2), problem, options);
  EXPECT_TRUE(run.is_met());
  EXPECT_EQ(run.equation.domain.n_regions(), 2);
  EXPECT_CLOSE(std::min(run.equation.domain.places().at({0}), run.equation.domain.places().at({1})),
               0.09 * M_PI, 1e-9);
  EXPECT_LT(run.solution.summary.network->parameters, 30000);

  // It goes on from its file at another tolerance.
  const TemporaryFolder folder;
  options.network.file = folder.write("network.json", run.solution.save().dump());
  options.tolerance = 5e-4;
  EXPECT_TRUE(Solved(generated_mesh("hyper_cube", "-1 : 1 : false", 2), problem, options).is_met());
}

TEST(JumpOfDiffusion, ThatNoElementResolvesIsNotMetByTheReference)
{
  Options options;
  options.network.window_kind = WindowKind::boxes;
  options.network.degree = 4;
  options.training.iterations = 1;
  options.use_bound = false;
  options.time_limit = 3;
  EXPECT_FALSE(Solved(unit_box(2), across("if(abs(x - 0.37) < 1e-6, 1e-5, 1)"), options).is_met());
}

TEST(Pulse, InTimeGivesItsImpulseToAFlow)
{
  Geometry torus = unit_box(2);
  torus.periodic = {0, 1};
  for (const char *force :
       {"if(t > 0.7 && t < 0.701, 1000, 0)", "exp(-((t - 0.525)/0.002)^2)/(0.002*sqrt(pi))"})
  {
    FlowProblem problem;
    problem.viscosity = 0.01;
    problem.end_time = 1;
    problem.initial_velocity = "sin(2*pi*y); 0";
    problem.source = std::format("{}; 0", force);
    Options options;
    options.probes = {{0.5, 0.5, 1}};
    const FlowEquation equation(torus, problem, options.tolerance);
    const Summary summary = solve(equation, options).summary;
    EXPECT_EQ(summary.status, Status::met) << force;
    EXPECT_NEAR(summary.probes[0].value[0], 1, 1e-2) << force;
    EXPECT_NEAR(summary.probes[0].reference[0], 1, 1e-2) << force;
  }
}
} // namespace
} // namespace dealnn
