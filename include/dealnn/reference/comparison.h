// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/equation/system.h>
#include <dealnn/reference/element_field.h>

namespace dealnn
{
/// Relative errors by the names that the verdict gives them: "energy", "l2", and each further unknown's.
using Errors = std::map<std::string, double>;

/// The names of the figures that decide, each with the multiple of the tolerance that it may be.
std::vector<std::pair<std::string, double>> deciding_figures(const System &system);

/// The largest of those, in units of the tolerance's own figure.
double leading(const System &system, const Errors &errors);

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
  Errors errors;
  /// Relative standard errors, if the points are independent samples.
  Errors doubts;
  double size_doubt = 0;
  bool is_constant = false;
};

/// Sums a comparison over instants of time. A steady problem has one, at time 0 and of weight 1.
class Distance
{
public:
  explicit Distance(const System &system);

  /// The integrator is the field's, for that time.
  void add_exact(const Field &field, const Integrator &of_field, double time = 0, double weight = 1);
  void add_itself(const Integrator &of_field);

  /// Both fields are in space alone. This integrates over the reference's elements, cut as finely as the
  /// field's partitions ask, and returns three rows: each element's squared distance in energy, its volume,
  /// and the reference's energy there.
  Matrix add_reference(const Field &field, const Partitions &partitions, const ElementField &reference,
                       double time = 0, double weight = 1);
  void add_on(const Batches &batches, const Field &field, const Field &solution);

  Comparison result() const;

private:
  Integrands integrands(const State &v, const State &u) const;
  /// The field's value at one point for each component whose level floats. A large one would cost digits.
  Vector levels_of(const Field &field, const Points &point) const;
  std::map<Place, Program> for_pairs(const Field &field, const Field &solution, double time) const;
  void add(const Integrals &integrals, double weight);

  const System &system;
  Vector totals, standard_errors;
};

Comparison compare_with_field(const System &system, const Field &field, const Field &solution,
                              const Batches &batches);

/// The sizes of the field itself.
Comparison measure_sizes(const System &system, const Integrator &of_field);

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
