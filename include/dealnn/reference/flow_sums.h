// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/equation/flow.h>

namespace dealnn
{
/// The distance of a flow v from a flow u, and the sizes of u that the verdict divides by, summed over time.
class FlowDistance
{
public:
  explicit FlowDistance(const FlowEquation &equation)
    : equation(&equation), d(equation.d), velocity_sums(Vector::Zero(d))
  {
  }

  /// The integrals over a batch in space, given both jets up to the gradient.
  Vector sums(const Vector &weights, const Matrix &v, const Matrix &u) const;
  Index n_sums() const { return first_velocity + d; }

  enum Sum
  {
    slope_error,
    velocity_error,
    pressure_error,
    pressure_gap,
    slopes,
    velocities,
    pressures,
    pressure_total,
    volume,
    first_velocity
  };

  /// Adds the sums over all of space at one instant, with its weight in time.
  void add_instant(const Vector &sums, double weight);

  double energy() const;
  double l2() const { return std::sqrt(totals[velocity_error]) / spread(); }
  double plain_l2() const;
  double pressure() const;
  /// The L² norm of u less its mean, or 1 if that is at rounding level.
  double spread() const;

private:
  bool is_uniform() const;

  const FlowEquation *equation;
  int d;
  Eigen::Array<double, first_velocity, 1> totals = Eigen::Array<double, first_velocity, 1>::Zero();
  Vector velocity_sums;
};
} // namespace dealnn
