// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/driver/poisson_run.h>

namespace dealnn
{
/// Whether a network without a file gets windows that follow the mesh, by the options or by default.
bool prefers_mesh_windows(const PoissonEquation &equation, const Options &options);

/// Solves, judges and refines until the tolerance is met or nothing more can be done. `saved` is null, or the
/// contents of a network.json to go on from.
Solution solve_with_mesh_windows(const PoissonEquation &equation, const Options &options, PoissonJudge &judge,
                                 const nlohmann::json *saved);
} // namespace dealnn
