// SPDX-License-Identifier: LGPL-2.1-or-later

#include "run.h"
#include "slabs.h"
#include <dealnn/driver/flow_task.h>
#include <dealnn/driver/trainer.h>

#include <nlohmann/json.hpp>

#include <ranges>

namespace dealnn
{
namespace
{
FlowSolution solve_by_training(const FlowEquation &equation, const Options &options, FlowJudge &judge)
{
  const auto saved_text = std::make_shared<std::string>();
  NetworkOptions from_file = options.network;
  from_file.kept_text = saved_text;
  const std::vector<double> ends = slab_ends(equation, from_file);
  const auto n_slabs = static_cast<int>(ends.size());
  const auto whole = std::make_shared<SlabField>();
  Index n_parameters = 0;
  FlowSolution solution;
  Summary &summary = solution.summary;
  nlohmann::json file;
  const auto with_earlier_slabs = [&](nlohmann::json last)
  {
    for (const char *list : {"pieces", "training"})
      if (file.contains(list))
        last[list].insert(last[list].begin(), file[list].begin(), file[list].end());
    last["slabs"] = n_slabs;
    last["slab_ends"] = ends;
    return last;
  };
  std::optional<FlowCandidate> so_far(FlowCandidate{*whole, {}, {}});
  std::string obstacle;
  double seconds = 0, least_viscosity = 0;
  for (int slab = 0; slab < n_slabs; ++slab)
  {
    const double start = slab == 0 ? 0 : ends[slab - 1], end = ends[slab];
    Options own = options;
    if (n_slabs > 1)
    {
      // Errors pile up, so the early slabs must do better. A very short one adds little to the norms.
      const double share = 0.9 * (slab + 2) / (n_slabs + 1) *
                           std::clamp(std::sqrt(equation.end_time / n_slabs / (end - start)) / 2, 1., 4.);
      own.tolerance = std::lerp(judge.least_estimate() / 0.95, options.tolerance,
                                slab + 1 < n_slabs ? share : std::min(share, 0.9));
    }
    own.started = std::chrono::steady_clock::now();
    own.time_limit =
        std::max(0., options.time_limit - options.elapsed() / Options::training_share) / (n_slabs - slab);
    own.network.slab = {slab, n_slabs};
    own.network.kept_text = saved_text;
    own.on_checkpoint = [&](const auto &save)
    { options.on_checkpoint([&] { return with_earlier_slabs(save()); }); };
    FlowTask task(equation, judge, own, start, end, slab == 0 ? nullptr : whole->slabs.at(start).get());
    Trainer trainer(task, own);
    const auto with_slab = [&](const Network &network)
    {
      whole->slabs[end] = std::make_shared<Network>(network);
      FlowCandidate joined = so_far->followed_by(task.candidate(network), end);
      joined.is_galerkin = trainer.chosen_form() == Form::galerkin && options.training.iterations != 0;
      return joined;
    };
    if (slab + 1 < n_slabs)
    {
      trainer.train_until(0.95 * own.tolerance);

      trainer.describe(summary);
      obstacle = obstacle.empty() ? trainer.obstacle : obstacle;
    }
    else
      summary = train_and_assess(trainer, 0.95 * own.tolerance,
                                 [&](const Network &network) { return judge.assess(with_slab(network)); });
    so_far.emplace(with_slab(trainer.best()));
    n_parameters += trainer.best().parameters.size();
    file = with_earlier_slabs(trainer.save());

    const int first_iteration = solution.history.empty() ? 0 : solution.history.back().iteration;
    for (const Progress &line : trainer.history)
      solution.history.push_back(
          {first_iteration + line.iteration, seconds + line.seconds, line.parameters, line.loss, line.error});
    seconds += summary.seconds["training"];
    if (trainer.best().space().is_linear() && !trainer.history.empty() &&
        summary.training->optimizer == name_of(OptimizerType::gauss_newton))
      least_viscosity = std::max(least_viscosity, task.least_viscosity);
  }

  summary.network->parameters = n_parameters;
  summary.training->iterations = static_cast<int>(solution.history.size());
  summary.seconds["training"] = seconds;
  if (least_viscosity > equation.viscosity)
  {
    summary.status = Status::not_met;
    summary.notes.push_back(std::format("Newton's method did not converge: it reached the viscosity {:.4g}, "
                                        "not {:.4g}. The flow may not be steady; try an End time.",
                                        least_viscosity, equation.viscosity));
  }
  if (summary.status == Status::not_met && !obstacle.empty())
    summary.notes.push_back("In an earlier slab of time: " + obstacle);
  solution.elements = elements_for_pictures(
      equation.domain, std::ranges::max(so_far->slabs | std::views::values, {}, &Partition::size));
  solution.picture = solution.network = whole;

  solution.save = [file] { return file; };
  return solution;
}
} // namespace

FlowSolution solve(const FlowEquation &equation, const Options &options)
{
  return run<FlowJudge>(equation, options, solve_by_training,
                        [](FlowJudge &judge, FlowSolution &solution)
                        {
                          if (const FlowReference *reference = judge.reference())
                            solution.reference_history = reference->solution;
                        });
}
} // namespace dealnn
