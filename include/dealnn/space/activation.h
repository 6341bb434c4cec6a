// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace dealnn
{
enum class Activation
{
  tanh,
  sigmoid,
  softplus,
  sin,
  silu,
  gelu
};

inline std::vector<std::string> choice_names(Activation /*tag*/)
{
  return {"tanh", "sigmoid", "softplus", "sin", "silu", "gelu"};
}

/// Batches are padded to a multiple of this many points.
constexpr std::ptrdiff_t simd_padding = 8;

/// A layer of neurons on a batch. Each neuron is a column of `stride` numbers, which holds a block of `n` for
/// each channel: the value, `n_first` derivatives and, if `n_summed` is not zero, the Laplacian over that
/// many of them.
struct Neurons
{
  std::ptrdiff_t n, width, stride;
  int n_first, n_summed;
  /// Before and after the activation. For tanh they may be the same memory: its outputs tell all that the
  /// reverse needs, which halves the trips through the cache.
  double *inputs, *outputs;
  /// Otherwise the activation's first three derivatives: 3n numbers for each neuron.
  double *slopes;
  /// Where the inputs are affine in the coordinates, each neuron's `n_first` derivatives, in place of the
  /// inputs' own blocks.
  const double *affine = nullptr;
};

/// Adds the biases to the inputs' values, and sets the slopes, the outputs' values and, if asked, their
/// derivatives.
void activate(Activation activation, const Neurons &neurons, const double *biases, bool with_derivatives);

/// Sets the outputs' derivatives afterwards.
void push_derivatives(const Neurons &neurons);

/// What the reverse pass reads and writes in a layer. Sums over the points are added to, where they are not
/// null.
struct Adjoints
{
  const double *of_outputs;
  /// These may overwrite the others.
  double *of_inputs;
  double *of_biases = nullptr;
  /// For up to three axes, sums in the shape of `Neurons::affine`, which then replace the inputs'
  /// derivatives' adjoints.
  double *of_affine = nullptr;
  /// Where tanh works in place and only a weighted sum of the neurons follows, its weights. `of_outputs` is
  /// then that sum's one column.
  const double *weights = nullptr;
  double *of_weights = nullptr;
};

/// The reverse of both.
void pull_adjoints(const Neurons &neurons, const Adjoints &adjoints);
} // namespace dealnn
