// SPDX-License-Identifier: LGPL-2.1-or-later

#include "run.h"
#include <dealnn/assessment/foreign.h>
#include <dealnn/driver/mesh_windows.h>
#include <dealnn/driver/poisson_task.h>
#include <dealnn/driver/trainer.h>
#include <dealnn/reference/element_file.h>

#include <nlohmann/json.hpp>

namespace dealnn
{
namespace
{
Solution solve_by_training(const PoissonEquation &equation, const Options &options, PoissonJudge &judge)
{
  if (options.network.file.empty() && prefers_mesh_windows(equation, options))
    return solve_with_mesh_windows(equation, options, judge, nullptr);
  if (!options.network.file.empty())
    if (const nlohmann::json saved = read_saved_network(options.network); has_mesh_windows(saved))
      return solve_with_mesh_windows(equation, options, judge, &saved);
  PoissonTask task(equation, judge, options);
  Trainer trainer(task, options);
  Solution solution;
  solution.summary = train_and_assess(
      trainer, options.tolerance, [&](const Network &network)
      { return judge.assess(final_candidate(network, equation.domain, options.tolerance)); });
  if (task.has_diverged && solution.summary.status == Status::not_met)
    solution.summary.notes.emplace_back(
        "Newton's method did not converge. The equation may have no solution.");
  const auto network = std::make_shared<Network>(trainer.best());
  solution.picture = solution.network = network;
  solution.save = [file = trainer.save()] { return file; };
  solution.history = trainer.history;
  if (!judge.bound || !judge.bound->indicator)
    solution.elements = elements_for_pictures(equation.domain, network->partitions());
  return solution;
}
} // namespace

Solution solve(const PoissonEquation &equation, const Options &options)
{
  return run<PoissonJudge>(equation, options, solve_by_training,
                           [](PoissonJudge &judge, Solution &solution)
                           {
                             if (judge.bound && judge.bound->indicator)
                             {
                               solution.indicator = judge.bound->indicator;
                               solution.elements = judge.bound->indicator->mesh.topology;
                             }
                             if (const Reference *reference = judge.reference())
                               solution.reference = reference->solution;
                           });
}
} // namespace dealnn
