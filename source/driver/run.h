// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/dense.h>
#include <dealnn/driver/audit.h>
#include <dealnn/driver/constructed_run.h>

namespace dealnn
{
/// Audits, constructs or trains a network, as the options say. `complete` adds what only the judge has.
template<typename Judge, typename Equation, typename Train, typename Complete>
auto run(const Equation &equation, const Options &given, const Train &train, const Complete &complete)
{
  const Options options = with_clock(given);
  options.check();
  const BlasThreads serial_blas(1);
  const Stopwatch stopwatch;
  Judge judge(equation, options);
  auto solution = is_audit(options) ? solve_by_audit(equation, options, judge)
                                    : (options.network.type == NetworkType::constructed
                                           ? solve_by_construction(equation, options, judge)
                                           : train(equation, options, judge));
  complete(judge, solution);
  solution.summary.seconds["total"] = stopwatch.seconds();
  return solution;
}

/// Elements that show what a network resolves. Null without a mesh.
inline std::shared_ptr<const Topology> elements_for_pictures(const Domain &domain,
                                                             const Partitions &partitions)
{
  return domain.mesh() == nullptr
             ? nullptr
             : ElementMesh(domain, domain.mesh()->topology).resolving(partitions, 2.1, 20000).topology;
}
} // namespace dealnn
