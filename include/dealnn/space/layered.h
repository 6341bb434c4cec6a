// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/space/activation.h>
#include <dealnn/space/space.h>

namespace dealnn
{
struct Architecture
{
  int width = 16;
  /// Hidden layers or, for a residual net, blocks.
  int depth = 1;
  bool is_residual = false;
  Activation activation = Activation::tanh;
};

/// Shallow, dense and residual nets. A residual net starts with an affine map h = Ax + a, and each block adds
/// σ(Vσ(Wh + b) + b′) to h. The box is mapped to [-1, 1] first, and each output is multiplied by a fixed
/// scale.
class LayeredSpace : public Space
{
public:
  struct Layer
  {
    Index n_inputs, n_outputs;
    /// Where its weights begin. They are stored neuron by neuron, and followed by the biases.
    Index start;
    bool is_activated;
    /// Whether the outputs of the layer before the last are added to its own.
    bool closes_block;

    Index bias_start() const { return start + n_inputs * n_outputs; }
  };

  LayeredSpace(const Layout &layout, const Architecture &architecture, Vector output_scales);

  std::string type() const override;
  Index n_parameters() const override { return layers.back().bias_start() + layers.back().n_outputs; }
  bool is_linear() const override { return false; }
  std::vector<Index> widths() const override;
  Vector initial_parameters(const RandomStream &stream) const override;
  void add_constant(VectorView parameters, int component, double constant) const override;
  const Partition &partition() const override { return rule; }
  Index batch_size(Channels::Kind kind) const override;
  std::unique_ptr<Tape> record(const double *parameters, const Points &points,
                               Channels::Kind kind) const override;
  nlohmann::json describe() const override;

  const Architecture architecture;
  const Vector output_scales;
  /// The axis of each input. A periodic axis gives two, its cosine and its sine.
  std::vector<int> input_axes;
  std::vector<Layer> layers;

private:
  Partition rule;
};
} // namespace dealnn
