// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/space/layered.h>

namespace dealnn
{
/// Bounds, for weights in [−B, B] and |x| ≤ 1, on a net's value and gradient, and on how fast these change
/// with the largest change of a weight.
struct NetBounds
{
  double value, gradient, value_lipschitz, gradient_lipschitz;
};

/// Nothing for an activation that is not bounded.
std::optional<NetBounds> net_bounds(const Architecture &architecture, int dimension, double weight_bound);

/// The C for which the largest gap between the sampled and the true energy, over all such weights, is at most
/// C/√n on average, with n samples each in the unit ball and on its sphere. `source_bound` bounds |f|.
double gap_constant(const NetBounds &bounds, Index n_parameters, int dimension, double weight_bound,
                    double beta, double source_bound);
} // namespace dealnn
