// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/reference/flow_sums.h>
#include <dealnn/reference/poisson_reference.h>

namespace dealnn
{
Vector FlowDistance::sums(const Vector &weights, const Matrix &v, const Matrix &u) const
{
  const Vector errors = (v - u).cwiseAbs2().transpose() * weights,
               squares = u.cwiseAbs2().transpose() * weights, firsts = u.transpose() * weights;
  const Index p = Index(d) * (1 + d);
  Vector result = Vector::Zero(n_sums());
  for (Index a = 0; a < d; ++a)
  {
    result[slope_error] += errors.segment(a * (1 + d) + 1, d).sum();
    result[velocity_error] += errors[a * (1 + d)];
    result[slopes] += squares.segment(a * (1 + d) + 1, d).sum();
    result[velocities] += squares[a * (1 + d)];
    result[first_velocity + a] = firsts[a * (1 + d)];
  }
  result[pressure_error] = errors[p];
  result[pressure_gap] = weights.dot(v.col(p) - u.col(p));
  result[pressures] = squares[p];
  result[pressure_total] = firsts[p];
  result[volume] = weights.sum();
  return result;
}

void FlowDistance::add_instant(const Vector &sums, const double weight)
{
  Vector own = sums;
  own[pressures] = std::abs(own[pressures] - own[pressure_total] * own[pressure_total] / own[volume]);
  if (equation->pressure_floats)
    own[pressure_error] = std::abs(own[pressure_error] - own[pressure_gap] * own[pressure_gap] / own[volume]);
  totals += weight * own.head(first_velocity).array();
  velocity_sums += weight * own.tail(d);
}

bool FlowDistance::is_uniform() const
{
  // The spread has only half the digits, so a uniform stream is recognised by its gradient.
  return is_rounding(equation->length * std::sqrt(totals[slopes]), 100 * std::sqrt(totals[velocities]));
}

double FlowDistance::spread() const
{
  return is_uniform() ? 1
                      : std::sqrt(std::max(totals[velocities] - velocity_sums.squaredNorm() / totals[volume],
                                           1e-15 * totals[velocities]));
}

double FlowDistance::energy() const
{
  return std::sqrt(totals[slope_error] / (is_uniform() ? 1 : totals[slopes]));
}

double FlowDistance::plain_l2() const
{
  return std::sqrt(totals[velocity_error]) / divisor(std::sqrt(totals[velocities]), 0);
}

double FlowDistance::pressure() const
{
  const double size = std::max(std::sqrt(totals[pressures]),
                               equation->density * equation->viscosity * std::sqrt(totals[slopes]));
  return std::sqrt(totals[pressure_error]) /
         divisor(size, 100 * equation->density * equation->speed * std::sqrt(totals[velocities]));
}
} // namespace dealnn
