// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/remembered.h>
#include <dealnn/theory/precision.h>
#include <dealnn/theory/tanh.h>

#include <boost/math/tools/polynomial.hpp>
#include <boost/math/tools/roots.hpp>

namespace dealnn
{
namespace
{
// The coefficients alternate, and cancel to some 0.4 k digits.
using TanhNumber = Real<100>;
using TanhPolynomial = boost::math::tools::polynomial<TanhNumber>;

const TanhPolynomial &polynomial(const int k)
{
  if (k < 1 || k > max_tanh_order + 1)
    throw std::out_of_range("the order of a derivative of tanh must be from 1 to " +
                            std::to_string(max_tanh_order));
  static const std::vector<TanhPolynomial> all = []
  {
    std::vector<TanhPolynomial> found{TanhPolynomial{1}};
    while (found.size() <= max_tanh_order)
      found.push_back(TanhPolynomial{0, 1} * found.back() -
                      TanhPolynomial{0.5, 0., -0.5} * found.back().prime());
    return found;
  }();
  return all[k - 1];
}

double value_at(const TanhPolynomial &p, const double x)
{
  return p.is_zero() ? 0 : static_cast<double>(p(tanh(TanhNumber(x))));
}

/// The x ≥ 0 at which p(tanh x) changes sign, in descending order.
std::vector<double> sign_changes(const TanhPolynomial &p, const int k)
{
  const auto f = [&](const double x) { return value_at(p, x); };
  std::vector<double> roots;
  constexpr double spacing = 0.2, reach_per_order = 0.4, least_reach = 2; // Of the search for brackets.
  const double step = spacing / k;
  for (int i = static_cast<int>((reach_per_order * k + least_reach) / step); i > 0; --i)
    if (const double a = (i - 0.999) * step, b = (i + 0.001) * step; f(a) * f(b) < 0)
      roots.push_back(boost::math::tools::bisect(f, a, b, boost::math::tools::eps_tolerance<double>()).first);
  return roots;
}

TanhConstants search_constants(const int k)
{
  const TanhPolynomial &p = polynomial(k);
  TanhConstants constants{std::max(1., std::abs(value_at(p, 0))), -INFINITY,
                          k == 1 ? 0 : sign_changes(polynomial(k + 1), k).at(0)};
  for (const double x : sign_changes(p.prime(), k))
    constants.largest = std::max(constants.largest, std::abs(value_at(p, x)));
  if (constants.largest > 1)
    constants.decays_from = sign_changes(p + TanhNumber(1), k).at(0);
  return constants;
}
} // namespace

std::vector<double> tanh_polynomial(const int k)
{
  const std::vector<TanhNumber> &coefficients = polynomial(k).data();
  return {coefficients.begin(), coefficients.end()};
}

double tanh_derivative(const int k, const double x)
{
  return k == 0 ? std::tanh(x)
                : static_cast<double>(pow(TanhNumber(-2), k - 1) / pow(cosh(TanhNumber(x)), 2) *
                                      polynomial(k)(tanh(TanhNumber(x))));
}

double tanh_complement(const double x)
{
  return 2 / (1 + std::exp(2 * x));
}

TanhConstants tanh_constants(const int k)
{
  return k == 0 ? TanhConstants{1, -INFINITY, 0} : remembered(k, [&] { return search_constants(k); });
}

double tanh_derivative_bound(const int k, const double x)
{
  const TanhConstants constants = tanh_constants(k);
  const double tail = std::ldexp(std::exp(-2 * std::abs(x)), k + 1) *
                      (std::abs(x) > constants.decays_from ? 1 : constants.largest);
  return k == 0 ? 1 : std::min(tail, std::ldexp(constants.largest, k - 1));
}
} // namespace dealnn
