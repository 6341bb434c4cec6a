// SPDX-License-Identifier: LGPL-2.1-or-later
#include "affine.h"

#include <dealnn/formula/expression.h>

#include <algorithm>

namespace dealnn
{
namespace
{
/// A function is tame up to this share of the way to its nearest singular point in the complex plane.
constexpr double safe_share = 0.8;

/// Where a function is defined, and the largest radius of an argument for which it is tame.
struct Reach
{
  double radius;
  double from = -INFINITY, to = INFINITY;
};

Reach reach_of(const Operation operation, const Enclosure &a, const double exponent)
{
  // Without a singular point nearby, a tame argument spans a few e-foldings, or about two waves.
  constexpr double exponential_radius = 3, sine_radius = 7, erf_radius = 2;
  constexpr double tanh_tail = 3, softplus_tail = -6; // From here on they approach their limits like exp.
  const double c = std::abs(a.centre);
  switch (operation)
  {
    case Operation::power:
    {
      const bool is_whole = exponent == std::round(exponent);
      if (is_whole && exponent > 0 && exponent * a.degree <= tame_degree)
        return {INFINITY};
      return {c * std::min(safe_share, exponential_radius / std::abs(exponent)), is_whole ? -INFINITY : 0.};
    }
    case Operation::log: return {safe_share * c, 0};
    case Operation::asin:
    case Operation::acos:
    case Operation::atanh: return {safe_share * (1 - c), -1, 1};
    case Operation::acosh: return {safe_share * (c - 1), 1};
    case Operation::atan:
    case Operation::asinh: return {safe_share * std::hypot(c, 1)};
    case Operation::tanh: return {safe_share * std::hypot(std::min(c, tanh_tail), M_PI_2)};
    case Operation::softplus:
      return {safe_share * std::hypot(std::clamp(a.centre, softplus_tail, INFINITY * 1.), M_PI)};
    case Operation::sin: return {sine_radius};
    case Operation::erf:
    case Operation::erfc: return {erf_radius};
    default: return {exponential_radius};
  }
}

double slope_of(const Operation operation, const double x, const double value, const double exponent)
{
  switch (operation)
  {
    case Operation::power: return exponent * std::pow(x, exponent - 1);
    case Operation::exp: return value;
    case Operation::log: return 1 / x;
    case Operation::sin: return std::cos(x);
    case Operation::asin: return 1 / std::sqrt(1 - x * x);
    case Operation::acos: return -1 / std::sqrt(1 - x * x);
    case Operation::atan: return 1 / (1 + x * x);
    case Operation::sinh: return std::cosh(x);
    case Operation::cosh: return std::sinh(x);
    case Operation::tanh: return 1 - value * value;
    case Operation::asinh: return 1 / std::hypot(x, 1);
    case Operation::acosh: return 1 / std::sqrt(x * x - 1);
    case Operation::atanh: return 1 / (1 - x * x);
    case Operation::softplus: return 1 / (1 + std::exp(-x));
    default: return (operation == Operation::erf ? 1 : -1) * M_2_SQRTPI * std::exp(-x * x);
  }
}

struct ValueSpan
{
  void add(const double x)
  {
    least = std::min(least, x);
    most = std::max(most, x);
  }

  double least = INFINITY, most = -INFINITY;
};
} // namespace

Enclosure elementary(const Operation operation, const Enclosure &a, const double exponent)
{
  const Reach reach = reach_of(operation, a, exponent);
  const double from = std::clamp(a.lower, reach.from, reach.to),
               to = std::clamp(a.upper, reach.from, reach.to);
  if (operation == Operation::power && exponent < 0 && a.lower <= 0 && a.upper >= 0)
    return broken_within(reach.from == 0 ? 0 : -INFINITY, INFINITY, a, 0, INFINITY);

  constexpr double largest_phase = 1e12; // Beyond this, rounding blurs the turning points.
  if (operation == Operation::sin && !(to - from < 4 * M_PI && a.magnitude() < largest_phase))
    return rough_within(-1, 1, a);

  // The functions and their slopes are monotone between the ends and these turning points.
  ValueSpan values, slopes;
  const auto visit = [&](const double x)
  {
    const double value = evaluate(operation, x, exponent, 0);
    values.add(value);
    slopes.add(slope_of(operation, x, value, exponent));
    return value;
  };
  const double first = visit(from), last = visit(to);
  bool turns = false;
  for (int i = 0; i < (operation == Operation::sin ? 4 : 1); ++i)
    if (const double x = operation == Operation::sin ? (std::ceil(from / M_PI_2) + i) * M_PI_2 : 0;
        from <= x && x < to)
    {
      visit(x);
      turns = true;
    }

  if (a.lower <= reach.from || a.upper >= reach.to)
    return broken_within(values.least, values.most, a, a.lower <= reach.from ? reach.from : reach.to, 0);
  const double steepest = std::max(-slopes.least, slopes.most);
  if (a.radius() > reach.radius || !(steepest < Enclosure::huge) || from == to)
  {
    Enclosure result = rough_within(values.least, values.most, a);
    result.jump = a.jump > 0 ? std::min(result.jump, steepest * a.jump) : 0;
    return result;
  }

  // The secant, from which a function strays by at most a quarter of its slopes' span times the length.
  const double secant = std::clamp((last - first) / (to - from), slopes.least, slopes.most);
  const double stray = (slopes.most - slopes.least) * (to - from) / 4;
  const double bend = slope_of(operation, from, first, exponent) < secant ? -1 : 1;
  Enclosure result;
  result.centre = first + secant * (a.centre - from) + (turns ? 0 : bend * stray / 2);
  result.slopes = secant * a.slopes;
  // With the steepest slope, so that a long chain of functions cannot steepen unseen.
  result.remainder = steepest * a.remainder + stray / (turns ? 1 : 2);
  result.lower = values.least;
  result.upper = values.most;
  result.degree = std::isinf(reach.radius) ? exponent * a.degree : a.degree;
  inherit(result, a, steepest);
  return tightened(result);
}
} // namespace dealnn
