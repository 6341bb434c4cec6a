// SPDX-License-Identifier: LGPL-2.1-or-later

#include "helpers.h"

#include <dealnn/field/points.h>

namespace dealnn
{
namespace
{
Expression random_formula(Dice &dice, const int depth)
{
  if (depth == 0)
    return dice.real(-2, 2) * coordinate(dice.whole(0, 1)) + dice.real(-1, 1);
  const auto operation = static_cast<Operation>(
      dice.whole(static_cast<int>(Operation::add), static_cast<int>(Operation::softplus)));
  const int n_arguments = operation == Operation::select ? 3 : (operation < Operation::negate ? 2 : 1);
  std::vector<Expression> arguments;
  arguments.reserve(n_arguments);
  for (int i = 0; i < n_arguments; ++i)
    arguments.push_back(random_formula(dice, dice.whole(0, depth - 1)));
  if (operation == Operation::select)
    arguments[0] = less(arguments[0], 0.);
  if (operation == Operation::power && dice.whole(0, 3) > 0)
    arguments[1] = dice.whole(-6, 12) / 2.;
  return Expression::apply(operation, arguments);
}

Enclosure enclosure_of(const std::string &formula, const double lower, const double upper)
{
  const Box box{Vector::Constant(1, lower), Vector::Constant(1, upper)};
  return Program({parse_formula(formula, {{}, 1})}).enclose({box.coordinates().data()})[0];
}

TEST(Enclosure, HoldsEveryValueOfRandomFormulas)
{
  Dice dice(15);
  int n_tame = 0;
  for (int draw = 0; draw < 20000; ++draw)
  {
    const Program program({random_formula(dice, 3)});
    const Vector centre = 2 * dice.matrix(2, 1),
                 reach = std::pow(10, dice.real(-3, 0.5)) * dice.matrix(2, 1).cwiseAbs();
    const Enclosure own = program.enclose({Box{centre - reach, centre + reach}.coordinates().data()})[0];
    const Matrix shares = dice.matrix(12, 2);
    const Matrix values = Points((shares * reach.asDiagonal()).rowwise() + centre.transpose()).run(program);
    if (!values.allFinite() || !own.is_bounded())
      continue;
    n_tame += own.rough == 0 ? 1 : 0;
    const double rounding = 1e-9 * (1 + own.magnitude());
    ASSERT_LE(values.maxCoeff(), own.upper + rounding) << draw;
    ASSERT_GE(values.minCoeff(), own.lower - rounding) << draw;
    ASSERT_LE(((values - shares * own.slopes.head(2).matrix()).array() - own.centre).abs().maxCoeff(),
              own.remainder + rounding)
        << draw;
  }
  EXPECT_GT(n_tame, 5000);
}

TEST(Enclosure, SeesAFeatureHoweverItIsSpelled)
{
  for (const std::string pattern :
       {"if(abs({0}) < 1e-6, 1, 0)", "({0} > 0)*({0} < 1e-6)", "exp(-({0}/1e-6)^2)", "tanh(1e9*{0})",
        "{0}/sqrt({0}^2 + 1e-18)", "1/(1 + ({0}/1e-6)^2)", "{0}/abs({0})", "floor({0})",
        "max(0, 1 - 1e6*abs({0}))", "(1 - {0}^2)^1e9", "atan(1e9*{0})", "erfc(1e9*{0})"})
  {
    const std::string formula = format_pattern(pattern, "(x - 0.37)");
    EXPECT_GT(enclosure_of(formula, 0, 1).rough, 0.4) << formula;
    EXPECT_LT(enclosure_of(formula, 0.6, 0.7).rough, 1e-9) << formula;
  }
  Expression squared = 1. - pow(coordinate(0) - 0.37, 2.), steepened = coordinate(0) - 0.37;
  for (int i = 0; i < 60; ++i)
  {
    squared = i < 30 ? squared * squared : squared;
    steepened = call(Operation::tanh, 1.4 * steepened);
  }
  for (const Enclosure &own :
       Program({squared, steepened}).enclose({Box{Vector::Zero(1), Vector::Ones(1)}.coordinates().data()}))
    EXPECT_GT(own.rough, 0.4);
}

TEST(Enclosure, TellsKinksFromJumpsAndPlacesTheirPlanes)
{
  EXPECT_EQ(enclosure_of("sin(3*x)*exp(x) + sqrt(2 + x^2)", 0, 1).rough, 0);
  EXPECT_FALSE(enclosure_of("tanh(1e4*x)", -1, 1).may_break);
  const Enclosure kink = enclosure_of("sqrt((x - 0.25)^2)", 0, 1), step = enclosure_of("3*(4*x < 1)", 0, 1);
  EXPECT_TRUE(kink.may_break);
  EXPECT_EQ(kink.jump, 0);
  EXPECT_EQ(step.jump, 3);
  EXPECT_EQ(step.seam.axis, 0);
  EXPECT_DOUBLE_EQ(step.seam.position, -0.5);
}
} // namespace
} // namespace dealnn
