// SPDX-License-Identifier: LGPL-2.1-or-later

#include "helpers.h"

#include <dealnn/driver/solve.h>
#include <dealnn/formula/program.h>

namespace dealnn
{
namespace
{
/// A system whose flux and source a test gives, with the exact solution's values held on the whole boundary.
/// The source gets what makes that solution one.
class GivenSystem final : public System
{
public:
  using Flux = std::function<Expressions(const State &, int)>;
  using Source = std::function<Expression(const State &, int)>;

  GivenSystem(const Claims &claims, const std::vector<Unknown> &given, const std::string &solution, Flux flux,
              Source source, const double end_time = 0)
    : System(claims, given, "", end_time), own_flux(std::move(flux)), own_source(std::move(source)),
      rest(n_components())
  {
    read_exact_solution(solution);
    values = exact;
    initial = is_unsteady() ? frozen(exact, 0) : initial;
    rest = interior_residual(exact_state({}, ""));
    examine(1e-3);
  }

  Expressions flux(const State &u, const int component) const override { return own_flux(u, component); }
  Expression source(const State &u, const int component) const override
  {
    return own_source(u, component) - rest[component];
  }
  Condition condition(const State &u) const override { return {u.values(0, n_components()) - values}; }
  Expression conductance(const State & /*u*/) const override { return 2; }
  Expression capacity(const State & /*u*/) const override { return 3; }

  /// What the source had to be given, at a point.
  double added_source(const Vector &x) const { return Points(x.transpose()).run(Program(rest)).norm(); }

private:
  Flux own_flux;
  Source own_source;
  Expressions rest, values;
};

Expression no_source(const State & /*u*/, int /*component*/)
{
  return 0;
}

void expect_solved(const System &system, const std::optional<NetworkType> type,
                   const std::optional<WindowKind> windows = {})
{
  Options options;
  options.tolerance = 3e-3;
  options.network.type = type;
  options.network.window_kind = windows;
  const Summary summary = solve(system, options).summary;
  EXPECT_EQ(summary.status, Status::met) << testing::PrintToString(summary.notes);
  for (const auto &[name, error] : summary.reference_errors)
    EXPECT_LE(error, 2 * options.tolerance) << name;
  EXPECT_EQ(summary.reference_errors.size(), 1 + system.unknowns.size());
}

TEST(System, StepsThroughTimeWithoutBeingAFlow)
{
  // 3 ∂u/∂t = 2 ∂²u/∂x².
  const GivenSystem heat(
      Claims(unit_box(1), {"all"}), {Unknown()}, "exp(-6*t)*sin(3*x + 1)",
      [](const State &u, int) { return 2. * u.gradient(0); }, no_source, 0.5);
  EXPECT_LT(heat.added_source(Eigen::Vector2d(0.3, 0.2)), 1e-13);
  expect_solved(heat, NetworkType::windowed);
  expect_solved(heat, NetworkType::dense);
}

TEST(System, TakesAFluxThatIsNonlinearOrMixesTheAxes)
{
  // With k = u², u³ is harmonic. Here it is so for the tensor [2 1; 1 2], which needs the mixed derivative.
  const auto flux = [](const State &u, int)
  {
    return u.value(0) * u.value(0) *
           Expressions{2. * u.slope(0, 0) + u.slope(0, 1), u.slope(0, 0) + 2. * u.slope(0, 1)};
  };
  const GivenSystem system(Claims(unit_box(2), {"all"}), {Unknown()}, "(2 + x^2 - 2*x*y)^(1/3)", flux,
                           no_source);
  EXPECT_LT(system.added_source(Eigen::Vector2d(0.3, 0.7)), 1e-13);
  for (const WindowKind windows : {WindowKind::boxes, WindowKind::mesh})
    expect_solved(system, NetworkType::windowed, windows);
  expect_solved(system, NetworkType::dense);
}

TEST(System, CouplesUnknownsThatAreNoPressureAcrossRegions)
{
  Dice dice(1);
  const auto exchange = [](const State &u, const int component)
  { return (1. - 2 * component) * u.value(1) * u.value(0) / u.easing; };
  const GivenSystem system(
      Claims(distorted_box(2, 2, 0, false, dice), {"all"}, {"1"}), {{"a", 1, "of a"}, {"b", 1, "of b"}},
      "1 + sin(2*x)*y; cos(x + 3*y)",
      [](const State &u, const int component) { return 2. * u.gradient(component); }, exchange);
  ASSERT_EQ(system.domain.n_regions(), 2);
  for (const WindowKind windows : {WindowKind::boxes, WindowKind::mesh})
    expect_solved(system, NetworkType::windowed, windows);
}
} // namespace
} // namespace dealnn
