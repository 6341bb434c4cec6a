// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/equation/poisson.h>
#include <dealnn/reference/effort.h>
#include <dealnn/reference/lagrange.h>

namespace dealnn
{
/// A finite element solution, with an estimate of its own error.
struct Reference
{
  std::shared_ptr<const ElementField> solution;
  Index unknowns = 0;
  double energy = 0, integral = 0;
  /// Relative, as in the verdict.
  double energy_error = INFINITY, l2_error = INFINITY;
  /// ∮k ∂u/∂n for each part of the boundary.
  std::map<int, double> fluxes;
};

/// Refines Q_p until its estimated error is a fifth of the tolerance, or the effort is spent. The estimate is
/// twice the distance to the solution of degree p − 1, plus what the elements do not resolve of the source.
/// Nothing is returned if the mesh itself is too large.
std::optional<Reference> solve_reference(const PoissonEquation &equation, double tolerance,
                                         const Effort &effort);

/// The mesh after its global refinements, and with enough elements for an estimate to mean something.
ElementMesh first_elements(const Domain &domain);

/// A norm to divide by: one at the rounding level of the whole function is replaced by 1, for an absolute
/// figure.
inline double divisor(const double norm, const double whole)
{
  return norm > 1e-11 * whole && norm > 1e-150 ? norm : 1;
}
} // namespace dealnn
