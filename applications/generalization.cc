// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/application/poisson_application.h>

#include <dealnn/driver/study.h>
#include <dealnn/output/results.h>

#include <iostream>

namespace dealnn
{
class Generalization : public PoissonApplication
{
public:
  Generalization()
    : PoissonApplication("dealnn-generalization",
                         "Measures and bounds the gap between the sampled and the true Deep Ritz energy.")
  {
    parameters.add_section("Study", settings.keys(bind));
  }

private:
  Outcome run() override
  {

    settings.on_progress = [this](const std::string &part, const Index done, const Index total)
    { show_progress(std::format("{}: {} of {}", part, done, total)); };
    const Study study = study_generalization(prepare_solver(), problem, options, settings);

    nlohmann::json result = to_json(study.summary);
    if (!study.gaps.empty())
      result["gap"] = {{"sizes", study.sizes}, {"measured", study.gaps}, {"slope", study.gap_slope}};
    if (!study.gaps.empty() && !study.bounds.empty())
      result["gap"].update({{"bound", study.bounds}, {"constant", study.constant}});
    if (!study.trained_gaps.empty())
      result["trained"] = {
          {"sizes", study.sizes}, {"gap", study.trained_gaps}, {"error", study.trained_errors}};
    if (study.penalties.size() > 1)
      result["penalty"] = {
          {"values", study.penalties}, {"distance", study.distances}, {"slope", study.penalty_slope}};
    return {result, {}, table(study), verdict(study.summary)};
  }

  static std::string table(const Study &study)
  {
    std::string text = std::format("\n  {:>8} {:>12} {:>12} {:>12} {:>14}\n", "n", "gap", "bound",
                                   "trained gap", "trained error");
    for (std::size_t i = 0; i < study.sizes.size(); ++i)
    {
      const auto entry = [&](const std::vector<double> &list)
      { return list.empty() ? "-" : std::format("{:.4g}", list[i]); };
      text += std::format("  {:>8} {:>12} {:>12} {:>12} {:>14}\n", study.sizes[i], entry(study.gaps),
                          entry(study.bounds), entry(study.trained_gaps), entry(study.trained_errors));
    }
    if (!study.gaps.empty())
      text += std::format("  The gap falls as n^{:.3f}.\n", study.gap_slope);
    if (study.penalties.size() < 2)
      return text;
    text += std::format("\n  {:>8} {:>38}\n", "lambda", "L2 distance to the Dirichlet solution");
    for (std::size_t i = 0; i < study.penalties.size(); ++i)
      text += std::format("  {:>8g} {:>38.4g}\n", study.penalties[i], study.distances[i]);
    return text + std::format("  The distance falls as lambda^{:.3f}.\n", study.penalty_slope);
  }

  StudyOptions settings;
};
} // namespace dealnn

int main(int argc, char **argv)
{
  return dealnn::Generalization().main(argc, argv);
}
