// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/theory/steps.h>
#include <dealnn/theory/tanh.h>

#include <boost/math/special_functions/binomial.hpp>
#include <boost/math/special_functions/lambert_w.hpp>

namespace dealnn
{
double step_alpha(const AlphaRule rule, const Sharpness &sharpness, const double xi)
{
  const double delta = sharpness.delta, epsilon = sharpness.epsilon;
  const int order = std::max(1, sharpness.order);
  const TanhConstants constants = tanh_constants(order);
  if (rule == AlphaRule::de_ryck)
    return std::max(constants.monotone_from,
                    std::log(2 / epsilon) + order * std::log(2. * order * order / (M_E * delta))) /
           delta;

  double product = std::max({constants.monotone_from, constants.decays_from,
                             epsilon < 2 ? std::log((2 - epsilon) / epsilon) / 2 : 0});
  // For δ > 1 a lower derivative can be the one that decides.
  for (int k = delta > 1 ? 1 : order; k <= order; ++k)
    if (rule == AlphaRule::simple)
      product =
          std::max(product, (std::log(2 / epsilon) + k * std::log(2 * k / ((2 - xi) * M_E * delta))) / xi);
    else if (const double argument = -std::pow(epsilon / 2, 1. / k) * delta / k; argument > -1 / M_E)
      product = std::max(product, -k / 2. * boost::math::lambert_wm1(argument));
  return product / delta;
}

StepFunction tanh_step(const double alpha)
{
  return [alpha](const int k, const double y) { return std::pow(alpha, k) * tanh_derivative(k, alpha * y); };
}

std::vector<double> polynomial_step_coefficients(const int order)
{
  using boost::math::binomial_coefficient;
  const double factor =
      (2 * order + 1) * std::ldexp(binomial_coefficient<double>(2 * order, order), -2 * order);
  std::vector<double> coefficients;
  for (int p = 0; p <= order; ++p)
    coefficients.push_back((p % 2 == 0 ? factor : -factor) * binomial_coefficient<double>(order, p) /
                           (2 * p + 1));
  return coefficients;
}

StepFunction polynomial_step(const int order, const double width)
{
  return [width, coefficients = polynomial_step_coefficients(order)](const int k, const double y)
  {
    const double z = 2 * y / width;
    if (std::abs(z) >= 1)
      return k == 0 ? std::copysign(1., z) : 0.;
    double sum = 0;
    for (int p = k / 2; p < coefficients.size(); ++p)
      sum += coefficients[p] * boost::math::falling_factorial(2. * p + 1, k) * std::pow(z, 2 * p + 1 - k);
    return sum * std::pow(2 / width, k);
  };
}

std::array<bool, 6> check_axioms(const StepFunction &step, const Sharpness &sharpness)
{
  constexpr int n_points = 500;
  constexpr double rounding = 4e-16, spacing = 1.01, far = 1e9, far_gap = 1e-8;
  constexpr double epsilon_slack = 1e-11, monotone_slack = 1e-12, value_slack = 1e-13;
  const double delta = sharpness.delta, allowed = sharpness.epsilon * (1 + epsilon_slack);
  std::array<bool, 6> holds{true, 1 - step(0, delta) <= allowed + rounding,     true,
                            true, std::abs(step(0, far * delta) - 1) < far_gap, true};
  for (int k = 0; k <= sharpness.order; ++k)
  {
    const auto gap = [&](const double y) { return k == 0 ? 1 - step(0, y) : std::abs(step(k, y)); };
    holds[2] = holds[2] && (k == 0 || gap(delta) <= allowed);
    double before = gap(delta);
    for (int i = 1; i <= n_points; ++i)
    {
      const double now = gap(delta * std::pow(spacing, i));
      holds[0] = holds[0] && now <= before * (1 + monotone_slack) + (k == 0 ? rounding : 0);
      before = now;
    }
  }
  for (int i = -n_points; i <= n_points; ++i)
  {
    const double y = delta * std::pow(spacing, i);
    holds[3] = holds[3] && std::abs(step(0, y) + step(0, -y)) <= value_slack;
    holds[5] = holds[5] && std::abs(step(0, y)) <= 1 + value_slack;
  }
  return holds;
}
} // namespace dealnn
