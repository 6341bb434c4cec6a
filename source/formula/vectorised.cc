// SPDX-License-Identifier: LGPL-2.1-or-later

#include "vectorised.h"

#include <cmath>

// Highway compiles this file once for each instruction set, so it must see no Eigen header.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "formula/vectorised.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace dealnn::HWY_NAMESPACE
{
/// Formulas such as sqrt(1 - cos(x)) would magnify a rounding at ±1.
template<typename Tag, typename Pack>
HWY_INLINE Pack with_exact_peaks(const Tag tag, const Pack wave)
{
  return IfThenElse(Abs(wave) > Set(tag, 1 - 0x1p-52), CopySign(Set(tag, 1), wave), wave);
}

template<Operation operation, typename Tag, typename Pack>
HWY_INLINE Pack applied(const Tag tag, const Pack a, const Pack b)
{
  if constexpr (operation == Operation::add)
    return a + b;
  else if constexpr (operation == Operation::subtract)
    return a - b;
  else if constexpr (operation == Operation::multiply)
    return a * b;
  else if constexpr (operation == Operation::divide)
    return a / b;
  else if constexpr (operation == Operation::negate)
    return Neg(a);
  else if constexpr (operation == Operation::sqrt)
    return Sqrt(a);
  else if constexpr (operation == Operation::exp)
    return Exp(tag, a);
  else if constexpr (operation == Operation::sin)
    return with_exact_peaks(tag, Sin(tag, a));
  else if constexpr (operation == Operation::cos)
    return with_exact_peaks(tag, Cos(tag, a));
  else
    return Tanh(tag, a);
}

/// Highway's functions are good to four roundings for arguments up to `largest`, but need not pass on a NaN.
template<Operation operation, int largest = 0>
bool apply_to_all(const std::ptrdiff_t n, const double *a, const double *b, double *result)
{
  for (std::ptrdiff_t q = 0; q < n && largest > 0; ++q)
    if (!(std::abs(a[q]) <= largest))
      return false;
  const hwy::HWY_NAMESPACE::ScalableTag<double> many;
  const auto n_lanes = static_cast<std::ptrdiff_t>(Lanes(many));
  std::ptrdiff_t q = 0;
  for (; q + n_lanes <= n; q += n_lanes)
    StoreU(applied<operation>(many, LoadU(many, a + q), LoadU(many, b + q)), many, result + q);
  for (; q < n; ++q)
    result[q] = GetLane(applied<operation>(many, Set(many, a[q]), Set(many, b[q])));
  return true;
}

bool vectorised_kernel(const Operation operation, const std::ptrdiff_t n, const double *a, const double *b,
                       double *result)
{
  constexpr int largest_exponent = 700, largest_phase = 39000, largest_for_tanh = 1000000;
  switch (operation)
  {
    case Operation::add: return apply_to_all<Operation::add>(n, a, b, result);
    case Operation::subtract: return apply_to_all<Operation::subtract>(n, a, b, result);
    case Operation::multiply: return apply_to_all<Operation::multiply>(n, a, b, result);
    case Operation::divide: return apply_to_all<Operation::divide>(n, a, b, result);
    case Operation::negate: return apply_to_all<Operation::negate>(n, a, b, result);
    case Operation::norm:
    case Operation::sqrt: return apply_to_all<Operation::sqrt>(n, a, b, result);
    case Operation::exp: return apply_to_all<Operation::exp, largest_exponent>(n, a, b, result);
    case Operation::sin: return apply_to_all<Operation::sin, largest_phase>(n, a, b, result);
    case Operation::cos: return apply_to_all<Operation::cos, largest_phase>(n, a, b, result);
    case Operation::tanh: return apply_to_all<Operation::tanh, largest_for_tanh>(n, a, b, result);
    default: return false;
  }
}
} // namespace dealnn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dealnn
{
HWY_EXPORT(vectorised_kernel);

bool apply_vectorised(const Operation operation, const std::ptrdiff_t n, const double *a, const double *b,
                      double *result)
{
  return HWY_DYNAMIC_DISPATCH(vectorised_kernel)(operation, n, a, b, result);
}
} // namespace dealnn
#endif
