// SPDX-License-Identifier: LGPL-2.1-or-later

#include "assembly.h"
#include "series.h"

#include <dealnn/algebra/parallel.h>
#include <dealnn/theory/explicit_network.h>
#include <dealnn/theory/steps.h>

#include <nlohmann/json.hpp>

namespace dealnn
{
namespace
{
template<int working_digits>
class RoundedNetwork : public ExplicitNetwork
{
  using Number = std::conditional_t<working_digits == available_digits[0], double, Real<working_digits>>;
  using Series = std::vector<Number>;

public:
  RoundedNetwork(const WindowedPolynomial &target, const int difference_order, const int decades)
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
  static std::vector<Neuron<Number>> rounded(const std::vector<Neuron<Exact>> &neurons)
  {
    std::vector<Neuron<Number>> result;
    result.reserve(neurons.size());
    for (const auto &[exact, bias, output_weight] : neurons)
      result.push_back({Series(exact.begin(), exact.end()), Number(bias), Number(output_weight)});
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

std::unique_ptr<ExplicitNetwork> make_explicit_network(const WindowedPolynomial &target,
                                                       const int difference_order, const int digits,
                                                       const int decades)
{
  if (digits <= available_digits[0])
    return std::make_unique<RoundedNetwork<available_digits[0]>>(target, difference_order, decades);
  if (digits <= available_digits[1])
    return std::make_unique<RoundedNetwork<available_digits[1]>>(target, difference_order, decades);
  if (digits <= available_digits[2])
    return std::make_unique<RoundedNetwork<available_digits[2]>>(target, difference_order, decades);
  return std::make_unique<RoundedNetwork<available_digits[3]>>(target, difference_order, decades);
}
} // namespace dealnn
