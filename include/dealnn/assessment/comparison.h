// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/equation/poisson.h>
#include <dealnn/reference/poisson_reference.h>

namespace dealnn
{
/// The distance of a field v from a solution u, and the sizes of u that the verdict divides by.
struct Comparison
{
  double energy() const { return energy_distance / energy_size; }
  double l2() const { return l2_distance / l2_spread; }
  /// The relative error of the literature, which an offset flatters.
  double plain_l2() const { return l2_distance / l2_size; }

  double energy_distance = 0, l2_distance = 0;
  /// Of u less its best constant, of u less its mean, and of u. Each is 1 if it is at rounding level.
  double energy_size = 1, l2_spread = 1, l2_size = 1;
  /// Relative standard errors, if the points are independent samples.
  double energy_doubt = 0, l2_doubt = 0, size_doubt = 0;
  bool is_constant = false;
};

Comparison compare_with_exact(const PoissonEquation &equation, const Integrator &of_field);

/// Integrates over the reference's elements, cut as finely as the field's partitions ask.
Comparison compare_with_reference(const PoissonEquation &equation, const Field &field,
                                  const Partitions &partitions, const ElementField &reference);

Comparison compare_with_field(const PoissonEquation &equation, const Field &field, const Field &solution,
                              const Batches &batches);

/// The sizes of the field itself.
Comparison measure_sizes(const PoissonEquation &equation, const Integrator &of_field);
} // namespace dealnn
