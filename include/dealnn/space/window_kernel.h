// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace dealnn
{
/// One window, as the vectorised kernels need it.
struct WindowShape
{
  struct Axis
  {
    /// The interval on which the polynomials are orthonormal.
    double start, length;
    /// The cell's faces.
    double lower, upper;
    bool rises, falls, is_periodic;
  };

  std::array<Axis, 4> axes;
  bool has_tanh_steps;
  int degree;
  /// The degrees along all axes but the first, by ascending sum.
  const std::vector<std::vector<int>> *other_degrees;
};

/// A batch, with a column of `n` numbers for each axis and each channel. `n` is a multiple of simd_padding.
struct WindowBatch
{
  std::ptrdiff_t n;
  int dimension, n_spatial;
  /// As Channels::Kind.
  int kind;
  const double *x;
};

/// A polynomial of at most the window's degree, and the jet that it adds to.
struct WindowTerm
{
  int degree;
  const double *coefficients;
  double *jet;
};

constexpr int max_window_degree = 60;

/// Adds the window times each polynomial to its jet.
void add_window(const WindowShape &window, const WindowBatch &batch, const std::vector<WindowTerm> &terms);

/// For the window times each basis polynomial up to a degree, sets a column to the sum over the channels of
/// the jet times the seed. Only the first `n_rows` points are stored.
void window_rows(const WindowShape &window, const WindowBatch &batch, int degree, const double *seed,
                 double *rows, std::ptrdiff_t n_rows, std::ptrdiff_t stride);
} // namespace dealnn
