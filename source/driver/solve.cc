// SPDX-License-Identifier: LGPL-2.1-or-later

#include "runs.h"

#include <dealnn/algebra/dense.h>
#include <dealnn/driver/network_choice.h>
#include <dealnn/reference/element_file.h>

#include <nlohmann/json.hpp>

namespace dealnn
{
namespace
{
Solution solve_with(Judge &judge, const Options &options)
{
  if (is_audit(options))
    return solve_by_audit(judge, options);
  if (options.network.type == NetworkType::constructed)
    return solve_by_construction(judge, options);
  if (options.network.file.empty() && prefers_mesh_windows(judge.system, options))
    return solve_with_mesh_windows(judge, options, nullptr);
  if (!options.network.file.empty())
    if (const nlohmann::json saved = read_saved_network(options.network); has_mesh_windows(saved))
      return solve_with_mesh_windows(judge, options, &saved);
  return solve_by_training(judge, options);
}
} // namespace

Solution solve(const System &system, const Options &given)
{
  const Options options = with_clock(given);
  options.check();
  const BlasThreads serial_blas(1);
  const Stopwatch stopwatch;
  Judge judge(system, options);
  Solution solution = solve_with(judge, options);
  if (judge.bound && judge.bound->indicator)
  {
    solution.indicator = judge.bound->indicator;
    solution.elements = judge.bound->indicator->mesh.topology;
  }
  if (const Reference *reference = judge.reference())
    solution.reference = reference->history;
  solution.summary.seconds["total"] = stopwatch.seconds();
  return solution;
}
} // namespace dealnn
