// SPDX-License-Identifier: LGPL-2.1-or-later

#include "helpers.h"

#include <dealnn/driver/approximation.h>
#include <dealnn/parameters/text.h>
#include <dealnn/theory/precision.h>

#include <nlohmann/json.hpp>

namespace dealnn
{
namespace
{
ConstructionOptions options_for(const int n_cells, const int smoothness, const int derivatives)
{
  ConstructionOptions options;
  options.cell_size = 1. / n_cells;
  options.smoothness = smoothness;
  options.derivatives = derivatives;
  return options;
}

std::string box_text(const int dimension)
{
  return joined(std::vector<std::string>(dimension, "0, 1"), "; ");
}

TEST(Construction, MatchesTheWindowedSine)
{
  for (const OracleRow &row : oracle("windowed_sine"))
  {
    const Approximation result =
        approximate({"", "sin(2*pi*x)"}, options_for(row.whole("N"), row.whole("m"), 2), {});
    EXPECT_CLOSE(result.summary.construction->numbers.at("alpha"), row["alpha"], 1e-12);
    EXPECT_CLOSE(result.construction->windowed.derivatives(Matrix::Constant(1, 1, 0.3), 0)(0, 0),
                 row["value_at_0.3"], 1e-11);
    for (int k = 0; k <= 2; ++k)
    {
      EXPECT_CLOSE(result.summary.orders[k].at("windowed_error"), row[std::format("error_W{}", k)], 1e-4);
      EXPECT_CLOSE(result.summary.orders[k].at("network_error"), row[std::format("error_W{}", k)], 1e-2);
    }
  }
}

TEST(Construction, StaysBelowTheBoundForRandomFunctions)
{
  Dice dice(8);
  for (int draw = 0; draw < 14; ++draw)
  {
    const int d = draw < 12 ? 1 + draw % 2 : draw - 9, m = d > 2 ? 2 : dice.whole(1, 5);
    const std::string function = dice.wave(d, 5) + " * exp(" + dice.wave(d, 1) + ")";
    const Summary summary =
        approximate({"", function, box_text(d)},
                    options_for(d > 2 ? 2 : dice.whole(2, 5), m, dice.whole(0, m - 1)), {})
            .summary;
    for (const Numbers &order : summary.orders)
    {
      EXPECT_LE(order.at("network_error"), order.at("bound")) << function;
      EXPECT_CLOSE(order.at("network_error"), order.at("windowed_error"), 1e-2) << function;
    }
    for (const int layer : {0, 1})
      EXPECT_LE(summary.network->widths[layer], summary.construction->width_limits[layer]);
  }
}

TEST(Construction, EachKindOfPolynomialReproducesACubic)
{
  for (const LocalPolynomials kind :
       {LocalPolynomials::moments, LocalPolynomials::projection, LocalPolynomials::taylor})
  {
    ConstructionOptions options = options_for(2, 4, 1);
    options.polynomials = kind;
    const Summary summary = approximate({"", "x^3 - 2*x*y^2 + y + 1", "-1, 0; 1, 2.5"}, options, {}).summary;
    EXPECT_LT(summary.orders[1].at("network_error"), 1e-10);
    EXPECT_LT(summary.orders[1].at("reference_error"), 1e-10);
  }
}

template<typename Number>
Number plain_evaluation(const nlohmann::json &file, const std::vector<Number> &x)
{
  using std::tanh;
  const auto number = [](const nlohmann::json &entry)
  {
    return static_cast<Number>(entry.is_string() ? Real<60>(entry.get<std::string>())
                                                 : Real<60>(entry.get<double>()));
  };
  std::vector<Number> hidden;
  for (const auto &neuron : file["first_layer"])
  {
    Number sum = number(neuron["bias"]);
    for (std::size_t i = 0; i < x.size(); ++i)
      sum += number(neuron["weights"][i]) * x[i];
    hidden.push_back(tanh(sum));
  }
  Number output = 0;
  for (const auto &group : file["second_layer"])
    for (const auto &neuron : group["neurons"])
    {
      Number sum = number(neuron["bias"]);
      for (std::size_t i = 0; i < group["inputs"].size(); ++i)
        sum += number(neuron["weights"][i]) * hidden.at(group["inputs"][i]);
      output += number(neuron["output_weight"]) * tanh(sum);
    }
  return output;
}

TEST(Construction, SavedWeightsWorkInAPlainLoop)
{
  for (const int digits : {16, 50})
  {
    ConstructionOptions options = options_for(4, 4, 1);
    options.digits = digits;
    const auto construction = approximate({"", "sin(x + 2*y)", box_text(2)}, options, {}).construction;
    const auto file = nlohmann::json::parse(construction->network->weights().dump());
    const double value = digits == 16 ? plain_evaluation<double>(file, {0.3, 0.55})
                                      : static_cast<double>(plain_evaluation<Real<50>>(file, {0.3, 0.55}));
    const Points point(Eigen::RowVector2d(0.3, 0.55));
    EXPECT_NEAR(value, construction->network->evaluate(point, Channels::value)(0, 0),
                digits == 16 ? 1e-7 : 1e-15);
    EXPECT_NEAR(value, construction->windowed.evaluate(point, Channels::value)(0, 0),
                digits == 16 ? 1e-5 : 1e-14);
    EXPECT_NEAR(value, std::sin(1.4), 1e-2);
  }
}

TEST(Construction, FindsTheCoarsestGrid)
{
  ConstructionOptions options;
  const Summary summary = approximate({"", "exp(3*x)"}, options, 1e-4).summary;
  EXPECT_EQ(summary.status, Status::met);
  options.cell_size = 1 / (1 / summary.construction->numbers.at("cell_size") - 1);
  EXPECT_EQ(approximate({"", "exp(3*x)"}, options, 1e-4).summary.status, Status::not_met);
}

TEST(Construction, RefusesBadInput)
{
  EXPECT_REFUSED(approximate({"", "x"}, options_for(4, 2, 2), {}), "must be less");
  EXPECT_REFUSED(approximate({"", "x", "0, 1.1"}, options_for(4, 2, 1), {}), "does not divide");
  EXPECT_REFUSED(approximate({"", "log(x)"}, options_for(4, 2, 1), {}), "finite");
  EXPECT_REFUSED(approximate({"", "1/(x - 1/pi)"}, options_for(4, 2, 1), {}), "pole");
  EXPECT_REFUSED(approximate({"", "x", box_text(3)}, options_for(1000, 4, 1), {}), "past the limit");
}
} // namespace
} // namespace dealnn
