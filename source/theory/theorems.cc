// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/theory/tanh.h>
#include <dealnn/theory/theorems.h>

#include <boost/math/special_functions/binomial.hpp>

#include <algorithm>

namespace dealnn
{
namespace
{
double binomial(const int n, const int k)
{
  return boost::math::binomial_coefficient<double>(n, k);
}

/// |P_{n,d}|.
double n_multi_indices(const int sum, const int dimension)
{
  return binomial(sum + dimension - 1, sum);
}
} // namespace

double Theorem1::epsilon() const
{
  return std::pow(3, dimension) * std::pow(delta, smoothness + dimension) / volume;
}

double Theorem1::alpha(const AlphaRule rule, const double xi) const
{
  return std::max(step_alpha(rule, {delta, epsilon(), derivatives}, xi), 1 / delta);
}

double Theorem1::poincare_constant(const int k) const
{
  double largest = 0;
  for (int l = 0; l <= k; ++l)
  {
    const int s = smoothness - l;
    const double counting = dimension == 1 ? 1
                                           : std::sqrt(n_multi_indices(l, dimension) * std::tgamma(s + 1)) /
                                                 std::tgamma(std::ceil(1. * s / dimension) + 1);
    largest = std::max(largest, counting * std::pow(3 * std::sqrt(dimension) / M_PI, s));
  }
  return largest;
}

double Theorem1::constant(const int k) const
{
  return std::ldexp(std::pow(3, 1.5 * dimension) * (1 + zeta) * poincare_constant(k), std::max(1, 2 * k));
}

double Theorem1::rate(const int k, const double alpha) const
{
  return std::pow(tanh_constants(k).largest, dimension) * std::pow(alpha, k) * std::pow(delta, smoothness);
}

double Theorem1::asymptotic_rate(const int k, const double xi) const
{
  return rate(k, (smoothness + dimension + derivatives) / xi * std::log(1 / delta) / delta);
}

std::array<double, 2> Theorem1::widths(const std::vector<int> &cells, const int difference_order) const
{
  const double sum = std::ranges::fold_left(cells, 0., std::plus()),
               product = std::ranges::fold_left(cells, 1., std::multiplies());
  return {3 * std::ceil((smoothness + difference_order - 2) / 2.) *
                  n_multi_indices(smoothness - 1, dimension + 1) +
              sum - 1,
          3 * std::ceil((dimension + difference_order) / 2.) * n_multi_indices(dimension + 1, dimension + 1) *
              product};
}

std::array<double, 3> theorem2_bounds(const Theorem1 &theorem, const double alpha, const double viscosity,
                                      const double density, const FlowNorms &norms)
{
  Theorem1 for_pressure = theorem;
  --for_pressure.smoothness;
  const auto a = [&](const int k) { return theorem.factor(k, alpha) * norms.velocity_seminorm; };
  const double r = std::sqrt(theorem.dimension - 1), end_time = theorem.volume;
  const double diameter = std::hypot(r, end_time), radius = std::min(1., end_time) / 2;
  return {a(0) * r * norms.velocity_lipschitz + a(1) * (1 + r * norms.network_largest) +
              a(2) * viscosity * r + for_pressure.factor(1, alpha) * norms.pressure_seminorm / density,
          a(1) * r, a(1) * std::sqrt(2 * std::max<double>(2 * diameter, theorem.dimension) / radius)};
}

double window_constant(const int k, const int dimension)
{
  double sum = 0;
  for (int i = 0; i <= k; ++i)
    sum += binomial(k, i) * std::pow(dimension * (k + 1), k - i) *
           n_multi_indices(k, (dimension - 1) * i + k + 1);
  return std::tgamma(k + 1) * n_multi_indices(k, k) * n_multi_indices(k, dimension + 2) * sum;
}

double window_constant_2021(const int k, const int dimension)
{
  return 16 * std::pow(M_E * M_E * std::pow(k, 4) * (dimension + 1) * dimension * dimension, k);
}

double window_constant_sharp(const int k)
{
  // Touchard's recurrence.
  std::vector<double> sums{1};
  for (int n = 0; n < k; ++n)
  {
    sums.push_back(0);
    for (int j = 0; j <= n; ++j)
      sums.back() += 2 * binomial(n, j) * sums[j];
  }
  return sums.back();
}
} // namespace dealnn
