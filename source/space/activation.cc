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

/// With 2z = k ln 2 + 2r and Padé's approximant e²ʳ = (even + odd)/(even − odd), one division does for both
/// the exponential and tanh. That is several times as fast as Highway's Tanh, with an absolute error of two
/// roundings.
HWY_INLINE Taylor hyperbolic_tangent(const Pack z)
{
  const Pack x = Min(Max(z, all(-20)), all(20));
  // Adding this leaves the biased exponent of 2ᵏ in the lowest bits.
  const Pack shifter = all(0x1.8p52 + 1023), shifted = MulAdd(x, all(2 * M_LOG2E), shifter);
  const Pack power = BitCast(
      tag, hwy::HWY_NAMESPACE::ShiftLeft<52>(BitCast(hwy::HWY_NAMESPACE::RebindToUnsigned<Tag>(), shifted)));
  const Pack r = NegMulAdd(shifted - shifter, all(M_LN2 / 2), x), square = r * r;
  const Pack even = MulAdd(square, MulAdd(square, square + all(210), all(4725)), all(10395));
  const Pack odd = r * MulAdd(square, MulAdd(square, all(21), all(1260)), all(10395));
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

/// The factors in the reverse rule. Where tanh has overwritten its inputs, these make the same rule hold for
/// the outputs' derivatives.
HWY_INLINE Taylor stored_slopes(const Neurons &neurons, const std::ptrdiff_t j, const std::ptrdiff_t q)
{
  const std::ptrdiff_t n = neurons.n;
  if (neurons.slopes == nullptr)
  {
    const Pack t = load(neurons.outputs + j * neurons.stride + q);
    return neurons.affine != nullptr ? from_tanh(t)
                                     : Taylor{t, NegMulAdd(t, t, all(1)), all(-2) * t, all(-2)};
  }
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
HWY_INLINE void push(const Neurons &neurons, const std::ptrdiff_t j, const std::ptrdiff_t q)
{
  const auto [n, width, stride, n_first, n_summed, inputs, outputs, slopes, affine] = neurons;
  double *to = outputs + j * stride + q;
  const Taylor f = stored_slopes(neurons, j, q);
  const Pack second = slopes == nullptr && affine == nullptr ? f.first * f.second : f.second;
  Pack squares = all(0);
#pragma GCC unroll 3
  for (int i = 1; i <= n_first; ++i)
  {
    const Pack along = input(neurons, j, q, i);
    store(f.first * along, to + i * n);
    squares = i <= n_summed ? MulAdd(along, along, squares) : squares;
  }
  if (n_summed > 0)
    store(MulAdd(f.first, input(neurons, j, q, n_first + 1), second * squares), to + (n_first + 1) * n);
}

/// Runs a kernel on a copy of the layer, which stores cannot change, so that it stays in registers. For tanh
/// in the plane and in space the compiler also knows the channels, and unrolls their loops.
template<typename Kernel>
HWY_INLINE void specialised(const Neurons &layer, const Kernel &kernel)
{
  const auto runs_with = [&](const int n_first, const int n_summed) HWY_ATTR __attribute__((always_inline))
  {
    if (layer.slopes != nullptr || layer.n_first != n_first || layer.n_summed != n_summed)
      return false;
    Neurons known{layer.n,  layer.width,   layer.stride,  n_first,
                  n_summed, layer.outputs, layer.outputs, nullptr};
    // Two calls, so that each copy of the loops knows whether its inputs are affine.
    if (layer.affine == nullptr)
      kernel(known);
    else
    {
      known.affine = layer.affine;
      kernel(known);
    }
    return true;
  };
  if (!runs_with(0, 0) && !runs_with(1, 0) && !runs_with(2, 2) && !runs_with(3, 3))
    kernel(layer);
}

template<Activation activation>
HWY_INLINE void activate_all(const Neurons neurons, const double *biases, const bool with_derivatives)
{
  const auto [n, width, stride, n_first, n_summed, inputs, outputs, slopes, affine] = neurons;
  for (std::ptrdiff_t j = 0; j < width; ++j)
    for (std::ptrdiff_t q = 0; q < n; q += Lanes(tag))
    {
      // One neuron behind, so that it runs while the activation's long chain of operations does.
      if (with_derivatives && j > 0)
        push(neurons, j - 1, q);
      const Taylor f = expand<activation>(load(inputs + j * stride + q) + all(biases[j]));
      store(f.value, outputs + j * stride + q);
      if (slopes == nullptr)
        continue;
      store(f.first, slopes + 3 * j * n + q);
      store(f.second, slopes + (3 * j + 1) * n + q);
      store(f.third, slopes + (3 * j + 2) * n + q);
    }
  for (std::ptrdiff_t q = 0; q < n && with_derivatives; q += Lanes(tag))
    push(neurons, width - 1, q);
}

template<Activation activation>
void activate_with(const Neurons &layer, const double *biases, const bool with_derivatives)
{
  if constexpr (activation == Activation::tanh)
    specialised(layer, [&](const Neurons neurons) HWY_ATTR __attribute__((always_inline))
                { activate_all<activation>(neurons, biases, with_derivatives); });
  else
    activate_all<activation>(layer, biases, with_derivatives);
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
  specialised(layer,
              [](const Neurons neurons) HWY_ATTR __attribute__((always_inline))
              {
                for (std::ptrdiff_t j = 0; j < neurons.width; ++j)
                  for (std::ptrdiff_t q = 0; q < neurons.n; q += Lanes(tag))
                    push(neurons, j, q);
              });
}

HWY_INLINE void add_lanes(const Pack lanes, double *sums, const std::ptrdiff_t i)
{
  if (sums != nullptr)
    sums[i] += GetLane(SumOfLanes(tag, lanes));
}

HWY_INLINE void pull_all(const Neurons neurons, const Adjoints adjoints)
{
  const auto [n, width, stride, n_first, n_summed, inputs, outputs, slopes, affine] = neurons;
  const std::ptrdiff_t last = (n_first + 1) * n;
  const bool is_summed = adjoints.weights != nullptr,
             sums_affine = affine != nullptr && adjoints.of_affine != nullptr;
  for (std::ptrdiff_t j = 0; j < width; ++j)
  {
    const Pack weight = all(is_summed ? adjoints.weights[j] : 1);
    Pack of_bias = all(0), of_weight = all(0);
    std::array<Pack, 3> of_affine{all(0), all(0), all(0)};
    for (std::ptrdiff_t q = 0; q < n; q += Lanes(tag))
    {
      const double *from = adjoints.of_outputs + (is_summed ? 0 : j * stride) + q;
      double *to = adjoints.of_inputs + j * stride + q;
      const Taylor f = stored_slopes(neurons, j, q);
      const Pack first = weight * f.first, second = weight * f.second;
      const Pack of_output = load(from), of_laplacian = n_summed > 0 ? load(from + last) : all(0);
      const Pack mixing = (second + second) * of_laplacian;
      Pack products = n_summed > 0 ? input(neurons, j, q, n_first + 1) * of_laplacian : all(0),
           squares = all(0);
#pragma GCC unroll 3
      for (int i = 1; i <= n_first; ++i)
      {
        const Pack along = input(neurons, j, q, i), adjoint = load(from + i * n);
        products = MulAdd(along, adjoint, products);
        squares = i <= n_summed ? MulAdd(along, along, squares) : squares;
        const Pack of_along = i <= n_summed ? MulAdd(mixing, along, first * adjoint) : first * adjoint;
        if (sums_affine)
          of_affine[i - 1] += of_along;
        else
          store(of_along, to + i * n);
      }
      if (n_summed > 0 && !sums_affine)
        store(first * of_laplacian, to + last);
      const Pack of_value =
          MulAdd(first, of_output, MulAdd(second, products, weight * f.third * squares * of_laplacian));
      store(of_value, to);
      of_bias += of_value;
      of_weight += MulAdd(f.value, of_output, products);
    }
    add_lanes(of_bias, adjoints.of_biases, j);
    add_lanes(of_weight, adjoints.of_weights, j);
#pragma GCC unroll 3
    for (int i = 0; i < n_first && sums_affine; ++i)
      add_lanes(of_affine[i], adjoints.of_affine, j * n_first + i);
  }
}

void pull_kernel(const Neurons &layer, const Adjoints &adjoints)
{
  specialised(layer, [&](const Neurons neurons) HWY_ATTR __attribute__((always_inline))
              { pull_all(neurons, adjoints); });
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

void pull_adjoints(const Neurons &neurons, const Adjoints &adjoints)
{
  HWY_DYNAMIC_DISPATCH(pull_kernel)(neurons, adjoints);
}
} // namespace dealnn
#endif
