// SPDX-License-Identifier: LGPL-2.1-or-later

#include "helpers.h"

#include <dealnn/field/formula_field.h>
#include <dealnn/formula/derivative.h>
#include <dealnn/formula/parser.h>

namespace dealnn
{
namespace
{
Matrix jet_at(const std::string &text, const double x, const double y,
              const Channels::Kind kind = Channels::value)
{
  return FormulaField(parse_formula(text, {{{"k", 3}}, 2}), 2)
      .evaluate(Points(Eigen::RowVector2d(x, y)), kind);
}

TEST(Formula, FollowsMuparsersSyntax)
{
  const std::map<std::string, double> expected{{"-x^2", -4},
                                               {"2^3^2", 512},
                                               {"if(x < y, 1, k)", 3},
                                               {"x > y ? pi : 0", M_PI},
                                               {"atan2(y, x)", std::atan2(-1, 2)},
                                               {"log(exp(x1))", 2},
                                               {"r^2", 5},
                                               {"min(x, x2) + max(x, y)", 1},
                                               {"x > 0 && y > 0", 0},
                                               {"x >= 2 || y != -1", 1},
                                               {"pow(x, k)", 8},
                                               {"1e-3*abs(y)", 1e-3}};
  for (const auto &[text, value] : expected)
    EXPECT_NEAR(jet_at(text, 2, -1)(0, 0), value, 1e-13) << text;
}

TEST(Formula, ManyPointsAtOnceAgreeWithTheStandardLibrary)
{
  Dice dice(0);
  for (const Operation operation :
       {Operation::exp, Operation::sin, Operation::cos, Operation::tanh, Operation::sqrt})
    for (const double odd_one :
         {0., 1e-300, M_PI, -690., 750., -750., 38999., 1e5, 1e300, 1. * INFINITY, 1. * NAN})
    {
      Points points(Matrix::NullaryExpr(dice.whole(1, 300), 1,
                                        [&] { return dice.real(-1, 1) * std::pow(10, dice.real(-9, 2)); }));
      points.x(dice.whole(1, static_cast<int>(points.size())) - 1) = odd_one;
      const Matrix values = points.run(Program({call(operation, coordinate(0))}));
      for (Index q = 0; q < points.size(); ++q)
        EXPECT_THAT(values(q), testing::NanSensitiveDoubleEq(evaluate(operation, points.x(q), 0, 0)))
            << points.x(q);
    }
}

TEST(Formula, IsExactAtRoundArguments)
{
  const Points points(Array::LinSpaced(9, -4, 4));
  for (const char *formula :
       {"cos(pi*x)^2", "sin(pi*(x + 0.5))^2", "exp(x - x)", "1 + tanh(x - x)", "tanh(50 + x)"})
    EXPECT_TRUE((points.run(Program({parse_formula(formula, {{}, 1})})).array() == 1).all()) << formula;
}

TEST(Formula, DerivativesMatchDifferences)
{
  const double h = 1e-5;
  for (const std::string name : {"sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh",
                                 "atanh", "exp", "log", "log10", "sqrt", "abs", "erfc"})
  {
    const std::string text = name + "(x*y/r) * y^x + atan2(x, y)";
    const Matrix jet = jet_at(text, 0.4, 0.7, Channels::hessian);
    const Matrix along_x =
        (jet_at(text, 0.4 + h, 0.7, Channels::gradient) - jet_at(text, 0.4 - h, 0.7, Channels::gradient)) /
        (2 * h);
    const Matrix along_y =
        (jet_at(text, 0.4, 0.7 + h, Channels::gradient) - jet_at(text, 0.4, 0.7 - h, Channels::gradient)) /
        (2 * h);
    Eigen::RowVectorXd expected(5);
    expected << along_x(0), along_y(0), along_x(1), along_x(2), along_y(2);
    EXPECT_LT((jet.rightCols(5) - expected).norm(), 1e-7) << name;
  }
}

TEST(Formula, RefusesWhatMuparserWouldMisread)
{
  for (const std::string text : {"0,5", "x=3", "2x", "x**2", "sin(x", "x7", "nx"})
    EXPECT_REFUSED(parse_formula(text, {{}, 5}), text);
  EXPECT_REFUSED(parse_constants("x = 1"), "x");
  EXPECT_DOUBLE_EQ(parse_constants("a = 2, b = atan2(a, 1)/a").at("b"), std::atan2(2, 1) / 2);
}

TEST(Formula, RefusesChainedComparisons)
{
  for (const std::string text : {"0.4 < x < 0.6", "if(1 >= x + 1 > 0, 1, 0)", "0 < 2 < 1"})
    EXPECT_REFUSED(parse_formula(text, {{}, 1}), "chained");
  EXPECT_EQ(parse_formula("(1 < 2) + (2 < 3) < 3 && 2 * (1 < 2) > 1", {}).constant(), 1.);
}

TEST(Formula, HasZeroDerivativesOnAFlatBranch)
{
  const Expression curvature =
      derivative(derivative(parse_formula("max(x - 0.5, 0)^1.75 + sqrt(max(x - 0.5, 0))", {{}, 1}), 0), 0);
  const Matrix values = Points(Eigen::Vector2d(0.2, 1.5)).run(Program({curvature}));
  EXPECT_EQ(values(0), 0);
  EXPECT_CLOSE(values(1), 1.75 * 0.75 - 0.25, 1e-14);
}
} // namespace
} // namespace dealnn
