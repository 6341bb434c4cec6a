// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/parameters/choice.h>
#include <dealnn/space/layered.h>

#include <nlohmann/json.hpp>

namespace dealnn
{
LayeredSpace::LayeredSpace(const Layout &layout, const Architecture &architecture, Vector output_scales)
  : Space(layout), architecture(architecture), output_scales(std::move(output_scales))
{
  for (int axis = 0; axis < layout.dimension(); ++axis)
    input_axes.insert(input_axes.end(), layout.is_periodic(axis) ? 2 : 1, axis);
  const auto add_layer = [&](const Index n_outputs, const bool is_activated, const bool closes_block)
  {
    const Index n_inputs = layers.empty() ? static_cast<Index>(input_axes.size()) : layers.back().n_outputs;
    layers.push_back(
        {n_inputs, n_outputs, layers.empty() ? 0 : LayeredSpace::n_parameters(), is_activated, closes_block});
  };
  if (architecture.is_residual)
    add_layer(architecture.width, false, false);
  for (int i = 0; i < architecture.depth; ++i)
  {
    add_layer(architecture.width, true, false);
    if (architecture.is_residual)
      add_layer(architecture.width, true, true);
  }
  add_layer(layout.n_components, false, false);

  // Nets turn out as smooth as polynomials with a similar number of coefficients, or smoother.
  constexpr double coefficients_per_weight = 1.5, degree = 4;
  constexpr double in_1d = 64, least_2d = 16, most_2d = 48, least = 10, most = 16; // Orders.
  const int d = layout.dimension();
  const double n_coefficients = coefficients_per_weight * static_cast<double>(LayeredSpace::n_parameters());
  const double per_axis = std::pow(n_coefficients / std::sqrt(layout.n_components), 1. / d);
  const double order = d == 2 ? std::clamp(per_axis, least_2d, most_2d) : std::clamp(per_axis, least, most);
  const Vector sides =
      (layout.box.upper - layout.box.lower).head(layout.channels(Channels::value).n_spatial());
  rule = Partition(layout.box, static_cast<int>(d == 1 ? in_1d : order), sides.minCoeff(), degree);
}

std::string LayeredSpace::type() const
{
  return architecture.is_residual ? "residual" : (architecture.depth == 1 ? "shallow" : "dense");
}

std::vector<Index> LayeredSpace::widths() const
{
  return std::vector<Index>(layers.size() - 1, architecture.width);
}

Vector LayeredSpace::initial_parameters(const RandomStream &stream) const
{
  constexpr double output_gain = 0.1; // A fresh net is close to zero.
  Vector parameters = Vector::Zero(n_parameters());
  for (const Layer &layer : layers)
  {
    const RandomStream own = stream.child(layer.start);
    const Index longer = std::max(layer.n_inputs, layer.n_outputs),
                shorter = std::min(layer.n_inputs, layer.n_outputs);
    const Matrix basis = orthonormalised(Matrix::NullaryExpr(
        longer, shorter, [&](const Index i, const Index j) { return own.normal(i + j * longer); }));
    auto weights = Matrix::Map(parameters.data() + layer.start, layer.n_inputs, layer.n_outputs);
    weights = (layer.n_inputs == longer ? basis : Matrix(basis.transpose())) *
              std::sqrt(static_cast<double>(longer) / static_cast<double>(layer.n_inputs));
    if (&layer == &layers.back())
      weights *= output_gain;
    // Without biases an odd activation would give odd functions only.
    for (Index j = 0; j < layer.n_outputs && layer.is_activated; ++j)
      parameters[layer.bias_start() + j] = 2 * own.child(0).uniform(j) - 1;
  }
  return parameters;
}

void LayeredSpace::add_constant(VectorView parameters, const int component, const double constant) const
{
  parameters[layers.back().bias_start() + component] += constant / output_scales[component];
}

Index LayeredSpace::batch_size(const Channels::Kind kind) const
{
  const Index n_channels =
      kind == Channels::gradient && layout.n_components == 1 ? 2 : layout.channels(kind).size();
  // Some 400 kB of tanh neurons and their adjoints, but enough rows for BLAS.
  constexpr Index n_neurons = 24576, fewest_rows = 128, most_rows = 512;
  const Index n_rows = std::clamp<Index>(
      n_neurons / (architecture.width * static_cast<Index>(layers.size() - 1)), fewest_rows, most_rows);
  return std::max<Index>(1, n_rows / n_channels / simd_padding) * simd_padding;
}

nlohmann::json LayeredSpace::describe() const
{
  return {{"type", type()},
          {"width", architecture.width},
          {"depth", architecture.depth},
          {"activation", name_of(architecture.activation)},
          {"output_scales", std::vector(output_scales.begin(), output_scales.end())}};
}
} // namespace dealnn
