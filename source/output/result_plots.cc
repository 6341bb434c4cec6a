// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/output/result_plots.h>

#include <nlohmann/json.hpp>

namespace dealnn
{
namespace
{
using Json = nlohmann::json;
using Series = std::vector<double>;

void add_history(const Json &result, const std::vector<Progress> &history, std::vector<Plot> &plots)
{
  Chart::Curve errors{"estimated error", {}, {}}, losses{"", {}, {}};
  const std::size_t stride = 1 + history.size() / 2000;
  for (std::size_t i = 0; i < history.size(); ++i)
    for (const auto &[curve, value] :
         {std::pair(&errors, history[i].error), std::pair(&losses, i % stride == 0 ? history[i].loss : NAN)})
      if (std::isfinite(value))
      {
        curve->x.push_back(history[i].iteration);
        curve->y.push_back(value);
      }
  if (errors.x.empty())
    return;
  add_chart(
      "Convergence",
      {"iteration",
       Chart::logarithmic,
       {errors, {"tolerance", {errors.x.front(), errors.x.back()}, Series(2, result.at("tolerance")), true}}},
      plots);
  const bool is_positive = std::ranges::all_of(losses.y, [](const double loss) { return loss > 0; });
  add_chart("Loss", {"iteration", is_positive ? Chart::logarithmic : Chart::linear, {losses}}, plots);
}

void add_construction(const Json &result, std::vector<Plot> &plots)
{
  Chart orders{"order k", Chart::logarithmic, {}};
  for (const auto &[name, label] : {std::pair("network_error", "network"),
                                    std::pair("reference_error", "FEM"), std::pair("bound", "Theorem 1")})
  {
    Chart::Curve &curve =
        orders.curves.emplace_back(Chart::Curve{label, {}, {}, name == std::string("bound")});
    for (const Json &order : result.value("orders", Json::array()))
    {
      curve.x.push_back(static_cast<double>(curve.x.size()));
      curve.y.push_back(order.value(name, double(NAN)));
    }
  }
  add_chart("Error and bound in the Sobolev norm of order k", orders, plots);

  if (!result.contains("theorem2"))
    return;
  const auto three = [](const Json &of)
  { return Series{of.at("momentum"), of.at("divergence"), of.at("initial")}; };
  add_chart("Residuals and their bounds",
            {"1 momentum, 2 divergence, 3 initial",
             Chart::logarithmic,
             {{"measured", {1, 2, 3}, three(result.at("residuals"))},
              {"Theorem 2", {1, 2, 3}, three(result.at("theorem2")), true}}},
            plots);
}

void add_study(const Json &result, std::vector<Plot> &plots)
{
  const auto series = [&](const char *path) { return result.value(Json::json_pointer(path), Series()); };
  const Series n = series("/gap/sizes");
  add_chart("The generalization gap and its bound",
            {"samples",
             Chart::doubly_logarithmic,
             {{"measured", n, series("/gap/measured")}, {"bound", n, series("/gap/bound"), true}}},
            plots);
  add_chart("Trained nets",
            {"samples",
             Chart::doubly_logarithmic,
             {{"gap", n, series("/trained/gap")}, {"energy error", n, series("/trained/error")}}},
            plots);
  add_chart(
      "Distance from the Dirichlet solution",
      {"penalty", Chart::doubly_logarithmic, {{"", series("/penalty/values"), series("/penalty/distance")}}},
      plots);
}
} // namespace

std::vector<Plot> result_plots(const Json &result, const std::vector<Progress> &history)
{
  std::vector<Plot> plots;
  add_history(result, history, plots);
  add_construction(result, plots);
  add_study(result, plots);
  return plots;
}
} // namespace dealnn
