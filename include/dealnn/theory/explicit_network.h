// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/limits.h>
#include <dealnn/theory/windowed_polynomial.h>

#include <nlohmann/json_fwd.hpp>

namespace dealnn
{
/// The working precisions, in decimal digits. The first is double.
constexpr std::array<int, 4> available_digits{16, 50, 100, 200};

/// The network with two hidden layers of Theorem 1, which emulates a windowed polynomial.
///
/// The first layer has the steps, and difference quotients of tanh that give powers of linear functions. The
/// second multiplies each cell's polynomial by its windows, again through powers. All of it, sums included,
/// is evaluated from the stored weights in the working precision.
class ExplicitNetwork : public Differentiable
{
public:
  /// The contents of network.json.
  virtual nlohmann::json weights() const = 0;

  int digits = 16;
  std::array<Index, 2> widths{};
  /// Weights and biases, without the structural zeros.
  Index n_parameters = 0;
};

/// The number of the second layer's weights, of which none is a structural zero.
double n_explicit_weights(int dimension, int degree, int difference_order, double n_cells);

/// The steps of the difference quotients balance truncation against rounding; `decades` shifts that
/// truncation error.
std::unique_ptr<ExplicitNetwork> make_explicit_network(const WindowedPolynomial &target, int difference_order,
                                                       int digits, int decades = 0);
} // namespace dealnn
