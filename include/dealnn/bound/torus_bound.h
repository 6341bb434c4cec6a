// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/equation/flow.h>

namespace dealnn
{
/// An upper bound on the velocity's error in L² over space and time, for a smooth periodic field on a torus.
/// It needs only the field's residuals and the data. `slab_ends` are the times at which the field may jump,
/// and `n_points` a number of points along each axis that resolves it. Infinite if the growth of
/// perturbations overwhelms it.
double torus_bound(const FlowEquation &equation, const Field &field, const std::vector<double> &slab_ends,
                   int n_points);
} // namespace dealnn
