// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/driver/poisson_run.h>

namespace dealnn
{
/// Builds the explicit network from the exact solution, or else from the reference, and judges it.
Solution solve_by_construction(const PoissonEquation &equation, const Options &options, PoissonJudge &judge);
} // namespace dealnn
