// SPDX-License-Identifier: LGPL-2.1-or-later

#pragma once

#include <dealnn/theory/power_block.h>
#include <dealnn/theory/windowed_polynomial.h>

namespace dealnn
{
/// A neuron with weights on some of its layer's inputs.
template<typename Number>
struct Neuron
{
  std::vector<Number> weights;
  Number bias;
  Number output_weight = 0;
};

/// The neurons of the second layer that belong to one cell share their inputs.
template<typename Number>
struct Group
{
  std::vector<int> inputs;
  std::vector<Neuron<Number>> neurons;
};

/// The explicit network's weights, exactly.
class Assembly
{
public:
  Assembly(const WindowedPolynomial &target, int difference_order, int digits, int decades);

  Group<Exact> group(Index cell) const;

  std::vector<Neuron<Exact>> first_layer;
  std::vector<int> first_steps;

private:
  /// Each monomial in ξ ∈ [−1, 1]ᵈ is a combination of the powers ((β₀ + β·ξ)/s)ˢ.
  void add_power_neurons();

  /// A cell's polynomial in ξ, by substituting one axis at a time.
  ExactMatrix in_box_coordinates(Index cell) const;

  const WindowedPolynomial &target;
  const WindowGrid &grid;
  int d, s;
  std::vector<MultiIndex> directions;
  PowerBlock first_block, second_block;
  ExactMatrix to_powers;
};
} // namespace dealnn
