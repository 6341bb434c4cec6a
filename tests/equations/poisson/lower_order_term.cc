// SPDX-License-Identifier: LGPL-2.1-or-later

#include "helpers.h"

#include <dealnn/driver/solve.h>

namespace dealnn
{
namespace
{
using Gradient = std::vector<Expression>;

struct GivenTerm : LowerOrderTerm
{
  std::string text() const override { return "T"; }
  Expression at(const Expression &u, const Gradient &gradient, const Scope & /*scope*/) const override
  {
    return function(u, gradient);
  }

  std::function<Expression(const Expression &, const Gradient &)> function;
};

PoissonProblem with_term(PoissonProblem problem, const decltype(GivenTerm::function) &function)
{
  const auto term = std::make_shared<GivenTerm>();
  term->function = function;
  problem.term = term;
  return problem;
}

TEST(LowerOrderTerm, GetsEverySpaceAndTheReference)
{
  // Burgers' equation has this solution with no source, so a term that is dropped or has the wrong sign
  // shows.
  PoissonProblem problem =
      with_term(manufactured("-tanh(2*(x + y - 1))"),
                [](const Expression &u, const Gradient &slopes) { return u * (slopes[0] + slopes[1]); });
  problem.diffusion = "1/4";
  problem.source = "0";
  problem.boundaries.push_back({"1", BoundaryType::robin, "exact", "3"});
  for (const auto &[type, form] :
       {std::pair(NetworkType::windowed, Form::galerkin), std::pair(NetworkType::windowed, Form::pinn),
        std::pair(NetworkType::shallow, Form::pinn), std::pair(NetworkType::dense, Form::pinn),
        std::pair(NetworkType::residual, Form::pinn)})
  {
    Options options;
    options.tolerance = 1e-3;
    options.network.type = type;
    options.training.form = form;
    const Summary summary = solve(PoissonEquation(unit_box(2), problem, options.tolerance), options).summary;
    EXPECT_EQ(summary.status, Status::met);
    EXPECT_LE(summary.reference_errors.at("energy"), 1.2e-3);
    EXPECT_TRUE(summary.bound.empty());
    // ∫ k ∂u/∂x along x = 1.
    EXPECT_CLOSE(summary.boundaries.at("1").numbers.at("reference_flux"), -std::tanh(2) / 4, 1e-4);
  }
}

TEST(LowerOrderTerm, KeepsItsDirichletValuesHoweverLittleItConducts)
{
  // With −ku″ + u′ = 1 and zero at both ends, u is x but for a layer of width k at the outflow.
  PoissonProblem problem =
      with_term({}, [](const Expression &, const Gradient &slopes) { return slopes[0]; });
  problem.source = "1";
  problem.diffusion = "1e-8";
  problem.boundaries = {{"all", BoundaryType::dirichlet}};
  Options options;
  options.probes = {{0.5}};
  options.training.iterations = 3;
  const Summary summary = solve(PoissonEquation(unit_box(1), problem, options.tolerance), options).summary;
  EXPECT_NEAR(summary.probes[0].reference.at(0), 0.5, 1e-2);
  // Three steps cannot resolve the layer, which has nearly all of the energy.
  EXPECT_EQ(summary.status, Status::not_met);
}

TEST(LowerOrderTerm, MayBeAllThatDrivesTheSolution)
{
  // Bratu's problem has u(1/2) = 2 log cosh(θ/4), where θ = √2 cosh(θ/4) = 1.5171645991.
  PoissonProblem problem = with_term({}, [](const Expression &u, const Gradient &)
                                     { return -Expression::apply(Operation::exp, {u}); });
  EXPECT_REFUSED(PoissonEquation(unit_box(1), problem, 1e-2), "fix the level");
  problem.boundaries = {{"all", BoundaryType::dirichlet}};
  Options options;
  options.tolerance = 1e-7;
  options.probes = {{0.5}};

  const Summary summary = solve(PoissonEquation(unit_box(1), problem, options.tolerance), options).summary;
  EXPECT_EQ(summary.status, Status::met);
  EXPECT_NEAR(summary.probes[0].reference[0], summary.probes[0].value[0], 1e-7);
  EXPECT_CLOSE(summary.probes[0].value[0], 2 * std::log(std::cosh(1.5171645991 / 4)), 1e-6);
}
} // namespace
} // namespace dealnn
