// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/theory/precision.h>

#include <Eigen/Core>
#include <boost/multiprecision/eigen.hpp>

namespace dealnn
{
using ExactMatrix = Eigen::Matrix<Exact, Eigen::Dynamic, Eigen::Dynamic>;

/// The solution of a x = b.
ExactMatrix solve_exactly(const ExactMatrix &a, const ExactMatrix &b);

/// yˢ ≈ constant + Σ factor tanh(slope y + bias) on [−1, 1].
struct PowerBlock
{
  struct Neuron
  {
    Exact slope, bias, factor;
  };

  std::vector<Neuron> neurons;
  Exact constant;
  /// The error is of this order in the step h.
  int order;
};

/// A difference quotient of tanh around ½ with 3M neurons and the step h.
PowerBlock power_block(int power, int m, const Exact &h);

/// The block of De Ryck, Lanthaler and Mishra 2021, with quotients around 0. Its weights are much larger.
PowerBlock power_block_2021(int power, int m, const Exact &h);
} // namespace dealnn
