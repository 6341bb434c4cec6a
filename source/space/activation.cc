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

HWY_INLINE Taylor from_tanh(const Pack t)
{
  const Pack slope = NegMulAdd(t, t, all(1));
  return {t, slope, all(-2) * t * slope, slope * NegMulAdd(all(6), slope, all(4))};
}

/// With 2z = k ln 2 + r and Padé's approximant eʳ = (even + odd)/(even − odd), one division does for both the
/// exponential and tanh. That is several times as fast as Highway's Tanh, with an absolute error of two
/// roundings.
HWY_INLINE Taylor hyperbolic_tangent(const Pack z)
{
  const Pack x = Min(Max(z + z, all(-40)), all(40));
  // Adding this leaves the biased exponent of 2ᵏ in the lowest bits.
  const Pack shifter = all(0x1.8p52 + 1023), shifted = MulAdd(x, all(M_LOG2E), shifter);
  const Pack power = BitCast(
      tag, hwy::HWY_NAMESPACE::ShiftLeft<52>(BitCast(hwy::HWY_NAMESPACE::RebindToUnsigned<Tag>(), shifted)));
  const Pack r = NegMulAdd(shifted - shifter, all(M_LN2), x), square = r * r;
  const Pack even = MulAdd(square, MulAdd(square, square + all(840), all(75600)), all(665280));
  const Pack odd = r * MulAdd(square, MulAdd(square, all(42), all(10080)), all(332640));
  // The last term passes on a NaN, which the clamp drops.
  const Pack less = power - all(1), more = MulAdd(all(0), z, power + all(1));
  return from_tanh(MulAdd(less, even, more * odd) / MulAdd(more, even, less * odd));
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

HWY_INLINE Taylor stored_slopes(const Neurons &neurons, const std::ptrdiff_t j, const std::ptrdiff_t q)
{
  const std::ptrdiff_t n = neurons.n;
  if (neurons.is_compact)
    return from_tanh(load(neurons.slopes + j * n + q));
  const double *slope = neurons.slopes + 3 * j * n + q;
  return {all(0), load(slope), load(slope + n), load(slope + 2 * n)};
}

/// A channel of an input other than its value.
HWY_INLINE Pack input(const Neurons &neurons, const std::ptrdiff_t j, const std::ptrdiff_t q,
                      const int channel)
{
  if (neurons.affine == nullptr)
    return load(neurons.inputs + j * neurons.stride + channel * neurons.n + q);
  return all(channel > neurons.n_first ? 0 : neurons.affine[j * neurons.n_first + channel - 1]);
}

/// The chain rule for one neuron at a few points.
HWY_INLINE void push(const Neurons &neurons, const std::ptrdiff_t j, const std::ptrdiff_t q, const Taylor &f)
{
  const std::ptrdiff_t n = neurons.n, last = (neurons.n_first + 1) * n;
  double *a = neurons.outputs + j * neurons.stride + q;
  Pack squares = all(0);
  for (int i = 1; i <= neurons.n_first; ++i)
  {
    const Pack along = input(neurons, j, q, i);
    store(f.first * along, a + i * n);
    squares = i <= neurons.n_summed ? MulAdd(along, along, squares) : squares;
  }
  if (neurons.n_summed > 0)
    store(MulAdd(f.first, input(neurons, j, q, neurons.n_first + 1), f.second * squares), a + last);
}

template<Activation activation>
void activate_with(const Neurons &layer, const double *biases, const bool with_derivatives)
{
  // A copy, which the stores cannot change, stays in registers.
  const Neurons neurons = layer;
  const std::ptrdiff_t n = neurons.n;
  for (std::ptrdiff_t j = 0; j < neurons.width; ++j)
    for (std::ptrdiff_t q = 0; q < n; q += Lanes(tag))
    {
      const std::ptrdiff_t offset = j * neurons.stride + q;
      const Taylor f = expand<activation>(load(neurons.inputs + offset) + all(biases[j]));
      store(f.value, neurons.outputs + offset);
      if (neurons.is_compact)
        store(f.value, neurons.slopes + j * n + q);
      else
      {
        store(f.first, neurons.slopes + 3 * j * n + q);
        store(f.second, neurons.slopes + (3 * j + 1) * n + q);
        store(f.third, neurons.slopes + (3 * j + 2) * n + q);
      }
      if (with_derivatives)
        push(neurons, j, q, f);
    }
}

void activate_kernel(const Activation activation, const Neurons &neurons, const double *biases,
                     const bool with_derivatives)
{
  constexpr std::array kernels{activate_with<Activation::tanh>,     activate_with<Activation::sigmoid>,
                               activate_with<Activation::softplus>, activate_with<Activation::sin>,
                               activate_with<Activation::silu>,     activate_with<Activation::gelu>};
  kernels.at(static_cast<std::size_t>(activation))(neurons, biases, with_derivatives);
}

void push_kernel(const Neurons &layer)
{
  const Neurons neurons = layer;
  for (std::ptrdiff_t j = 0; j < neurons.width; ++j)
    for (std::ptrdiff_t q = 0; q < neurons.n; q += Lanes(tag))
      push(neurons, j, q, stored_slopes(neurons, j, q));
}

void pull_kernel(const Neurons &layer, const double *of_outputs, double *of_inputs)
{
  const Neurons neurons = layer;
  const auto [n, width, stride, n_first, n_summed, inputs, outputs, slopes, is_compact, affine] = neurons;
  const std::ptrdiff_t last = (n_first + 1) * n;
  for (std::ptrdiff_t j = 0; j < width; ++j)
    for (std::ptrdiff_t q = 0; q < n; q += Lanes(tag))
    {
      const double *from = of_outputs + j * stride + q;
      double *to = of_inputs + j * stride + q;
      const auto [value, first, second, third] = stored_slopes(neurons, j, q);
      const Pack of_laplacian = n_summed > 0 ? load(from + last) : all(0);
      const Pack mixing = all(2) * second * of_laplacian;
      Pack products = all(0), squares = all(0);
      for (int i = 1; i <= n_first; ++i)
      {
        const Pack along = input(neurons, j, q, i), adjoint = load(from + i * n);
        products = MulAdd(along, adjoint, products);
        squares = i <= n_summed ? MulAdd(along, along, squares) : squares;
        store(i <= n_summed ? MulAdd(mixing, along, first * adjoint) : first * adjoint, to + i * n);
      }
      Pack of_value = MulAdd(first, load(from), second * products);
      if (n_summed > 0)
      {
        of_value = MulAdd(MulAdd(second, input(neurons, j, q, n_first + 1), third * squares), of_laplacian,
                          of_value);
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

void activate(const Activation activation, const Neurons &neurons, const double *biases,
              const bool with_derivatives)
{
  HWY_DYNAMIC_DISPATCH(activate_kernel)(activation, neurons, biases, with_derivatives);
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
