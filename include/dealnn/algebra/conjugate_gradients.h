// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/matrix.h>

#include <functional>

namespace dealnn
{
using Operator = std::function<Vector(const Vector &)>;

/// Whether to stop, given by how much the squared energy norm of the error has fallen so far, and a guess at
/// what is left of it.
using StopRule = std::function<bool(double gained, double left)>;

/// Preconditioned conjugate gradients from zero. Throws std::domain_error if they break down or never stop.
Vector conjugate_gradients(const Operator &product, const Operator &preconditioner, Vector residual,
                           const StopRule &is_enough);
} // namespace dealnn
