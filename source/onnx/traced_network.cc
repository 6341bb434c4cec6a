// SPDX-License-Identifier: LGPL-2.1-or-later
#include "traced_field.h"

#include <dealnn/onnx/traced_network.h>
#include <dealnn/space/layered.h>

namespace dealnn
{
namespace
{
Expression activated(const Activation activation, const Expression &z)
{
  switch (activation)
  {
    case Activation::tanh: return call(Operation::tanh, z);
    case Activation::sin: return call(Operation::sin, z);
    case Activation::softplus: return call(Operation::softplus, z);
    case Activation::sigmoid: return sigmoid(z);
    case Activation::silu: return z * sigmoid(z);
    default: return z * normal_distribution(z);
  }
}

std::vector<Expression> trace_layers(const LayeredSpace &space, const double *parameters, Trace &trace)
{
  const Box &box = space.layout.box;
  std::vector<std::vector<Expression>> values(1);
  for (int axis = 0; axis < box.dimension(); ++axis)
  {
    const Expression unit = (coordinate(axis) - box.centre()[axis]) * (2 / box.side(axis));
    values[0].append_range(space.layout.is_periodic(axis) ? std::vector{call(Operation::cos, M_PI * unit),
                                                                        call(Operation::sin, M_PI * unit)}
                                                          : std::vector{unit});
  }
  for (const LayeredSpace::Layer &layer : space.layers)
  {
    std::vector<Expression> next =
        trace.product(values.back(), Matrix::Map(parameters + layer.start, layer.n_inputs, layer.n_outputs));
    for (Index j = 0; j < layer.n_outputs; ++j)
    {
      const Expression z = next[j] + parameters[layer.bias_start() + j];
      next[j] = (layer.is_activated ? activated(space.architecture.activation, z) : z) +
                (layer.closes_block ? values.end()[-2][j] : 0.);
    }
    values.push_back(std::move(next));
  }
  for (Index j = 0; j < space.output_scales.size(); ++j)
    values.back()[j] = space.output_scales[j] * values.back()[j];
  return values.back();
}
} // namespace

std::unique_ptr<Field> traced(const Network &network)
{
  Trace trace;
  std::vector<Expression> outputs;
  for (int region = 0; region < network.spaces.size(); ++region)
    outputs.append_range(trace_layers(dynamic_cast<const LayeredSpace &>(network.space(region)),
                                      network.parameters.data() + network.start(region), trace));
  return std::make_unique<TracedField>(
      std::move(trace), outputs, network.space().layout.channels(Channels::value), network.spaces.size());
}
} // namespace dealnn
