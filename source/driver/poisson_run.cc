// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/driver/audit.h>
#include <dealnn/driver/constructed_run.h>
#include <dealnn/driver/poisson_task.h>
#include <dealnn/driver/trainer.h>

#include <nlohmann/json.hpp>

namespace dealnn
{
namespace
{
Solution solve_by_training(const PoissonEquation &equation, const Options &options, PoissonJudge &judge)
{
  PoissonTask task(equation, judge);
  Trainer trainer(task, options);
  Solution solution;
  solution.summary = train_and_assess(trainer, options.tolerance,
                                      [&](const Network &network) {
                                        return judge.assess({network, network.partitions_for_judging()});
                                      });
  const auto network = std::make_shared<Network>(trainer.best());
  solution.picture = solution.network = network;
  solution.save = [file = trainer.save()] { return file; };
  solution.history = trainer.history;
  if (const Mesh *mesh = equation.domain.mesh())
    solution.elements =
        ElementMesh(equation.domain, mesh->topology).resolving(network->partitions(), 2.1, 20000).topology;
  return solution;
}
} // namespace

Solution solve(const PoissonEquation &equation, const Options &options)
{
  options.check();
  const SerialBlas serial_blas;
  const Stopwatch stopwatch;
  PoissonJudge judge(equation, options);
  Solution solution = is_audit(options) ? solve_by_audit(equation, options, judge)
                                        : (options.network.type == NetworkType::constructed
                                               ? solve_by_construction(equation, options, judge)
                                               : solve_by_training(equation, options, judge));
  if (judge.bound && judge.bound->indicator)
  {
    solution.indicator = judge.bound->indicator;
    solution.elements = judge.bound->indicator->mesh.topology;
  }
  if (const Reference *reference = judge.reference())
    solution.reference = reference->solution;
  solution.summary.seconds["total"] = stopwatch.seconds();
  return solution;
}
} // namespace dealnn
