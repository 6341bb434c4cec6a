// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/assessment/flow_judge.h>
#include <dealnn/driver/poisson_run.h>

namespace dealnn
{
struct FlowSolution : Solution
{
  /// Null where there is none.
  std::shared_ptr<const FlowHistory> reference_history;
};

/// Trains a network for each slab of time in turn, or constructs one, and judges the whole.
FlowSolution solve(const FlowEquation &equation, const Options &options);

/// Theorem 2: explicit networks for the exact solution's velocity and pressure, with their residuals and
/// bounds.
FlowSolution solve_by_construction(const FlowEquation &equation, const Options &options, FlowJudge &judge);
} // namespace dealnn
