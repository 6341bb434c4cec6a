// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/reference/elliptic.h>

namespace dealnn
{
/// Newton's method for an equation with a lower-order term, from a guess with the right boundary values.
/// `rise` is less the equation's offset. Returns the term's moments, and throws std::domain_error if it does
/// not converge.
Matrix solve_with_term(const PoissonEquation &equation, EllipticSystem &system, const Matrix &loads,
                       Matrix &rise, double accuracy);
} // namespace dealnn
