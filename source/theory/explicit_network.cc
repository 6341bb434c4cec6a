// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/theory/explicit_network.h>
#include <dealnn/theory/power_block.h>
#include <dealnn/theory/steps.h>

#include <boost/math/special_functions/binomial.hpp>
#include <nlohmann/json.hpp>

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

/// The weights, exactly.
class Assembly
{
public:
  Assembly(const WindowedPolynomial &target, const int difference_order, const int digits, const int decades)
    : target(target), grid(target.grid), d(grid.dimension()), s(target.degree),
      directions(s > 0 ? multi_indices(d + 1, s) : std::vector<MultiIndex>())
  {
    const int m1 = first_block_size(s, difference_order), m2 = second_block_size(d, difference_order);
    const double r1 = s > 0 ? power_block(s, m1, 1).order : 1, r2 = power_block(d + 1, m2, 1).order;
    const double exponent = std::min(-0.5, -digits / (1 + s / r1 + d / r2) + decades);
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

  Group<Exact> group(const Index cell) const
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

  std::vector<Neuron<Exact>> first_layer;
  std::vector<int> first_steps;

private:
  /// Each monomial in ξ ∈ [−1, 1]ᵈ is a combination of the powers ((β₀ + β·ξ)/s)ˢ.
  void add_power_neurons()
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
        expansion(i, j) =
            std::round(std::tgamma(s + 1) / std::tgamma(slack + 1) / factorial_of(monomials[i])) *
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

  /// A cell's polynomial in ξ, by substituting one axis at a time.
  ExactMatrix in_box_coordinates(const Index cell) const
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

  const WindowedPolynomial &target;
  const WindowGrid &grid;
  int d, s;
  std::vector<MultiIndex> directions;
  PowerBlock first_block, second_block;
  ExactMatrix to_powers;
};

/// Truncated Taylor series in several variables, with the coefficients in the order of multi_indices_up_to.
template<typename Number>
class SeriesAlgebra
{
public:
  using Series = std::vector<Number>;

  SeriesAlgebra(const int dimension, const int order) : indices(multi_indices_up_to(dimension, order))
  {
    for (int i = 0; i < indices.size(); ++i)
      for (int j = 1; j < indices.size() && sum_of(indices[i]) + sum_of(indices[j]) <= order; ++j)
      {
        MultiIndex sum = indices[i];
        std::transform(sum.begin(), sum.end(), indices[j].begin(), sum.begin(), std::plus<>());
        products.push_back(
            {i, j, static_cast<int>(std::find(indices.begin(), indices.end(), sum) - indices.begin())});
      }
  }

  /// A function of `inner`, given by its own Taylor coefficients at the value of that.
  const Series &compose(const Series &outer, const Series &inner)
  {
    result.assign(indices.size(), 0);
    result[0] = outer.back();
    for (std::size_t k = outer.size() - 1; k-- > 0;)
    {
      next.assign(indices.size(), 0);
      next[0] = outer[k];
      for (const auto &[i, j, sum] : products)
        next[sum] += result[i] * inner[j];
      result.swap(next);
    }
    return result;
  }

  const std::vector<MultiIndex> &indices;

private:
  std::vector<std::array<int, 3>> products;
  Series result, next;
};

template<typename Number>
class RoundedNetwork : public ExplicitNetwork
{
public:
  RoundedNetwork(const WindowedPolynomial &target, const int difference_order, const int working_digits,
                 const int decades)
    : grid(target.grid), groups(grid.n_cells())
  {
    const Assembly assembly(target, difference_order, digits = working_digits, decades);
    first_layer = rounded(assembly.first_layer);
    n_tanh = grid.step == Step::tanh ? first_layer.size() : assembly.first_steps[0];
    for_each_index(grid.n_cells(),
                   [&](const Index cell)
                   {
                     const Group<Exact> group = assembly.group(cell);
                     groups[cell] = {group.inputs, rounded(group.neurons)};
                   });
    widths = {static_cast<Index>(first_layer.size()),
              grid.n_cells() * static_cast<Index>(groups[0].neurons.size())};
    n_parameters =
        2 * static_cast<Index>(first_layer.size()) + Index(grid.dimension() - 1) * assembly.first_steps[0];
    for (const Group<Number> &group : groups)
      n_parameters += static_cast<Index>(group.neurons.size() * (group.inputs.size() + 2));
  }

  Matrix derivatives(const Matrix &x, const int order) const override
  {
    Matrix result(x.rows(), multi_indices_up_to(grid.dimension(), order).size());
    for_each_index(x.rows(), [&](const Index q) { result.row(q) = at_point(x.row(q), order); });
    return result;
  }

  nlohmann::json weights() const override
  {
    nlohmann::json first, second;
    for (std::size_t i = 0; i < first_layer.size(); ++i)
      first.push_back({{"weights", written(first_layer[i].weights)},
                       {"bias", written(first_layer[i].bias)},
                       {"activation", i < n_tanh ? "tanh" : "step"}});
    for (const Group<Number> &group : groups)
    {
      nlohmann::json neurons;
      for (const auto &[own, bias, output_weight] : group.neurons)
        neurons.push_back(
            {{"weights", written(own)}, {"bias", written(bias)}, {"output_weight", written(output_weight)}});
      second.push_back({{"inputs", group.inputs}, {"neurons", std::move(neurons)}});
    }
    nlohmann::json file{
        {"format", 1},      {"dimension", grid.dimension()},   {"type", "constructed"},
        {"digits", digits}, {"first_layer", std::move(first)}, {"second_layer", std::move(second)}};
    if (grid.step == Step::polynomial)
      file["step_coefficients"] = step_coefficients;
    return file;
  }

private:
  using Series = std::vector<Number>;

  static std::vector<Neuron<Number>> rounded(const std::vector<Neuron<Exact>> &neurons)
  {
    std::vector<Neuron<Number>> result;
    for (const auto &[exact, bias, output_weight] : neurons)
    {
      result.push_back({Series(exact.size()), static_cast<Number>(bias), static_cast<Number>(output_weight)});
      std::transform(exact.begin(), exact.end(), result.back().weights.begin(),
                     [](const Exact &weight) { return static_cast<Number>(weight); });
    }
    return result;
  }

  /// JSON readers would round a longer number, so it is a string.
  static nlohmann::json written(const Number &number)
  {
    if constexpr (std::is_same_v<Number, double>)
      return number;
    else
      return number.str(0, std::ios::scientific);
  }

  static nlohmann::json written(const Series &numbers)
  {
    nlohmann::json list = nlohmann::json::array();
    for (const Number &number : numbers)
      list.push_back(written(number));
    return list;
  }

  void step_series(const Number &z, const int order, Series &series) const
  {
    series.assign(order + 1, 0);
    if (z * z >= 1)
    {
      series[0] = z > 0 ? 1 : -1;
      return;
    }
    for (std::size_t power = 2 * step_coefficients.size(); power-- > 0;)
      for (int k = order; k >= 0; --k)
        series[k] = series[k] * z +
                    (k > 0 ? series[k - 1] : Number(power % 2 == 1 ? step_coefficients[power / 2] : 0));
  }

  Vector at_point(const Vector &x, const int order) const
  {
    SeriesAlgebra<Number> algebra(grid.dimension(), order);
    const std::size_t size = algebra.indices.size();
    std::vector<Series> hidden;
    Series input, outer, total(size, 0);
    for (const Neuron<Number> &neuron : first_layer)
    {
      input.assign(size, 0);
      input[0] = neuron.bias;
      for (int axis = 0; axis < x.size(); ++axis)
      {
        input[0] += neuron.weights[axis] * x[axis];
        if (order > 0)
          input[1 + axis] = neuron.weights[axis];
      }
      if (hidden.size() < n_tanh)
        tanh_series(input[0], order, outer);
      else
        step_series(input[0], order, outer);
      hidden.push_back(algebra.compose(outer, input));
    }
    for (const Group<Number> &group : groups)
      for (const Neuron<Number> &neuron : group.neurons)
      {
        input.assign(size, 0);
        input[0] = neuron.bias;
        for (std::size_t i = 0; i < group.inputs.size(); ++i)
          for (std::size_t k = 0; k < size; ++k)
            input[k] += neuron.weights[i] * hidden[group.inputs[i]][k];
        tanh_series(input[0], order, outer);
        const Series &output = algebra.compose(outer, input);
        for (std::size_t k = 0; k < size; ++k)
          total[k] += neuron.output_weight * output[k];
      }
    return Vector::NullaryExpr(static_cast<Index>(size), [&](const Index k)
                               { return static_cast<double>(total[k]) * factorial_of(algebra.indices[k]); });
  }

  WindowGrid grid;
  std::vector<double> step_coefficients = polynomial_step_coefficients(grid.step_order);
  std::vector<Neuron<Number>> first_layer;
  /// The first layer's later neurons are polynomial steps.
  std::size_t n_tanh = 0;
  std::vector<Group<Number>> groups;
};
} // namespace

double n_explicit_weights(const int dimension, const int degree, const int difference_order,
                          const double n_cells)
{
  const double n_inputs =
      3 * first_block_size(degree, difference_order) * n_polynomials(dimension, degree) + 2 * dimension;
  return n_cells * std::ldexp(3 * second_block_size(dimension, difference_order), dimension) * n_inputs;
}

std::unique_ptr<ExplicitNetwork> make_explicit_network(const WindowedPolynomial &target,
                                                       const int difference_order, const int digits,
                                                       const int decades)
{
  if (digits <= available_digits[0])
    return std::make_unique<RoundedNetwork<double>>(target, difference_order, available_digits[0], decades);
  if (digits <= available_digits[1])
    return std::make_unique<RoundedNetwork<Real<available_digits[1]>>>(target, difference_order,
                                                                       available_digits[1], decades);
  if (digits <= available_digits[2])
    return std::make_unique<RoundedNetwork<Real<available_digits[2]>>>(target, difference_order,
                                                                       available_digits[2], decades);
  return std::make_unique<RoundedNetwork<Real<available_digits[3]>>>(target, difference_order,
                                                                     available_digits[3], decades);
}
} // namespace dealnn
