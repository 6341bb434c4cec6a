// SPDX-License-Identifier: LGPL-2.1-or-later

#include "run.h"
#include <dealnn/driver/flow_task.h>
#include <dealnn/driver/trainer.h>

#include <nlohmann/json.hpp>

namespace dealnn
{
namespace
{
constexpr double max_slabs = 1000;

/// A slab lasts as long as the flow takes to cross the domain four times at its peak speed, or viscosity to
/// damp it.
int n_slabs_for(const FlowEquation &equation)
{
  const double by_convection = equation.end_time * equation.speed / equation.length / 4;
  const double by_diffusion = std::min(16., equation.end_time * equation.viscosity * equation.d *
                                                std::pow(M_PI / equation.length, 2) / 8);
  if (by_convection > max_slabs)
    throw InputError(
        "Equation/End time",
        std::format("it needs {:.3g} slabs of time, past the limit of {:.0f}", by_convection, max_slabs));
  return static_cast<int>(std::ceil(std::max({1., by_convection, by_diffusion})));
}

FlowSolution solve_by_training(const FlowEquation &equation, const Options &options, FlowJudge &judge)
{
  const int n_slabs = n_slabs_for(equation);
  const auto whole = std::make_shared<SlabField>();
  const auto saved_text = std::make_shared<std::string>();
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
    return last;
  };
  std::optional<FlowCandidate> so_far(FlowCandidate{*whole, {}, {}});
  std::string obstacle;
  double seconds = 0, least_viscosity = 0;
  const Stopwatch stopwatch;
  for (int slab = 0; slab < n_slabs; ++slab)
  {
    const double start = equation.end_time * slab / n_slabs, end = equation.end_time * (slab + 1) / n_slabs;
    Options own = options;
    // Errors pile up, so the early slabs must do better.
    own.tolerance = options.tolerance * (n_slabs == 1 ? 1 : 0.9 * (slab + 2) / (n_slabs + 1));
    own.time_limit = (options.time_limit - (slab == 0 ? 0 : stopwatch.seconds())) / (n_slabs - slab);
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
  solution.elements = elements_for_pictures(equation.domain, so_far->partition);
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
