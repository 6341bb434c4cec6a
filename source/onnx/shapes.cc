// SPDX-License-Identifier: LGPL-2.1-or-later

#include "trace.h"

#include <dealnn/parameters/input_error.h>

#include <numeric>

namespace dealnn
{
namespace
{
using TensorShape = Tensor::Shape;

Tensor reshaped(const Tensor &tensor, const TensorShape &shape)
{
  require(Tensor::size_of(shape) == tensor.entries.size(), "the new shape has another number of entries");
  return {shape, tensor.entries};
}

Tensor reshape(const Call &node)
{
  TensorShape shape = node.input(1).integers();
  for (std::size_t i = 0; i < shape.size() && node.integer("allowzero", 0) == 0; ++i)
    shape[i] = shape[i] == 0 ? node.input(0).shape.at(i) : shape[i];
  if (const auto free = std::ranges::find(shape, -1); free != shape.end())
  {
    *free = 1;
    *free = static_cast<Index>(node.input(0).entries.size()) / std::max<Index>(1, Tensor::size_of(shape));
  }
  return reshaped(node.input(0), shape);
}

Tensor flatten(const Call &node)
{
  const TensorShape &shape = node.input(0).shape;
  const Index axis = node.integer("axis", 1);
  const auto middle =
      shape.begin() + (axis == shape.size() ? axis : Tensor::axis_of(axis, node.input(0).rank()));
  return reshaped(node.input(0),
                  {Tensor::size_of({shape.begin(), middle}), Tensor::size_of({middle, shape.end()})});
}

Tensor squeeze(const Call &node)
{
  const Tensor &x = node.input(0);
  const std::set<int> axes = Tensor::axes_of(node.list("axes", 1), x.rank());
  TensorShape shape;
  for (int axis = 0; axis < x.rank(); ++axis)
    if (axes.empty() ? x.shape[axis] != 1 : !axes.contains(axis))
      shape.push_back(x.shape[axis]);
  return reshaped(x, shape);
}

Tensor unsqueeze(const Call &node)
{
  TensorShape shape = node.input(0).shape;
  const TensorShape axes = node.list("axes", 1);
  for (const int axis : Tensor::axes_of(axes, static_cast<int>(shape.size() + axes.size())))
    shape.insert(shape.begin() + std::min<Index>(axis, static_cast<Index>(shape.size())), 1);
  return reshaped(node.input(0), shape);
}

Tensor strided(const Tensor &x, const int axis, const Index start, const Index step, const Index count)
{
  TensorShape shape = x.shape;
  shape[axis] = count;
  return Tensor::generate(shape,
                          [&](TensorShape position)
                          {
                            position[axis] = start + step * position[axis];
                            return x.at(position);
                          });
}

Tensor slice(const Call &node)
{
  Tensor x = node.input(0);
  const TensorShape starts = node.input(1).integers(), ends = node.input(2).integers(),
                    axes = node.list("axes", 3), steps = node.list("steps", 4);
  for (std::size_t i = 0; i < starts.size(); ++i)
  {
    const int axis = Tensor::axis_of(axes.empty() ? static_cast<Index>(i) : axes.at(i), x.rank());
    const Index n = x.shape[axis], step = steps.empty() ? 1 : steps.at(i), back = step < 0 ? 1 : 0;
    require(step != 0, "a step is zero");
    const auto within = [&](const Index at) { return std::clamp(at < 0 ? at + n : at, -back, n - back); };
    // Going backwards, only the end may lie before the first entry.
    const Index start = std::max<Index>(within(starts[i]), std::min<Index>(0, n - 1));
    x = strided(x, axis, start, step,
                std::max<Index>(0, (within(ends.at(i)) - start + step + 2 * back - 1) / step));
  }
  return x;
}

std::vector<Tensor> split(const Call &node)
{
  const Tensor &x = node.input(0);
  const int axis = Tensor::axis_of(node.integer("axis", 0), x.rank());
  const TensorShape sizes = node.list("split", 1);
  std::vector<Tensor> parts;
  for (Index i = 0, start = 0; i < node.n_outputs; start += parts.back().shape[axis], ++i)
    parts.push_back(strided(
        x, axis, start, 1,
        sizes.empty() ? std::min((x.shape[axis] + node.n_outputs - 1) / node.n_outputs, x.shape[axis] - start)
                      : sizes.at(i)));
  return parts;
}

Tensor concat(const Call &node)
{
  const int axis = Tensor::axis_of(node.integer("axis", 0), node.input(0).rank());
  TensorShape shape = node.input(0).shape;
  for (std::size_t i = 1; i < node.inputs.size(); ++i)
  {
    TensorShape other = node.input(i).shape;
    if (other.size() == shape.size())
      other[axis] = shape[axis] += other[axis];
    require(other == shape, "the shapes do not match");
  }
  return Tensor::generate(shape,
                          [&](TensorShape position)
                          {
                            std::size_t i = 0;
                            while (position[axis] >= node.input(i).shape[axis])
                              position[axis] -= node.input(i++).shape[axis];
                            return node.input(i).at(position);
                          });
}

Tensor gather(const Call &node)
{
  const Tensor &x = node.input(0), &indices = node.input(1);
  const int axis = Tensor::axis_of(node.integer("axis", 0), x.rank());
  const TensorShape chosen = indices.integers();
  TensorShape shape = x.shape;
  shape[axis] = static_cast<Index>(chosen.size());
  const Tensor flat = Tensor::generate(shape,
                                       [&](TensorShape position)
                                       {
                                         position[axis] = Tensor::axis_of(chosen[position[axis]],
                                                                          static_cast<int>(x.shape[axis]));
                                         return x.at(position);
                                       });
  shape.insert(shape.erase(shape.begin() + axis), indices.shape.begin(), indices.shape.end());
  return reshaped(flat, shape);
}

Tensor shape_of(const Call &node)
{
  const TensorShape &shape = node.input(0).shape;
  const Index rank = node.input(0).rank();
  const auto within = [&](const Index at) { return std::clamp<Index>(at < 0 ? at + rank : at, 0, rank); };
  const Index start = within(node.integer("start", 0));
  return Tensor::generate({std::max<Index>(0, within(node.integer("end", rank)) - start)},
                          [&](const TensorShape &i) { return static_cast<double>(shape[start + i[0]]); });
}

Tensor transpose(const Call &node)
{
  TensorShape order(node.input(0).rank());
  std::iota(order.rbegin(), order.rend(), 0);
  return transposed(node.input(0), node.attributes.contains("perm") ? node.list("perm", 1) : order);
}

Tensor tile(const Call &node)
{
  const Tensor &x = node.input(0);
  const TensorShape repeats = node.input(1).integers();
  Tensor::size_of(repeats);
  TensorShape shape = x.shape;
  for (int axis = 0; axis < x.rank(); ++axis)
    shape[axis] *= repeats.at(axis);
  return Tensor::generate(shape,
                          [&](TensorShape position)
                          {
                            std::ranges::transform(position, x.shape, position.begin(), std::modulus<>());
                            return x.at(position);
                          });
}

/// Everything is computed in double, so a cast to a float or a double does nothing.
Tensor cast(const Call &node)
{
  Tensor x = node.input(0);
  const Tensor::Kind kind = node.has(1) ? node.input(1).kind : Tensor::kind_of(node.integer("to", 0));
  if (kind == Tensor::whole && x.kind == Tensor::real)
    std::ranges::transform(x.integers(), x.entries.begin(),
                           [](const Index value) { return static_cast<double>(value); });
  for (Expression &entry : x.entries)
    if (kind == Tensor::truth && x.kind != Tensor::truth)
      entry = node.trace.counted(1. - Expression::apply(Operation::equal, {entry, 0.}));
  x.kind = kind;
  return x;
}

Tensor constant(const Call &node)
{
  require(node.attributes.size() == 1, "it has no numerical value");
  return node.attributes.begin()->second;
}
} // namespace

Operators shape_operators()
{
  const std::map<std::string, std::function<Tensor(const Call &)>> single{
      {"Reshape", reshape},
      {"Flatten", flatten},
      {"Squeeze", squeeze},
      {"Unsqueeze", unsqueeze},
      {"Slice", slice},
      {"Concat", concat},
      {"Gather", gather},
      {"Shape", shape_of},
      {"Transpose", transpose},
      {"Tile", tile},
      {"Cast", cast},
      {"CastLike", cast},
      {"Constant", constant},
      {"ConstantOfShape",
       [](const Call &node)
       {
         return Tensor::generate(node.input(0).integers(),
                                 [&](const TensorShape &) { return node.number("value", 0); });
       }},
      {"Expand", [](const Call &node)
       {
         return Tensor::generate(broadcast(node.input(0).shape, node.input(1).integers()),
                                 [&](const TensorShape &position) { return node.input(0).at(position); });
       }}};
  Operators all{{"Split", split}};
  for (const auto &[name, function] : single)
    all[name] = [function](const Call &node) { return std::vector{function(node)}; };
  return all;
}
} // namespace dealnn
