// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/domain/shape.h>
#include <dealnn/theory/generalization_bound.h>

namespace dealnn
{
std::optional<NetBounds> net_bounds(const Architecture &architecture, const int dimension,
                                    const double weight_bound)
{
  // The largest size of each activation and of its first two derivatives.
  const std::map<Activation, std::array<double, 3>> sizes{
      {Activation::tanh, {1, 1, 4 / std::sqrt(27)}},
      {Activation::sigmoid, {1, 0.25, 0.5 / std::sqrt(27)}},
      {Activation::sin, {1, 1, 1}}};
  if (sizes.count(architecture.activation) == 0)
    return std::nullopt;
  const std::array<double, 3> s = sizes.at(architecture.activation);
  const double b = weight_bound, w = architecture.width, root = std::sqrt(dimension);
  const auto affine = [&](const NetBounds &h)
  {
    return NetBounds{b * (w * h.value + 1), b * w * h.gradient, w * (h.value + b * h.value_lipschitz) + 1,
                     w * (h.gradient + b * h.gradient_lipschitz)};
  };
  const auto activated = [&](const NetBounds &z)
  {
    return NetBounds{s[0], s[1] * z.gradient, s[1] * z.value_lipschitz,
                     s[1] * z.gradient_lipschitz + s[2] * z.value_lipschitz * z.gradient};
  };
  NetBounds h{b * (1 + root), b * root, 1 + root, root};
  for (int layer = 0; layer < architecture.depth; ++layer)
    if (architecture.is_residual)
    {
      const NetBounds added = activated(affine(activated(affine(h))));
      h = {h.value + added.value, h.gradient + added.gradient, h.value_lipschitz + added.value_lipschitz,
           h.gradient_lipschitz + added.gradient_lipschitz};
    }
    else
      h = activated(layer == 0 ? h : affine(h));
  return affine(h);
}

double gap_constant(const NetBounds &bounds, const Index n_parameters, const int dimension,
                    const double weight_bound, const double beta, const double source_bound)
{
  const double volume = sampler_of(Shape::unit_ball, dimension, {})->measure;
  const double inside = bounds.gradient * bounds.gradient_lipschitz + source_bound * bounds.value_lipschitz;
  return 3.18 * weight_bound * std::sqrt(n_parameters + 1) * volume *
         (inside + beta * dimension * bounds.value * bounds.value_lipschitz);
}
} // namespace dealnn
