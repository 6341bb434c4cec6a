// SPDX-License-Identifier: LGPL-2.1-or-later

#include "assembly.h"

#include <dealnn/theory/explicit_network.h>

#include <boost/math/special_functions/binomial.hpp>

namespace dealnn
{
namespace
{
int first_block_size(const int degree, const int difference_order)
{
  return (degree + difference_order) / 2;
}
int second_block_size(const int dimension, const int difference_order)
{
  return (dimension + difference_order + 1) / 2;
}
} // namespace

double n_explicit_weights(const int dimension, const int degree, const int difference_order,
                          const double n_cells)
{
  const double n_inputs =
      3 * first_block_size(degree, difference_order) * n_polynomials(dimension, degree) + 2 * dimension;
  return n_cells * std::ldexp(3 * second_block_size(dimension, difference_order), dimension) * n_inputs;
}

Assembly::Assembly(const WindowedPolynomial &target, const int difference_order, const int digits,
                   const int decades)
  : target(target), grid(target.grid), d(grid.dimension()), s(target.degree),
    directions(s > 0 ? multi_indices(d + 1, s) : std::vector<MultiIndex>())
{
  const int m1 = first_block_size(s, difference_order), m2 = second_block_size(d, difference_order);
  const double r1 = s > 0 ? power_block(s, m1, 1).order : 1, r2 = power_block(d + 1, m2, 1).order;
  constexpr double largest_exponent = -0.5; // The difference quotients' steps stay below 1.
  const double exponent = std::min(largest_exponent, -digits / (1 + s / r1 + d / r2) + decades);
  if (s > 0)
    first_block = power_block(s, m1, pow(Exact(10), exponent / r1));
  second_block = power_block(d + 1, m2, pow(Exact(10), exponent / r2));
  add_power_neurons();
  for (int axis = 0; axis < d; ++axis)
  {
    first_steps.push_back(static_cast<int>(first_layer.size()));
    for (int j = 1; j < grid.cells[axis]; ++j)
    {
      first_layer.push_back({std::vector<Exact>(d), -Exact(grid.steepness) * grid.node(axis, j)});
      first_layer.back().weights[axis] = grid.steepness;
    }
  }
}

Group<Exact> Assembly::group(const Index cell) const
{
  const MultiIndex position = grid.position(cell);
  const ExactMatrix monomials = in_box_coordinates(cell);
  Exact size = 0;
  for (const Exact &coefficient : monomials.reshaped())
    size += abs(coefficient);
  size = size == 0 ? 1 : size;

  // The factors z₀ = q/size and z_l = ρ_l are affine in the first layer's outputs.
  Group<Exact> group;
  std::vector<std::pair<int, Exact>> terms;
  std::vector<Exact> constants(d + 1, s > 0 ? Exact(0) : monomials(0, 0) / size);
  const ExactMatrix shares = s > 0 ? ExactMatrix(to_powers.lazyProduct(monomials)) : ExactMatrix();
  for (Index i = 0; i < shares.rows(); ++i)
    for (const PowerBlock::Neuron &neuron : first_block.neurons)
    {
      group.inputs.push_back(static_cast<int>(terms.size()));
      terms.emplace_back(0, shares(i, 0) / size * neuron.factor);
    }
  for (int axis = 0; axis < d; ++axis)
  {
    constants[1 + axis] = 0;
    for (const int side : {0, 1})
      if (const int node = position[axis] + side; node == 0 || node == grid.cells[axis])
        constants[1 + axis] += 0.5;
      else
      {
        group.inputs.push_back(first_steps[axis] + node - 1);
        terms.emplace_back(1 + axis, 0.5 - side);
      }
  }

  // By polarisation the product is a signed sum of the powers (z₀ ± z₁ ± …)ᵈ⁺¹.
  for (unsigned int signs = 0; signs < 1U << d; ++signs)
  {
    const auto sign = [&](const int factor)
    { return factor > 0 && ((signs >> (factor - 1)) & 1U) != 0 ? -1 : 1; };
    Exact share = size * pow(Exact(d + 1), d + 1) / std::ldexp(std::tgamma(d + 2), d), constant = 0;
    for (int factor = 0; factor <= d; ++factor)
    {
      share *= sign(factor);
      constant += sign(factor) * constants[factor];
    }
    for (const auto &[whole_slope, bias, factor] : second_block.neurons)
    {
      const Exact slope = whole_slope / (d + 1);
      Neuron<Exact> &neuron =
          group.neurons.emplace_back(Neuron<Exact>{{}, slope * constant + bias, share * factor});
      for (const auto &[which, weight] : terms)
        neuron.weights.push_back(sign(which) > 0 ? slope * weight : -slope * weight);
    }
  }
  return group;
}

void Assembly::add_power_neurons()
{
  const std::vector<MultiIndex> &monomials = multi_indices_up_to(d, s);
  const auto n = static_cast<Index>(directions.size());
  ExactMatrix expansion(n, n);
  for (Index j = 0; j < n; ++j)
  {
    const MultiIndex &beta = directions[j];
    for (Index i = 0; i < n; ++i)
    {
      const int slack = s - sum_of(monomials[i]);
      expansion(i, j) = std::round(std::tgamma(s + 1) / std::tgamma(slack + 1) / factorial_of(monomials[i])) *
                        pow(Exact(beta[0]) / s, slack);
      for (int axis = 0; axis < d; ++axis)
        expansion(i, j) *= pow(Exact(beta[1 + axis]) / s, monomials[i][axis]);
    }
    for (const auto &[slope, bias, factor] : first_block.neurons)
    {
      Neuron<Exact> &neuron = first_layer.emplace_back(Neuron<Exact>{{}, bias + slope * beta[0] / s});
      for (int axis = 0; axis < d; ++axis)
      {
        neuron.weights.push_back(slope * 2 * beta[1 + axis] / s / grid.box.side(axis));
        neuron.bias -= neuron.weights.back() * grid.box.centre()[axis];
      }
    }
  }
  if (n > 0)
    to_powers = solve_exactly(expansion, ExactMatrix::Identity(n, n));
}

ExactMatrix Assembly::in_box_coordinates(const Index cell) const
{
  const std::vector<MultiIndex> &monomials = multi_indices_up_to(d, s);
  ExactMatrix result = target.coefficients.col(cell).cast<Exact>();
  for (int axis = 0; axis < d; ++axis)
  {
    const Exact stretch = Exact(grid.box.side(axis)) / 2 / grid.delta;
    const Exact shift =
        (Exact(grid.box.centre()[axis]) - grid.node(axis, grid.position(cell)[axis] + 0.5)) / grid.delta;
    ExactMatrix next = ExactMatrix::Zero(result.rows(), 1);
    for (Index i = 0; i < result.rows(); ++i)
      for (MultiIndex lower = monomials[i]; lower[axis] >= 0; --lower[axis])
        next(std::find(monomials.begin(), monomials.end(), lower) - monomials.begin(), 0) +=
            result(i, 0) * boost::math::binomial_coefficient<double>(monomials[i][axis], lower[axis]) *
            pow(stretch, lower[axis]) * pow(shift, monomials[i][axis] - lower[axis]);
    result = next;
  }
  return result;
}
} // namespace dealnn
