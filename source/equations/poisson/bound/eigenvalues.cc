// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/equations/poisson/bound/eigenvalues.h>

#include <boost/math/special_functions/bessel.hpp>
#include <boost/math/tools/roots.hpp>

namespace dealnn
{
namespace
{
/// The root, from below, of a function that rises through zero between 0 and `limit`.
template<typename Function>
double first_root(const Function &function, const double limit)
{
  constexpr double least_share = 1e-4; // A smaller root counts as zero, which is still below it.
  constexpr unsigned int root_bits = 48;
  const double start = least_share * limit;
  if (function(start) >= 0)
    return 0;
  const boost::math::tools::eps_tolerance<double> tolerance(root_bits);
  return function(limit) <= 0 ? limit : boost::math::tools::bisect(function, start, limit, tolerance).first;
}
} // namespace

double ball_eigenvalue(const int dimension, const double beta)
{
  const double order = dimension / 2. - 1, zero = boost::math::cyl_bessel_j_zero(order, 1);
  const auto condition = [&](const double x)
  { return x * boost::math::cyl_bessel_j(order + 1, x) - beta * boost::math::cyl_bessel_j(order, x); };
  return std::pow(std::isinf(beta) ? zero : first_root(condition, zero), 2);
}

double interval_eigenvalue(const double left_beta, const double right_beta)
{
  return std::pow(first_root([&](const double x)
                             { return x - std::atan(left_beta / x) - std::atan(right_beta / x); }, M_PI),
                  2);
}
} // namespace dealnn
