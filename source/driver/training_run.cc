// SPDX-License-Identifier: LGPL-2.1-or-later

#include "runs.h"

#include <dealnn/driver/trainer.h>
#include <dealnn/field/snapshot.h>

#include <nlohmann/json.hpp>

namespace dealnn
{
namespace
{
/// Without an energy to minimise, the last assessment's finer rule may find a little more than the estimate
/// did.
constexpr double training_margin = 0.95;

/// A slab's share of the tolerance, and of the time that is left.
Options options_for_slab(const Options &options, Judge &judge, const std::vector<double> &ends,
                         const int slab)
{
  constexpr double last_share = 0.9, most_relief = 4;
  const auto n_slabs = static_cast<int>(ends.size());
  Options own = options;
  if (n_slabs == 1)
    return own;
  // Errors pile up, so the early slabs must do better. A very short one adds little to the norms.
  const double duration = ends[slab] - (slab == 0 ? 0 : ends[slab - 1]),
               share = last_share * (slab + 2) / (n_slabs + 1) *
                       std::clamp(std::sqrt(ends.back() / n_slabs / duration) / 2, 1., most_relief);
  own.tolerance = std::lerp(judge.least_estimate() / training_margin, options.tolerance,
                            slab + 1 < n_slabs ? share : std::min(share, last_share));
  own.started = std::chrono::steady_clock::now();
  own.time_limit =
      std::max(0., options.time_limit - options.elapsed() / Options::training_share) / (n_slabs - slab);
  own.network.slab = {slab, n_slabs};
  return own;
}

/// Elements that show what a network resolves.
std::shared_ptr<const Topology> elements_for_pictures(const Domain &domain, const Candidate &candidate)
{
  constexpr double size_ratio = 2.1; // An element may span two leaves.
  constexpr Index most_elements = 20000;
  const Partitions finest = std::ranges::max(candidate.slabs | std::views::values, {},
                                             [](const Partitions &own) { return own.of(0).size(); });
  return ElementMesh(domain, domain.mesh()->topology).resolving(finest, size_ratio, most_elements).topology;
}
} // namespace

Solution solve_by_training(Judge &judge, const Options &given)
{
  const System &system = judge.system;
  Options options = given;
  options.network.kept_text = std::make_shared<std::string>();
  const std::vector<double> ends = slab_ends(system, options.network);
  nlohmann::json file;
  const auto with_earlier_slabs = [&](nlohmann::json last)
  {
    for (const char *list : {"pieces", "training"})
      if (file.contains(list))
        last[list].insert(last[list].begin(), file[list].begin(), file[list].end());
    if (system.is_unsteady())
      last.update({{"slabs", ends.size()}, {"slab_ends", ends}});
    return last;
  };
  options.on_checkpoint = [&](const auto &save)
  { given.on_checkpoint([&] { return with_earlier_slabs(save()); }); };

  const auto whole = std::make_shared<SlabField>();
  Candidate so_far{*whole, Partition()};
  Solution solution;
  Summary &summary = solution.summary;
  std::string obstacle;
  Index n_parameters = 0;
  double seconds = 0, easing = 1;
  for (int slab = 0; slab < ends.size(); ++slab)
  {
    const double start = slab == 0 ? 0 : ends[slab - 1], end = ends[slab];
    const Options own = options_for_slab(options, judge, ends, slab);
    const double target = (system.has_energy ? 1 : training_margin) * own.tolerance;
    Task task(judge, own, start, end, slab == 0 ? nullptr : whole->slabs.at(start).get());
    Trainer trainer(task, own);
    const auto assess = [&](const Network &network)
    {
      whole->slabs[end] = std::make_shared<Network>(network);
      Candidate all = system.is_unsteady() ? so_far : task.candidate(network, true);
      if (system.is_unsteady())
        all.append(task.candidate(network, true), end);
      all.is_galerkin = trainer.chosen_form() == Form::galerkin && options.training.iterations != 0;
      return judge.assess(all);
    };
    if (slab + 1 < ends.size())
    {
      trainer.train_until(target);
      trainer.describe(summary);
      obstacle = obstacle.empty() ? trainer.obstacle : obstacle;
    }
    else
      summary = train_and_assess(trainer, target, assess);
    whole->slabs[end] = std::make_shared<Network>(trainer.best());
    so_far.append(task.candidate(trainer.best(), false), end);

    n_parameters += trainer.best().parameters.size();
    file = with_earlier_slabs(trainer.save());
    const int first_iteration = solution.history.empty() ? 0 : solution.history.back().iteration;
    for (const Progress &line : trainer.history)
      solution.history.push_back(
          {first_iteration + line.iteration, seconds + line.seconds, line.parameters, line.loss, line.error});
    seconds += summary.seconds["training"];
    easing = std::max(easing, task.least_easing.value_or(1));
  }

  summary.network->parameters = n_parameters;
  if (ends.size() > 1)
    summary.training->iterations = static_cast<int>(solution.history.size());
  summary.seconds["training"] = seconds;
  if (easing > 1)
  {
    summary.status = Status::not_met;
    summary.notes.push_back(system.why_diverged(easing) + ".");
  }
  if (summary.status == Status::not_met && !obstacle.empty())
    summary.notes.push_back("In an earlier slab of time: " + obstacle);
  if (system.domain.mesh() != nullptr && !(judge.bound && judge.bound->indicator))
    solution.elements = elements_for_pictures(system.domain, so_far);
  solution.picture = solution.network = system.is_unsteady() ? whole : whole->slabs.at(0);
  solution.save = [file] { return file; };
  return solution;
}
} // namespace dealnn
