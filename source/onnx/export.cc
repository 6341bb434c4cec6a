// SPDX-License-Identifier: LGPL-2.1-or-later

#include "writer.h"

#include <dealnn/algebra/polynomials.h>
#include <dealnn/onnx/export.h>
#include <dealnn/space/layered.h>
#include <dealnn/space/network.h>
#include <dealnn/space/windowed.h>

#include <nlohmann/json.hpp>

#include <numeric>

namespace dealnn
{
namespace
{
using Name = Writer::Name;
using Json = nlohmann::json;

Name write_activation(Writer &w, const Activation activation, const Name &z)
{
  const auto sigmoid = [&]
  { return w.add(w.number(0.5), w.mul(w.number(0.5), w.op("Tanh", {w.mul(w.number(0.5), z)}))); };
  switch (activation)
  {
    case Activation::tanh: return w.op("Tanh", {z});
    case Activation::sin: return w.op("Sin", {z});
    case Activation::sigmoid: return sigmoid();
    case Activation::silu: return w.mul(z, sigmoid());
    case Activation::softplus:
    {
      constexpr double linear_from = 40; // Beyond this it equals z to rounding.
      const Name low = w.op("Min", {z, w.number(linear_from)});
      return w.add(w.op("Log", {w.add(w.number(1), w.op("Exp", {low}))}), w.op("Sub", {z, low}));
    }
    default: break;
  }
  // The normal distribution by its series, whose terms are all positive. It is scaled because ONNX Runtime
  // drops constants that are zero in float32.
  constexpr double reach = 8.5; // Beyond this it is 0 or 1 to rounding.
  constexpr std::size_t n_terms = 110;
  const Name y = w.clipped(z, reach);
  std::vector<double> series{reach};
  while (series.size() < n_terms)
    series.push_back(series.back() * reach * reach / static_cast<double>(2 * series.size() + 1));
  const Name density =
      w.mul(w.number(M_2_SQRTPI * M_SQRT1_2 / 2), w.op("Exp", {w.mul(w.number(-0.5), w.mul(y, y))}));
  return w.mul(z,
               w.add(w.number(0.5), w.mul(density, w.odd_polynomial(w.mul(y, w.number(1 / reach)), series))));
}

/// The position along an axis as a share of each of some intervals.
Name share_of(Writer &w, const int axis, const Vector &starts, const Vector &lengths)
{
  return w.op("Div", {w.op("Sub", {w.columns("x", {axis}), w.row(starts)}), w.row(lengths)});
}

Name write_layers(Writer &w, const LayeredSpace &space, const double *parameters)
{
  const Box &box = space.layout.box;
  std::vector<Name> values;
  for (int axis = 0; axis < box.dimension(); ++axis)
  {
    const Name unit =
        share_of(w, axis, box.centre().segment(axis, 1), Vector::Constant(1, box.side(axis) / 2));
    values.push_back(space.layout.is_periodic(axis) ? w.op("Sin", {w.add(w.mul(w.number(M_PI), unit),
                                                                         w.row(Eigen::Vector2d(M_PI_2, 0)))})
                                                    : unit);
  }
  values = {w.op("Concat", values, 1)};
  for (const LayeredSpace::Layer &layer : space.layers)
  {
    Name next =
        w.affine(values.back(), Matrix::Map(parameters + layer.start, layer.n_inputs, layer.n_outputs),
                 Vector::Map(parameters + layer.bias_start(), layer.n_outputs));
    next = layer.is_activated ? write_activation(w, space.architecture.activation, next) : next;
    values.push_back(layer.closes_block ? w.add(next, values.end()[-2]) : next);
  }
  return w.mul(values.back(), w.row(space.output_scales));
}

/// Every tensor has a column for each window.
Name write_windows(Writer &w, const WindowedSpace &space, const double *parameters)
{
  const int d = space.layout.dimension();
  const auto n = static_cast<Index>(space.windows.size());
  const auto by_window = [&](const auto &figure)
  {
    return Vector(Vector::NullaryExpr(n, [&](const Index i)
                                      { return static_cast<double>(figure(static_cast<int>(i))); }));
  };
  const auto degree =
      static_cast<int>(by_window([&](const int i) { return space.windows[i].degree; }).maxCoeff());
  const Name ones = w.row(Vector::Ones(n));
  Name window = ones;
  std::vector<std::vector<Name>> bases(d, {ones});
  for (int axis = 0; axis < d; ++axis)
  {
    std::array<Name, 2> steps;
    for (const int side : {0, 1})
    {
      const Vector present = by_window([&](const int i) { return space.has_step(i, axis, side); });
      const Name z = share_of(
          w, axis,
          by_window([&](const int i)
                    { return (side == 0 ? space.windows[i].box.lower : space.windows[i].box.upper)[axis]; }),
          by_window([&](const int i) { return space.windows[i].box.side(axis) / (side == 0 ? 2 : -2); }));
      const Name step =
          present.isZero()
              ? ones
              : (space.step == Step::tanh ? w.op("Tanh", {z})
                                          : w.odd_polynomial(w.clipped(z, 1), {15. / 8, -10. / 8, 3. / 8}));
      steps.at(side) = w.add(w.mul(step, w.row(present / 2)), w.row((1 - present.array()) / 2));
    }
    window = w.mul(window, w.add(steps[0], steps[1]));

    Name t = share_of(w, axis, by_window([&](const int i) { return space.reach(i).centre()[axis]; }),
                      by_window([&](const int i) { return space.reach(i).side(axis) / 2; }));
    // Far from its window a polynomial of high degree would overflow.
    t = space.step == Step::polynomial && n > 1 && !space.layout.is_periodic(axis) ? w.clipped(t, 2) : t;
    std::vector<Name> &basis = bases[axis];
    for (int k = 1; k <= degree; ++k)
    {
      const double a = std::sqrt(4. * k * k - 1) / k,
                   b = k == 1 ? 0 : a * (k - 1) / std::sqrt(4. * (k - 1) * (k - 1) - 1),
                   frequency = M_PI * std::ceil(k / 2.);
      if (space.layout.is_periodic(axis))
        basis.push_back(w.mul(
            w.number(M_SQRT2),
            w.op("Sin", {w.add(w.mul(w.number(frequency), t), w.number(frequency + M_PI_2 * (k % 2)))})));
      else
        basis.push_back(w.add(w.mul(w.number(a), w.mul(t, basis[k - 1])),
                              w.mul(w.number(-b), basis[std::max(0, k - 2)])));
    }
  }

  std::vector<Name> components;
  for (int component = 0; component < space.layout.n_components; ++component)
  {
    std::vector<Index> n_used(n);
    Name sum = w.number(0);
    for (const MultiIndex &others : multi_indices_up_to(d - 1, degree))
    {
      const int rest = std::accumulate(others.begin(), others.end(), 0);
      Name term = w.number(0);
      for (int k = 0; k + rest <= degree; ++k)
        term = w.add(term, w.mul(bases[0][k],
                                 w.row(by_window(
                                     [&](const int i)
                                     {
                                       return k + rest <= space.degree(i, component)
                                                  ? parameters[space.range(i, component).start + n_used[i]++]
                                                  : 0;
                                     }))));
      for (int axis = 1; axis < d; ++axis)
        term = w.mul(term, bases[axis][others[axis - 1]]);
      sum = w.add(sum, term);
    }
    components.push_back(w.row_sums(w.mul(window, sum), n));
  }
  return w.op("Div", {w.op("Concat", components, 1), w.row_sums(window, n)});
}

Name write_constructed(Writer &w, const Json &network)
{
  const auto layer = [&](const Name &inputs, const Json &neurons)
  {
    const auto n = static_cast<Index>(neurons.size());
    return w.affine(inputs,
                    Matrix::NullaryExpr(static_cast<Index>(neurons[0]["weights"].size()), n,
                                        [&](const Index i, const Index j)
                                        { return neurons[j]["weights"][i].get<double>(); }),
                    Vector::NullaryExpr(n, [&](const Index j) { return neurons[j]["bias"].get<double>(); }));
  };
  std::map<bool, Json> by_activation;
  for (const Json &neuron : network["first_layer"])
    by_activation[neuron["activation"] == "step"].push_back(neuron);
  std::vector<Name> hidden;
  hidden.reserve(by_activation.size());
  for (const auto &[is_step, neurons] : by_activation)
    hidden.push_back(is_step
                         ? w.odd_polynomial(w.clipped(layer("x", neurons), 1), network["step_coefficients"])
                         : w.op("Tanh", {layer("x", neurons)}));
  const Name first = hidden.empty() ? "x" : w.op("Concat", hidden, 1);
  Name sum = w.number(0);
  for (const Json &group : network["second_layer"])
  {
    const Json &neurons = group["neurons"];
    const Vector factors = Vector::NullaryExpr(static_cast<Index>(neurons.size()), [&](const Index j)
                                               { return neurons[j]["output_weight"].get<double>(); });
    sum = w.add(sum, w.op("MatMul", {w.op("Tanh", {layer(w.columns(first, group["inputs"]), neurons)}),
                                     w.matrix(factors)}));
  }
  return sum;
}

std::string constructed_to_onnx(const Json &network)
{
  const Json components = network.contains("components") ? network["components"] : Json::array({network});
  Writer w(components[0]["dimension"]);
  std::vector<Name> values;
  constexpr int digits_of_double = 16;
  for (const Json &component : components)
  {
    if (component["digits"] > digits_of_double)
      return "";
    values.push_back(write_constructed(w, component));
  }
  w.add_output("u", w.op("Concat", values, 1), static_cast<Index>(values.size()));
  return w.model.SerializeAsString();
}
} // namespace

std::string to_onnx(const Json &saved)
{
  if (!saved.contains("pieces"))
    return constructed_to_onnx(saved);
  const Network network = network_from_json(saved);
  const Layout &layout = network.space().layout;
  Writer w(layout.dimension());
  Name value;
  for (int i = 0; i < network.spaces.size(); ++i)
  {
    const Space &space = network.space(i);
    const double *parameters = network.parameters.data() + network.start(i);
    const Name own = space.is_linear()
                         ? write_windows(w, dynamic_cast<const WindowedSpace &>(space), parameters)
                         : write_layers(w, dynamic_cast<const LayeredSpace &>(space), parameters);
    const int last = layout.dimension() - 1;
    value = i > 0 && layout.has_time
                ? w.op("Where",
                       {w.op("Greater", {w.columns("x", {last}), w.number(space.layout.box.lower[last])}),
                        own, value})
                : own;
    if (network.is_piecewise() && !layout.has_time)
      w.add_output("region_" + std::to_string(i), own, layout.n_components);
  }
  if (w.model.graph().output().empty())
    w.add_output("u", value, layout.n_components);
  return w.model.SerializeAsString();
}
} // namespace dealnn
