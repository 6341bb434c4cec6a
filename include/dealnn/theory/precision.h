// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <boost/multiprecision/mpfr.hpp>

#include <vector>

namespace dealnn
{
template<unsigned int digits>
using Real = boost::multiprecision::number<
    boost::multiprecision::mpfr_float_backend<digits, boost::multiprecision::allocate_stack>,
    boost::multiprecision::et_off>;

/// Weights are computed in this type, and rounded once.
using Exact = Real<300>;

/// The Taylor coefficients σ⁽ᵏ⁾(x)/k! of tanh for k up to `order`, from σ′ = 1 − σ².
template<typename Number>
void tanh_series(const Number &x, const int order, std::vector<Number> &series)
{
  using std::tanh;
  series.resize(order + 1);
  series[0] = tanh(x);
  for (int k = 0; k < order; ++k)
  {
    Number slope = k == 0 ? 1 : 0;
    for (int i = 0; i <= k; ++i)
      slope -= series[i] * series[k - i];
    series[k + 1] = slope / (k + 1);
  }
}
} // namespace dealnn
