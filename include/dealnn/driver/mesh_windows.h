// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/driver/poisson_run.h>

namespace dealnn
{
/// Whether the mesh should be cut where k jumps. That is for windows on the mesh alone: other networks would
/// fall into pieces.
bool wants_fitted_mesh(const PoissonProblem &problem, const Options &options);

/// Whether a network without a file gets windows that follow the mesh, by the options or by default.
bool prefers_mesh_windows(const PoissonEquation &equation, const Options &options);

/// Solves, judges and refines until the tolerance is met or nothing more can be done. `saved` is null, or the
/// contents of a network.json to go on from.
Solution solve_with_mesh_windows(const PoissonEquation &equation, const Options &options, PoissonJudge &judge,
                                 const nlohmann::json *saved);

/// Judges a field of the domain's own cells, with a reference and a bound on its elements.
Summary assess_on_its_elements(const PoissonEquation &equation, const ElementField &field,
                               PoissonJudge &judge);
} // namespace dealnn
