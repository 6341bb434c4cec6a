// SPDX-License-Identifier: LGPL-2.1-or-later

#include <cstddef>

// Highway compiles this file once for each instruction set, so it must see no Eigen header.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "algebra/products.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace dealnn::HWY_NAMESPACE
{
template<typename Tag>
HWY_INLINE std::ptrdiff_t sum_from(const Tag tag, std::ptrdiff_t q, const std::ptrdiff_t n, const int n_terms,
                                   const double *a, const std::ptrdiff_t a_stride, const double *b,
                                   const std::ptrdiff_t b_stride, double *result)
{
  for (; q + Lanes(tag) <= n; q += Lanes(tag))
  {
    auto sum = Zero(tag);
    for (int k = 0; k < n_terms; ++k)
      sum = MulAdd(LoadU(tag, a + k * a_stride + q), LoadU(tag, b + k * b_stride + q), sum);
    StoreU(sum, tag, result + q);
  }
  return q;
}

void products_kernel(const std::ptrdiff_t n, const int n_terms, const double *a,
                     const std::ptrdiff_t a_stride, const double *b, const std::ptrdiff_t b_stride,
                     double *result)
{
  const std::ptrdiff_t done =
      sum_from(hwy::HWY_NAMESPACE::ScalableTag<double>(), 0, n, n_terms, a, a_stride, b, b_stride, result);
  sum_from(hwy::HWY_NAMESPACE::CappedTag<double, 1>(), done, n, n_terms, a, a_stride, b, b_stride, result);
}
} // namespace dealnn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dealnn
{
HWY_EXPORT(products_kernel);

void sum_products(const std::ptrdiff_t n, const int n_terms, const double *a, const std::ptrdiff_t a_stride,
                  const double *b, const std::ptrdiff_t b_stride, double *result)
{
  HWY_DYNAMIC_DISPATCH(products_kernel)(n, n_terms, a, a_stride, b, b_stride, result);
}
} // namespace dealnn
#endif
