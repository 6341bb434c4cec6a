// SPDX-License-Identifier: LGPL-2.1-or-later
#include "affine.h"

namespace dealnn
{
namespace
{
/// 1 where a is below zero or, if that counts, zero.
Enclosure is_negative(const Enclosure &a, const bool zero_counts = false)
{
  if (zero_counts ? a.upper <= 0 : a.upper < 0)
    return 1.;
  return (zero_counts ? a.lower > 0 : a.lower >= 0) ? Enclosure(0.) : broken_within(0, 1, a, 0, 1);
}

Enclosure chosen(const Enclosure &condition, const Enclosure &a, const Enclosure &b)
{
  if (condition.lower > 0 || condition.upper < 0 || condition.lower == condition.upper)
    return condition.upper == 0 ? b : a;
  const double lower = std::min(a.lower, b.lower), upper = std::max(a.upper, b.upper);
  Enclosure result =
      condition.axes == 0 ? Enclosure::within(lower, upper) : broken_within(lower, upper, condition, 0, 0);
  if (result.rough > 0)
    result.jump = (a - b).magnitude();
  result.degree = std::max(a.degree, b.degree);
  inherit(result, a, 1);
  inherit(result, b, 1);
  return tightened(result);
}

Enclosure floored(const Enclosure &a)
{
  const double least = std::floor(a.lower), most = std::floor(a.upper);
  return broken_within(least, most, a, std::ceil((least + most) / 2), 1);
}

Enclosure reciprocal(const Enclosure &a)
{
  return elementary(Operation::power, a, -1);
}

Enclosure raised(const Enclosure &base, const Enclosure &exponent)
{
  if (exponent.lower == exponent.upper)
    return elementary(Operation::power, base, exponent.lower);
  const Enclosure size = elementary(
      Operation::exp, exponent * elementary(Operation::log, enclose(Operation::abs, base, base, base)));
  // A negative base has powers of either sign.
  return base.lower >= 0 ? size : broken_within(-size.upper, size.upper, size, 0, 2 * size.upper);
}

Enclosure angle(const Enclosure &y, const Enclosure &x)
{
  const auto has_sign = [](const Enclosure &a) { return a.lower > 0 || a.upper < 0; };
  if (has_sign(y) && (!has_sign(x) || std::abs(y.centre) > std::abs(x.centre)))
    return (y.lower > 0 ? M_PI_2 : -M_PI_2) - elementary(Operation::atan, x * reciprocal(y));
  if (has_sign(x))
    return elementary(Operation::atan, y * reciprocal(x)) +
           (x.lower > 0 ? Enclosure(0.) : M_PI - 2 * M_PI * is_negative(y));
  Enclosure both = y;
  inherit(both, x, 1);
  return broken_within(-M_PI, M_PI, both, 0, 2 * M_PI);
}
} // namespace

Enclosure enclose(const Operation operation, const Enclosure &a, const Enclosure &b, const Enclosure &c)
{
  const auto cosine = [&] { return elementary(Operation::sin, a + M_PI_2); };
  switch (operation)
  {
    case Operation::add: return a + b;
    case Operation::subtract: return a - b;
    case Operation::multiply: return a * b;
    case Operation::divide: return a * reciprocal(b);
    case Operation::power: return raised(a, b);
    case Operation::less: return is_negative(a - b);
    case Operation::less_equal: return is_negative(a - b, true);
    case Operation::equal: return is_negative(a - b, true) * is_negative(b - a, true);
    case Operation::select: return chosen(a, b, c);
    case Operation::atan2: return angle(a, b);
    case Operation::negate: return -1. * a;
    case Operation::norm:
    case Operation::sqrt: return elementary(Operation::power, a, 0.5);
    case Operation::abs:
      return a.lower >= 0 || a.upper <= 0 ? (a.lower >= 0 ? 1. : -1.) * a
                                          : broken_within(0, a.magnitude(), a, 0, 0);
    case Operation::sign: return is_negative(-1. * a) - is_negative(a);
    case Operation::floor: return floored(a);
    case Operation::rint: return floored(a + 0.5);
    case Operation::cos: return cosine();
    case Operation::tan: return elementary(Operation::sin, a) * reciprocal(cosine());
    default: return elementary(operation, a);
  }
}
} // namespace dealnn
