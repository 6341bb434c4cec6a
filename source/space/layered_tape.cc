// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/products.h>
#include <dealnn/algebra/scratch.h>
#include <dealnn/space/layered.h>

namespace dealnn
{
namespace
{
using Block = Eigen::Map<Matrix, 0, Eigen::OuterStride<>>;

Block block_at(double *data, const Index rows, const Index columns)
{
  return {data, rows, columns, rows};
}

/// Values and derivatives go through the layers together, stacked so that each layer is one matrix product.
///
/// The gradient of a scalar net is taken in reverse instead. A seed then asks only for the derivative along
/// one direction at each point, so two channels do, whatever the dimension.
class LayeredTape : public Tape
{
public:
  LayeredTape(const LayeredSpace &space, const double *parameters, const Points &points,
              const Channels::Kind kind)
    : space(space), layers(space.layers), parameters(parameters), channels(space.layout.channels(kind)),
      is_reverse(kind == Channels::gradient && space.layout.n_components == 1), n_points(points.size()),
      n((n_points + simd_padding - 1) / simd_padding * simd_padding),
      n_blocks(is_reverse ? 2 : channels.size()), stride(Scratch::stride_for(n * n_blocks)),
      n_inputs(layers[0].n_inputs), last(static_cast<int>(layers.size()) - 1),
      widest(std::max<Index>(space.architecture.width, space.layout.n_components)),
      scratch(4 * n * n_inputs + widest * (stride + (4 * stride + 3 * n) * (last + 1)))
  {
    support = {{0, space.n_parameters()}};
    features = scratch.take(2 * n * n_inputs);
    feature_slopes = scratch.take(2 * n * n_inputs);
    const Index size = stride * widest;
    adjoint = scratch.take(size);
    const bool is_in_place = space.architecture.activation == Activation::tanh && kind != Channels::hessian;
    const int n_kept = is_reverse ? last + 1 : (space.architecture.is_residual ? 3 : 2);
    stages.reserve(layers.size());
    for (int l = 0; l <= last; ++l)
    {
      Neurons layer{n,
                    layers[l].n_outputs,
                    stride,
                    is_reverse ? 1 : channels.n_first(),
                    kind == Channels::laplacian ? channels.n_spatial() : 0,
                    scratch.take(size),
                    nullptr,
                    nullptr};
      const bool has_slopes = layers[l].is_activated && !is_in_place;
      layer.outputs = has_slopes ? scratch.take(size) : layer.inputs;
      layer.slopes = has_slopes ? scratch.take(3 * n * widest) : nullptr;
      stages.push_back({layer, layers[l].closes_block ? scratch.take(size) : layer.outputs,
                        l < n_kept ? scratch.take(size) : stages[l - n_kept].of_outputs});
    }
    if (!is_reverse && kind != Channels::hessian && layers[0].is_activated && space.layout.periodic.empty())
    {
      affine =
          weights_of(0).array().colwise() * (2 / (space.layout.box.upper - space.layout.box.lower).array());
      stages[0].neurons.affine = affine.data();
    }
    set_features(points);
    forward(0, is_reverse ? 1 : n_blocks);

    jet.resize(n_points, space.layout.n_components * channels.size());
    const Block outputs = all_of(stages[last].outputs, last);
    for (Index j = 0; j < outputs.cols(); ++j)
      for (Index c = 0; c < (is_reverse ? 1 : n_blocks); ++c)
        jet.col(j * channels.size() + c) = space.output_scales[j] * outputs.col(j).segment(c * n, n_points);
    if (is_reverse)
      differentiate_in_reverse();
  }

  void add_gradient(const Matrix &seed, VectorView gradient) override
  {
    Matrix of_affine = Matrix::Zero(affine.rows() <= 3 ? affine.rows() : 0, affine.cols());
    backward(seed, gradient.data(), of_affine.size() > 0 ? of_affine.data() : nullptr,
             [&](const int l, const Block &of_inputs)
             {
               if (l == last && is_head_fused())
                 return;
               Block weights =
                   block_at(gradient.data() + layers[l].start, layers[l].n_inputs, layers[l].n_outputs);
               const Index rows = n * dense_blocks(l);
               multiply(inputs_of(l).topRows(rows), of_inputs.topRows(rows), weights, Transpose::first, 1);
               if (l == 0)
                 for_each_sparse_input(
                     [&](const Index input, const Index block, const auto &values)
                     {
                       if (of_affine.size() > 0)
                         weights.row(input) += values[0] * of_affine.row(input);
                       else
                         weights.row(input) += values.transpose() * of_inputs.middleRows(block * n, n);
                     });
             });
  }

  void rows(const Matrix &seed, MatrixView rows) override
  {
    backward(seed, nullptr, nullptr,
             [&](const int l, const Block &of_inputs)
             {
               const LayeredSpace::Layer &layer = layers[l];
               const Block inputs = inputs_of(l);
               for (Index j = 0; j < layer.n_outputs; ++j)
               {
                 auto of_neuron = rows.middleCols(layer.start + j * layer.n_inputs, layer.n_inputs);
                 for (Index i = 0; i < layer.n_inputs; ++i)
                   sum_products(n_points, dense_blocks(l), inputs.col(i).data(), n, of_inputs.col(j).data(),
                                n, of_neuron.col(i).data());
                 if (l == 0)
                   for_each_sparse_input(
                       [&](const Index input, const Index block, const auto &values)
                       {
                         of_neuron.col(input) += values.head(n_points).cwiseProduct(
                             of_inputs.col(j).segment(block * n, n_points));
                       });
               }
               rows.middleCols(layer.bias_start(), layer.n_outputs) = of_inputs.topRows(n_points);
             });
  }

private:
  Block all_of(double *data, const int l) const { return {data, n * n_blocks, layers[l].n_outputs, stride}; }
  Block inputs_of(const int l) const
  {
    return l == 0 ? block_at(features, 2 * n, n_inputs) : all_of(stages[l - 1].outputs, l - 1);
  }
  Eigen::Map<const Matrix> weights_of(const int l) const
  {
    return Matrix::Map(parameters + layers[l].start, layers[l].n_inputs, layers[l].n_outputs);
  }

  /// Whether the last hidden layer's pass also does the work of a lone output's thin products.
  bool is_head_fused() const
  {
    return !is_reverse && last > 1 && layers[last].n_outputs == 1 && !space.architecture.is_residual &&
           stages[last - 1].neurons.slopes == nullptr;
  }

  /// Each input depends on one axis only, so the first layer's derivatives need no matrix product.
  int dense_blocks(const int l) const { return l == 0 && !is_reverse ? 1 : n_blocks; }

  template<typename Visit>
  void for_each_sparse_input(const Visit &visit) const
  {
    const Block slopes = block_at(feature_slopes, 2 * n, n_inputs);
    for (Index input = 0; input < n_inputs && dense_blocks(0) < n_blocks; ++input)
    {
      const int axis = space.input_axes[input];
      visit(input, 1 + axis, slopes.col(input).head(n));
      if (space.layout.is_periodic(axis) && channels.n_second() > 0)
        visit(input, second_block(axis, axis), slopes.col(input).tail(n));
    }
  }

  Index second_block(const int i, const int j) const
  {
    const int d = channels.dimension;
    return 1 + d + (channels.kind == Channels::hessian ? i * d - i * (i + 1) / 2 + j : 0);
  }

  void set_features(const Points &points)
  {
    Block values = block_at(features, 2 * n, n_inputs), slopes = block_at(feature_slopes, 2 * n, n_inputs);
    for (Index input = 0; input < n_inputs; ++input)
    {
      const int axis = space.input_axes[input];
      const double stretch = 2 / space.layout.box.side(axis);
      auto unit = values.col(input).head(n).array();
      unit.head(n_points) = (points.x.col(axis).array() - space.layout.box.lower[axis]) * stretch - 1;
      unit.tail(n - n_points) = 0;
      slopes.col(input).head(n).setConstant(stretch);
      if (!space.layout.is_periodic(axis))
        continue;
      const Array angle = M_PI * (unit - (input > 0 && space.input_axes[input - 1] == axis ? 0.5 : 0));
      unit = angle.cos();
      slopes.col(input).head(n) = -M_PI * stretch * angle.sin();
      slopes.col(input).tail(n) = -std::pow(M_PI * stretch, 2) * unit;
    }
  }

  void forward(const Index first_block, const Index count)
  {
    for (int l = 0; l <= last; ++l)
    {
      Block z = all_of(stages[l].neurons.inputs, l);
      const Index dense = std::min<Index>(count, dense_blocks(l));
      multiply(inputs_of(l).middleRows(first_block * n, dense * n), weights_of(l),
               z.middleRows(first_block * n, dense * n));
      if (dense < count && stages[l].neurons.affine == nullptr)
      {
        const Index n_set = space.layout.periodic.empty() ? 1 + channels.dimension : 1;
        z.bottomRows((count - n_set) * n).setZero();
        for_each_sparse_input(
            [&](const Index input, const Index block, const auto &values)
            {
              if (block < n_set)
                z.middleRows(block * n, n).noalias() = values * weights_of(0).row(input);
              else
                z.middleRows(block * n, n).noalias() += values * weights_of(0).row(input);
            });
      }
      const double *biases = parameters + layers[l].bias_start();
      if (!layers[l].is_activated && first_block == 0)
        for (Index j = 0; j < z.cols(); ++j)
          z.col(j).head(n).array() += biases[j];
      if (layers[l].is_activated && first_block == 0)
        activate(space.architecture.activation, stages[l].neurons, biases, count > 1);
      else if (layers[l].is_activated)
        push_derivatives(stages[l].neurons);
      if (layers[l].is_activated && channels.kind == Channels::hessian)
        push_hessian(l);
      const auto part = [&](double *data) { return all_of(data, l).middleRows(first_block * n, count * n); };
      if (layers[l].closes_block)
        part(stages[l].outputs) = part(stages[l].neurons.outputs) + part(stages[l - 2].outputs);
    }
  }

  void push_hessian(const int l)
  {
    const auto z = [&](const Index block)
    { return all_of(stages[l].neurons.inputs, l).middleRows(block * n, n).array(); };
    const Block slopes = block_at(stages[l].neurons.slopes, 3 * n, layers[l].n_outputs);
    for (int i = 0; i < channels.dimension; ++i)
      for (int j = i; j < channels.dimension; ++j)
        all_of(stages[l].neurons.outputs, l).middleRows(second_block(i, j) * n, n) =
            slopes.topRows(n).array() * z(second_block(i, j)) +
            slopes.middleRows(n, n).array() * z(1 + i) * z(1 + j);
  }

  /// The reverse of that, which adds to what the values and first derivatives gave.
  void pull_hessian(const int l, const Adjoints &adjoints)
  {
    const auto block = [&](double *data, const Index number)
    { return all_of(data, l).middleRows(number * n, n).array(); };
    const auto z = std::bind_front(block, stages[l].neurons.inputs),
               of_z = std::bind_front(block, adjoints.of_inputs);
    const Block slopes = block_at(stages[l].neurons.slopes, 3 * n, layers[l].n_outputs);
    Eigen::ArrayXXd of_value = Eigen::ArrayXXd::Zero(n, slopes.cols());
    for (int i = 0; i < channels.dimension; ++i)
      for (int j = i; j < channels.dimension; ++j)
      {
        const Eigen::ArrayXXd own = block(stages[l].of_outputs, second_block(i, j)),
                              bent = own * slopes.middleRows(n, n).array();
        of_value += bent * z(second_block(i, j)) + own * slopes.bottomRows(n).array() * z(1 + i) * z(1 + j);
        of_z(1 + i) += bent * z(1 + j);
        of_z(1 + j) += bent * z(1 + i);
        of_z(second_block(i, j)) = own * slopes.topRows(n).array();
      }
    of_z(0) += of_value;
    if (adjoints.of_biases != nullptr)
      Eigen::RowVectorXd::Map(adjoints.of_biases, slopes.cols()) += of_value.matrix().colwise().sum();
  }

  /// Takes the adjoints of a layer's inputs to those of the outputs before it.
  void pass_back(const int l, const Block &of_inputs, const Index first_block, const Index count)
  {
    auto before = all_of(stages[l - 1].of_outputs, l - 1).middleRows(first_block * n, count * n);
    const bool is_skipped_over = l < last && layers[l + 1].closes_block;
    if (is_skipped_over)
      before = all_of(stages[l + 1].of_outputs, l + 1).middleRows(first_block * n, count * n);
    multiply(of_inputs.middleRows(first_block * n, count * n), weights_of(l), before, Transpose::second,
             is_skipped_over ? 1 : 0);
  }

  /// These adjoints stay in the second block, where they are also those of any directional derivative.
  void differentiate_in_reverse()
  {
    all_of(stages[last].of_outputs, last).bottomRows(n).setConstant(space.output_scales[0]);
    for (int l = last; l >= 0; --l)
    {
      Neurons plain = stages[l].neurons;
      plain.n_first = 0;
      if (layers[l].is_activated)
        pull_adjoints(plain, {stages[l].of_outputs + n, adjoint + n});
      const Block of_inputs = all_of(layers[l].is_activated ? adjoint : stages[l].of_outputs, l);
      if (l > 0)
        pass_back(l, of_inputs, 1, 1);
      else
        multiply(of_inputs.bottomRows(n), weights_of(0), inputs_of(0).bottomRows(n), Transpose::second);
    }
    jet.rightCols(channels.dimension).setZero();
    for (Index input = 0; input < n_inputs; ++input)
      jet.col(1 + space.input_axes[input]) +=
          inputs_of(0)
              .col(input)
              .segment(n, n_points)
              .cwiseProduct(Vector::Map(feature_slopes + 2 * n * input, n_points));
  }

  /// Visits each layer with the adjoints of its inputs. The sums that come on the way are added to `gradient`
  /// and `of_affine`, unless these are null.
  template<typename Visit>
  void backward(const Matrix &seed, double *gradient, double *of_affine, const Visit &visit)
  {
    const Index n_seeded = is_reverse ? 1 : n_blocks;
    Block of_outputs = all_of(stages[last].of_outputs, last);
    if (n_points < n)
      of_outputs.topRows(n_seeded * n).setZero();
    for (Index j = 0; j < of_outputs.cols(); ++j)
      for (Index c = 0; c < n_seeded; ++c)
        of_outputs.col(j).segment(c * n, n_points) =
            space.output_scales[j] * seed.col(j * channels.size() + c);
    if (is_reverse)
    {
      inputs_of(0).bottomRows(n).setZero();
      for (Index input = 0; input < n_inputs; ++input)
        inputs_of(0).col(input).segment(n, n_points) =
            seed.col(1 + space.input_axes[input])
                .cwiseProduct(Vector::Map(feature_slopes + 2 * n * input, n_points));
      forward(1, 1);
    }
    for (int l = last; l >= 0; --l)
    {
      const bool are_needed_again = is_reverse || layers[l].closes_block;
      Block of_inputs =
          all_of(layers[l].is_activated && are_needed_again ? adjoint : stages[l].of_outputs, l);
      const auto in_gradient = [&](const Index start)
      { return gradient == nullptr ? nullptr : gradient + start; };
      Adjoints adjoints{stages[l].of_outputs, of_inputs.data(), in_gradient(layers[l].bias_start()),
                        of_affine};
      if (l == last - 1 && is_head_fused())
      {
        adjoints.of_outputs = stages[last].of_outputs;
        adjoints.weights = weights_of(last).data();
        adjoints.of_weights = in_gradient(layers[last].start);
      }
      if (layers[l].is_activated)
        pull_adjoints(stages[l].neurons, adjoints);
      else if (gradient != nullptr)
        Eigen::RowVectorXd::Map(adjoints.of_biases, of_inputs.cols()) += of_inputs.topRows(n).colwise().sum();
      if (layers[l].is_activated && channels.kind == Channels::hessian)
        pull_hessian(l, adjoints);
      visit(l, of_inputs);
      if (l > 0 && !(l == last && is_head_fused()))
        pass_back(l, of_inputs, 0, n_seeded);
    }
  }

  const LayeredSpace &space;
  const std::vector<LayeredSpace::Layer> &layers;
  const double *parameters;
  Channels channels;
  bool is_reverse;
  Index n_points, n;
  int n_blocks;
  Index stride, n_inputs;
  int last;
  Index widest;
  Scratch scratch;
  /// The inputs above their directional derivatives; and their first derivatives above their second.
  double *features = nullptr, *feature_slopes = nullptr;
  double *adjoint = nullptr;
  Matrix affine;
  struct Stage
  {
    Neurons neurons;
    /// The neurons' outputs plus what a residual block carries over, and the adjoints of that.
    double *outputs, *of_outputs;
  };
  std::vector<Stage> stages;
};
} // namespace

std::unique_ptr<Tape> LayeredSpace::record(const double *parameters, const Points &points,
                                           const Channels::Kind kind) const
{
  return std::make_unique<LayeredTape>(*this, parameters, points, kind);
}
} // namespace dealnn
