// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/equation/poisson.h>
#include <dealnn/reference/effort.h>
#include <dealnn/reference/elliptic.h>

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
  /// Where its error lies, by element.
  Vector indicators;
  /// For the bound, which solves with the same matrix.
  std::shared_ptr<const EllipticSystem> system;
};

/// The Galerkin solution of a degree on given elements. A guess, which may be null, lives on elements of the
/// same cells. Throws std::domain_error if the solve fails.
std::shared_ptr<const ElementField> solve_on(const PoissonEquation &equation, const ElementMesh &mesh,
                                             int degree, double tolerance, const ElementField *guess);

/// The solution of one degree more than such a solution. Its estimated error is twice their distance, plus
/// what the elements do not resolve of the source.
Reference reference_above(const PoissonEquation &equation, const ElementField &lower, double tolerance);

/// Refines until the estimated error is a fifth of the tolerance, or the effort is spent. Nothing is returned
/// if the mesh itself does not fit in the memory.
std::optional<Reference> solve_reference(const PoissonEquation &equation, double tolerance,
                                         const Effort &effort);

/// The mesh after its global refinements, and with enough elements for an estimate to mean something.
ElementMesh first_elements(const Domain &domain);

inline bool is_rounding(const double norm, const double whole)
{
  return !(norm > 1e-11 * whole && norm > 1e-150);
}

/// A norm to divide by: one at the rounding level of the whole function is replaced by 1, for an absolute
/// figure.
inline double divisor(const double norm, const double whole)
{
  return is_rounding(norm, whole) ? 1 : norm;
}
} // namespace dealnn
