// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/space/activation.h>

#include <array>
#include <cmath>

// Highway compiles this file once for each instruction set.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "space/activation.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
#include "space/packs.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace dealnn::HWY_NAMESPACE
{
/// A function's value and first three derivatives.
struct Taylor
{
  Pack value, first, second, third;
};

HWY_INLINE Taylor hyperbolic_tangent(const Pack z)
{
  // Twice as fast as Highway's Tanh. The last term passes on a NaN, which Exp would drop.
  const Pack decay = Exp(tag, all(-2) * Min(Abs(z), all(20)));
  const Pack t = CopySign((all(1) - decay) / (all(1) + decay), z) + all(0) * z;
  const Pack slope = NegMulAdd(t, t, all(1));
  return {t, slope, all(-2) * t * slope, slope * NegMulAdd(all(6), slope, all(4))};
}

HWY_INLINE Taylor logistic(const Pack z)
{
  const Taylor t = hyperbolic_tangent(all(0.5) * z);
  return {MulAdd(all(0.5), t.value, all(0.5)), all(0.25) * t.first, all(0.125) * t.second,
          all(0.0625) * t.third};
}

HWY_INLINE Taylor times_argument(const Pack z, const Taylor &gate)
{
  return {z * gate.value, MulAdd(z, gate.first, gate.value), MulAdd(z, gate.second, all(2) * gate.first),
          MulAdd(z, gate.third, all(3) * gate.second)};
}

HWY_INLINE Taylor normal_distribution(const Pack z)
{
  std::array<double, simd_padding> values{};
  store(z, values.data());
  for (std::size_t i = 0; i < Lanes(tag); ++i)
    values[i] = std::erfc(-values[i] * M_SQRT1_2) / 2;
  const Pack density = all(M_2_SQRTPI * M_SQRT1_2 / 2) * Exp(tag, all(-0.5) * z * z);
  return {load(values.data()), density, Neg(z) * density, MulSub(z, z, all(1)) * density};
}

template<Activation activation>
HWY_INLINE Taylor expand(const Pack z)
{
  if constexpr (activation == Activation::tanh)
    return hyperbolic_tangent(z);
  else if constexpr (activation == Activation::sigmoid)
    return logistic(z);
  else if constexpr (activation == Activation::softplus)
  {
    const Taylor s = logistic(z);
    return {all(0.5) * (z + Abs(z)) + Log1p(tag, Exp(tag, Neg(Abs(z)))), s.value, s.first, s.second};
  }
  else if constexpr (activation == Activation::sin)
  {
    const Pack sine = Sin(tag, z), cosine = Cos(tag, z);
    return {sine, cosine, Neg(sine), Neg(cosine)};
  }
  else
    return times_argument(z, activation == Activation::silu ? logistic(z) : normal_distribution(z));
}

template<Activation activation>
void activate_with(const Neurons &neurons, const double *biases)
{
  const auto [n, width, stride, n_first, n_summed, inputs, outputs, slopes] = neurons;
  for (std::ptrdiff_t j = 0; j < width; ++j)
    for (std::ptrdiff_t q = 0; q < n; q += Lanes(tag))
    {
      const Taylor f = expand<activation>(load(inputs + j * stride + q) + all(biases[j]));
      store(f.value, outputs + j * stride + q);
      store(f.first, slopes + 3 * j * n + q);
      if (n_first > 0)
        store(f.second, slopes + (3 * j + 1) * n + q);
      if (n_summed > 0)
        store(f.third, slopes + (3 * j + 2) * n + q);
    }
}

void activate_kernel(const Activation activation, const Neurons &neurons, const double *biases)
{
  constexpr std::array kernels{activate_with<Activation::tanh>,     activate_with<Activation::sigmoid>,
                               activate_with<Activation::softplus>, activate_with<Activation::sin>,
                               activate_with<Activation::silu>,     activate_with<Activation::gelu>};
  kernels.at(static_cast<std::size_t>(activation))(neurons, biases);
}

void push_kernel(const Neurons &neurons)
{
  const auto [n, width, stride, n_first, n_summed, inputs, outputs, slopes] = neurons;
  const std::ptrdiff_t last = (n_first + 1) * n;
  for (std::ptrdiff_t j = 0; j < width; ++j)
    for (std::ptrdiff_t q = 0; q < n; q += Lanes(tag))
    {
      const double *z = inputs + j * stride + q, *slope = slopes + 3 * j * n + q;
      double *a = outputs + j * stride + q;
      const Pack first = load(slope);
      Pack squares = all(0);
      for (int i = 1; i <= n_first; ++i)
      {
        const Pack along = load(z + i * n);
        store(first * along, a + i * n);
        squares = i <= n_summed ? MulAdd(along, along, squares) : squares;
      }
      if (n_summed > 0)
        store(MulAdd(first, load(z + last), load(slope + n) * squares), a + last);
    }
}

void pull_kernel(const Neurons &neurons, const double *of_outputs, double *of_inputs)
{
  const auto [n, width, stride, n_first, n_summed, inputs, outputs, slopes] = neurons;
  const std::ptrdiff_t last = (n_first + 1) * n;
  for (std::ptrdiff_t j = 0; j < width; ++j)
    for (std::ptrdiff_t q = 0; q < n; q += Lanes(tag))
    {
      const double *z = inputs + j * stride + q, *slope = slopes + 3 * j * n + q,
                   *from = of_outputs + j * stride + q;
      double *to = of_inputs + j * stride + q;
      const Pack first = load(slope), second = n_first > 0 ? load(slope + n) : all(0);
      const Pack of_laplacian = n_summed > 0 ? load(from + last) : all(0);
      const Pack mixing = all(2) * second * of_laplacian;
      Pack products = all(0), squares = all(0);
      for (int i = 1; i <= n_first; ++i)
      {
        const Pack along = load(z + i * n), adjoint = load(from + i * n);
        products = MulAdd(along, adjoint, products);
        squares = i <= n_summed ? MulAdd(along, along, squares) : squares;
        store(i <= n_summed ? MulAdd(mixing, along, first * adjoint) : first * adjoint, to + i * n);
      }
      Pack of_value = MulAdd(first, load(from), second * products);
      if (n_summed > 0)
      {
        of_value =
            MulAdd(MulAdd(second, load(z + last), load(slope + 2 * n) * squares), of_laplacian, of_value);
        store(first * of_laplacian, to + last);
      }
      store(of_value, to);
    }
}
} // namespace dealnn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dealnn
{
HWY_EXPORT(activate_kernel);
HWY_EXPORT(push_kernel);
HWY_EXPORT(pull_kernel);

void activate(const Activation activation, const Neurons &neurons, const double *biases)
{
  HWY_DYNAMIC_DISPATCH(activate_kernel)(activation, neurons, biases);
}

void push_derivatives(const Neurons &neurons)
{
  HWY_DYNAMIC_DISPATCH(push_kernel)(neurons);
}

void pull_adjoints(const Neurons &neurons, const double *of_outputs, double *of_inputs)
{
  HWY_DYNAMIC_DISPATCH(pull_kernel)(neurons, of_outputs, of_inputs);
}
} // namespace dealnn
#endif
