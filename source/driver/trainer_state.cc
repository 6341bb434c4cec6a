// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/driver/trainer.h>
#include <dealnn/space/archive.h>

namespace dealnn
{
void Trainer::archive(Archive &state)
{
  state("network", network);
  state("best", best_network);
  state("density", density);
  state("stiffening", stiffening);
  state("scales", scales);
  state("error_before_growth", error_before_growth);
  state("error_at_last_gain", error_at_last_gain);
  state("added_points_last", added_points_last);
  state("futile_stages", n_futile_stages);
  state("iteration", progress.iteration);
  state("best_error", best_progress.error);
  state("best_loss", best_progress.loss);

  Archive of_stage = state.part("stage");
  of_stage("steps", stage.n_steps);
  of_stage("next_judging", stage.next_judging);
  of_stage("last_gain", stage.last_gain);
  of_stage("best_error", stage.best_error);
  of_stage("error_at_gain", stage.error_at_gain);
  of_stage("error", stage.error);
  of_stage("judged_loss", stage.judged_loss);
  of_stage("best_parameters", stage.best_parameters);
  of_stage("is_over", stage.is_over);

  if (state.is_reading)
  {
    for (const Network *own : {&network, &best_network})
      choice.require_fit(*own);
    const auto fits = [&](const Vector &values)
    { return values.size() == 0 || values.size() == network.parameters.size(); };
    if (!fits(scales) || !fits(stage.best_parameters) || density < 1 || density > 1024)
      throw std::length_error("it does not match the network");
  }
  choice.archive(state, network);
  task.archive(state, network);
  if (stage.n_steps == 0 || solves_directly())
    return;
  if (state.is_reading)
    prepare();
  Archive of_optimizer = state.part("optimizer");
  optimizer->archive(of_optimizer);
}

nlohmann::json Trainer::state()
{
  nlohmann::json own{{"form", name_of(form)}, {"method", name_of(optimizer_type)}};
  Archive writer(own, false);
  archive(writer);
  return own;
}

nlohmann::json Trainer::save()
{
  nlohmann::json file = to_json(best_network);
  file["training"].push_back(state_at_end ? *state_at_end : state());
  file["training"][0]["check"] = best_progress.error;
  return file;
}

void Trainer::resume()
try
{
  // The state belongs to the problem for which the saved network has the error that it had then.
  const double error = judge();
  nlohmann::json stored = choice.saved_state ? *choice.saved_state : nlohmann::json::object();
  if (!stored["check"].is_number() || std::abs(error / stored["check"].get<double>() - 1) > 1e-3 ||
      stored["form"] != name_of(form) || stored["method"] != name_of(optimizer_type))
    return;
  if (error <= options.tolerance)
    return;
  stage = {};
  Archive reader(stored, true);
  archive(reader);
  first_iteration = progress.iteration;
}
catch (const std::exception &error)
{
  throw InputError("Network/File", std::format("the state of training in '{}' is damaged: {:.200}",
                                               options.network.file, error.what()));
}
} // namespace dealnn
