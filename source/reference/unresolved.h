// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/equation/poisson.h>
#include <dealnn/reference/element_field.h>

namespace dealnn
{
/// Elements of two degrees can miss the same small feature of the data, and then agree. These estimate what
/// that hides.

/// For each element that is large beside a feature of k, the share of its energy that may be wrong: the
/// product of the means of k and of 1/k, less one.
Vector unresolved_diffusion(const PoissonEquation &equation, const ElementMesh &mesh);

/// For each element that is large beside a feature of a source or an inflow, the energy that this may cause.
Vector unresolved_loads(const PoissonEquation &equation, const ElementMesh &mesh, int degree);

/// What a solution misses of the Dirichlet data between its nodes, as its effect inside.
struct BoundaryMiss
{
  /// By element.
  Vector energies;
  double l2 = 0;
};
BoundaryMiss boundary_miss(const PoissonEquation &equation, const ElementField &solution);
} // namespace dealnn
