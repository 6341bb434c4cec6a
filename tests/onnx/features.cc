// SPDX-License-Identifier: LGPL-2.1-or-later

#include "graphs.h"

#include <dealnn/driver/solve.h>

namespace dealnn
{
namespace
{
std::string number(const std::string &name, const double value)
{
  return std::format("initializer {{ name: '{}' data_type: 11 dims: 1 double_data: [{}] }}\n", name, value);
}

/// Audits x plus a model's `v` against the solution x. The model may use d = x − 0.37 and e = y − 0.61.
Summary audit(const std::string &graph, const bool is_held_all_round)
{
  const TemporaryFolder folder;
  PoissonProblem problem;
  problem.boundaries = {{is_held_all_round ? "all" : "0, 1", BoundaryType::dirichlet, "x"}};
  Options options;
  options.network.file = folder.write(
      "model.onnx", onnx_model(number("p", 0.37) + number("q", 0.61) + node("Sub", "'a', 'p'", "'d'") +
                               node("Sub", "'b', 'q'", "'e'") + node("Mul", "'d', 'd'", "'dd'") + graph +
                               node("Add", "'a', 'v'", "'u'")));
  return solve(PoissonEquation(unit_box(2), problem, options.tolerance), options).summary;
}

void expect_bracketed(const Summary &summary, const double error)
{
  EXPECT_EQ(summary.status, Status::not_met);
  EXPECT_EQ(summary.bound_doubt, "");
  EXPECT_GE(summary.bound.at("upper"), 0.999 * error);
  EXPECT_LE(summary.bound.at("upper"), 2 * error);
  EXPECT_LE(summary.bound.at("lower"), 1.001 * error);
}

TEST(HiddenInAModel, ASpikeIsBracketed)
{
  // The energy of A exp(−r²/w²) is πA², whatever its width.
  expect_bracketed(audit(number("w", -1e8) + number("h", 0.05) + node("Mul", "'e', 'e'", "'ee'") +
                             node("Add", "'dd', 'ee'", "'rr'") + node("Mul", "'rr', 'w'", "'z'") +
                             node("Exp", "'z'", "'g'") + node("Mul", "'g', 'h'", "'v'"),
                         true),
                   0.05 * std::sqrt(M_PI));
}

TEST(HiddenInAModel, ASteepLayerIsBracketed)
{
  // The energy of A tanh(sx) is 4A²s/3.
  expect_bracketed(audit(number("s", 1e6) + number("h", 1e-4) + node("Mul", "'d', 's'", "'z'") +
                             node("Tanh", "'z'", "'g'") + node("Mul", "'g', 'h'", "'v'"),
                         false),
                   1e-4 * std::sqrt(4e6 / 3));
}

TEST(HiddenInAModel, AKinkThatARootSpellsIsBracketed)
{
  // A tenth of |d| less its chord: a tent with the slopes −0.126 and 0.074.
  for (const double rounding : {0., 1e-12})
    expect_bracketed(audit(number("r", rounding) + number("m", 0.26) + number("h", 0.1) +
                               node("Add", "'dd', 'r'", "'z'") + node("Sqrt", "'z'", "'s'") +
                               node("Mul", "'a', 'm'", "'l'") + node("Add", "'l', 'p'", "'c'") +
                               node("Sub", "'s', 'c'", "'g'") + node("Mul", "'g', 'h'", "'v'"),
                           false),
                     std::sqrt(0.37 * 0.126 * 0.126 + 0.63 * 0.074 * 0.074));
}

TEST(HiddenInAModel, AJumpIsRefused)
{
  // This one fades towards the boundary.
  EXPECT_REFUSED(audit(number("s", M_PI) + node("Mul", "'b', 's'", "'t'") + node("Sin", "'t'", "'h'") +
                           node("Abs", "'d'", "'m'") + node("Div", "'d', 'm'", "'g'") +
                           node("Pow", "'h', 's'", "'f'") + node("Mul", "'g', 'f'", "'v'"),
                       false),
                 "jumps at");
  for (const char *level : {"'d', 'd'", "'dd', 'e'"})
    EXPECT_REFUSED(audit(number("h", 1e-3) + node("Add", level, "'z'") + node("Abs", "'z'", "'s'") +
                             node("Div", "'z', 's'", "'g'") + node("Mul", "'g', 'h'", "'v'"),
                         false),
                   "jumps at");
}
} // namespace
} // namespace dealnn
