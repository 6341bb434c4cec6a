// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

namespace dealnn
{
/// The least eigenvalue of −Δ in the unit ball with ∂u/∂n + βu = 0. An infinite β means u = 0.
double ball_eigenvalue(int dimension, double beta);

/// The same on [0, 1], with a β at each end.
double interval_eigenvalue(double left_beta, double right_beta);
} // namespace dealnn
