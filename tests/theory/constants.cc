// SPDX-License-Identifier: LGPL-2.1-or-later

#include "helpers.h"

#include <dealnn/equations/poisson/bound/eigenvalues.h>
#include <dealnn/theory/generalization_bound.h>
#include <dealnn/theory/power_block.h>
#include <dealnn/theory/tanh.h>
#include <dealnn/theory/theorems.h>

namespace dealnn
{
namespace
{
TEST(Tanh, MatchesTable1)
{
  for (const OracleRow &row : oracle("table1"))
  {
    const int k = row.whole("k");
    const TanhConstants constants = tanh_constants(k);
    EXPECT_CLOSE(constants.largest, row["P_k"], 1e-13);
    EXPECT_NEAR(constants.monotone_from, row["R_k"], 1e-13);
    EXPECT_NEAR(std::max(constants.decays_from, -1.), std::max(row["kappa_k"], -1.), 1e-13);
    EXPECT_CLOSE(tanh_derivative(k, 0.4), row["derivative_at_0.4"], 1e-14);
    std::vector<double> coefficients;
    for (const std::string &text : split_list(row.texts.at("p_k_ascending"), ' '))
      coefficients.push_back(std::stod(text) / (text.find('/') == std::string::npos
                                                    ? 1
                                                    : std::stod(text.substr(text.find('/') + 1))));
    EXPECT_EQ(tanh_polynomial(k), coefficients);
    double largest = 0;
    for (int i = 0; i < 3000; ++i)
    {
      largest = std::max(largest, std::abs(tanh_derivative(k, i / 500.)));
      EXPECT_LE(std::abs(tanh_derivative(k, i / 500.)), tanh_derivative_bound(k, i / 500.) * (1 + 1e-14));
    }
    EXPECT_CLOSE(largest, row["sup_abs_derivative"], 1e-4);
  }
}

TEST(Tanh, KeepsItsDigitsInTheTails)
{
  EXPECT_CLOSE(tanh_complement(100), 2 * std::exp(-200), 1e-14);
  for (const int k : {1, 8, 40})
    EXPECT_CLOSE(tanh_derivative(k, 100), -2 * std::pow(-2, k) * std::exp(-200), 1e-14);
}

TEST(Steps, AlphasMatchTheirTables)
{
  for (const OracleRow &row : oracle("alpha"))
  {
    const Sharpness sharpness{row["delta"], row["eps"], row.whole("K")};
    EXPECT_CLOSE(step_alpha(AlphaRule::simple, sharpness), row["simple_xi_1"], 1e-13);
    EXPECT_CLOSE(step_alpha(AlphaRule::simple, sharpness, 1.5), row["simple_xi_1.5"], 1e-13);
    EXPECT_CLOSE(step_alpha(AlphaRule::lambert, sharpness), row["lambert"], 1e-13);
    EXPECT_CLOSE(step_alpha(AlphaRule::de_ryck, sharpness), row["quoted_2021"], 1e-13);
  }
  for (const OracleRow &row : oracle("alpha_remark2"))
  {
    EXPECT_CLOSE(std::abs(tanh_step(row["alpha"])(2, row["delta"])), row["attained_eps"], 1e-13);
    EXPECT_FALSE(check_axioms(tanh_step(row["alpha"]), {row["delta"], row["eps"], 2})[2]);
  }
}

TEST(Steps, EachRuleSatisfiesTheAxioms)
{
  Dice dice(7);
  for (int draw = 0; draw < 40; ++draw)
  {
    const Sharpness sharpness{std::pow(10, dice.real(-4, 0.5)), std::pow(10, dice.real(-12, 0)),
                              dice.whole(1, 8)};
    for (const AlphaRule rule : {AlphaRule::lambert, AlphaRule::simple, AlphaRule::de_ryck})
      EXPECT_THAT(check_axioms(tanh_step(step_alpha(rule, sharpness, dice.real(0.2, 1.8))), sharpness),
                  testing::Each(true))
          << name_of(rule) << ", draw " << draw;
    EXPECT_THAT(check_axioms(polynomial_step(sharpness.order, 2 * sharpness.delta),
                             {sharpness.delta, 0, sharpness.order}),
                testing::Each(true));
  }
  const StepFunction wrong = [](const int k, const double y)
  { return k == 0 ? 0.5 + std::sin(y) : std::cos(y); };
  EXPECT_THAT(check_axioms(wrong, {0.1, 0.1, 1}), testing::Each(false));
}

TEST(Steps, MatchTable2)
{
  for (const OracleRow &row : oracle("table2"))
    EXPECT_CLOSE(polynomial_step_coefficients(row.whole("K")).at(row.whole("p")), row["value"], 1e-14);
}

TEST(Theorems, ConstantsMatchTheirTables)
{
  for (const OracleRow &row : oracle("theorem1_constants"))
  {
    const Theorem1 theorem{row.whole("d"), row.whole("m"), row.whole("K"),
                           1 / row["N"],   row["volume"],  row["zeta"]};
    EXPECT_CLOSE(theorem.epsilon(), row["eps"], 1e-13);
    EXPECT_CLOSE(theorem.alpha(), row["alpha_lambert"], 1e-13);
    EXPECT_CLOSE(theorem.poincare_constant(row.whole("k")), row["C_kmd"], 1e-13);
    EXPECT_CLOSE(theorem.constant(row.whole("k")), row["C_approx_corrected"], 1e-13);
    EXPECT_CLOSE(theorem.rate(row.whole("k"), theorem.alpha()), row["Delta"], 1e-13);
  }
  for (const OracleRow &row : oracle("theorem1_widths"))
    EXPECT_THAT((Theorem1{row.whole("d"), row.whole("m"), 1, 1}.widths(
                    std::vector(row.whole("d"), row.whole("N")), row.whole("n"))),
                testing::ElementsAre(row["width1_paper"], row["width2"]));
  for (const OracleRow &row : oracle("theorem2"))
  {
    const Theorem1 theorem{row.whole("d"), row.whole("m"), 2, 1 / row["N"], row["T"], row["zeta"]};
    const auto bounds =
        theorem2_bounds(theorem, theorem.alpha(), row["nu"], row["rho"],
                        {row["u_seminorm"], row["p_seminorm"], row["u_W1inf"], row["uhat_sup"]});
    for (int i = 0; i < 3; ++i)
      EXPECT_CLOSE(bounds.at(i), row[std::format("C{}_corrected", i + 1)], 1e-12);
  }
  for (const OracleRow &row : oracle("c_win"))
  {
    EXPECT_CLOSE(window_constant(row.whole("k"), row.whole("d")), row["equation_37"], 1e-13);
    EXPECT_CLOSE(window_constant_2021(row.whole("k"), row.whole("d")), row["constant_2021"], 1e-13);
    EXPECT_EQ(window_constant_sharp(row.whole("k")), row["sharp"]);
  }
}

TEST(Theorems, RatesApproachTheCorollaries)
{
  const Theorem1 theorem{3, 3, 2, 1e-50};
  EXPECT_NEAR(theorem.rate(2, theorem.alpha()) / theorem.asymptotic_rate(2, 2), 1.02, 0.01);
  EXPECT_NEAR(theorem.rate(2, theorem.alpha(AlphaRule::simple)) / theorem.asymptotic_rate(2, 1), 1, 0.01);
}

TEST(PowerBlocks, MatchTheirTable)
{
  for (const OracleRow &row : oracle("power_block"))
  {
    const PowerBlock block = (row.texts.at("block") == "A" ? power_block_2021 : power_block)(
        row.whole("s"), row.whole("M"), Exact(row.texts.at("h")));
    const auto &[slope, bias, factor] = block.neurons.at(row.whole("neuron"));
    for (const auto &[value, column] : {std::pair(slope, "a"), std::pair(bias, "b"), std::pair(factor, "c"),
                                        std::pair(block.constant, "c0")})
      EXPECT_NEAR(static_cast<double>(value), row[column], 1e-14 * std::abs(row[column]) + 1e-30);
  }
}

TEST(Ball, ConstantsMatchTheirTables)
{
  for (const OracleRow &row : oracle("ball_friedrichs"))
  {
    EXPECT_CLOSE(1 / std::sqrt(ball_eigenvalue(row.whole("d"), row["beta"])), row["C_omega"], 1e-12);
    EXPECT_CLOSE(sampler_of(Shape::unit_ball, row.whole("d"), {})->measure, row["volume"], 1e-12);
  }
  EXPECT_CLOSE(interval_eigenvalue(INFINITY, 0), M_PI * M_PI / 4, 1e-12);
  EXPECT_CLOSE(interval_eigenvalue(3, 3), ball_eigenvalue(1, 1.5) * 4, 1e-12);
  for (const OracleRow &row : oracle("gap_constant"))
  {
    const Architecture architecture{row.whole("width"), std::max(1, row.whole("blocks")), row["blocks"] > 0};
    const NetBounds bounds = net_bounds(architecture, row.whole("d"), row["B"]).value();
    EXPECT_EQ(LayeredSpace({box_around(Shape::unit_ball, row.whole("d"))}, architecture, Vector::Ones(1))
                  .n_parameters(),
              row.whole("P"));
    EXPECT_CLOSE(bounds.gradient_lipschitz, row["L1"], 1e-13);
    EXPECT_CLOSE(gap_constant(bounds, row.whole("P"), row.whole("d"), row["B"], row["beta"], row["f_sup"]),
                 row["C"], 1e-12);
  }
}
} // namespace
} // namespace dealnn
