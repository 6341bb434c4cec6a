// SPDX-License-Identifier: LGPL-2.1-or-later

#include "trace.h"

#include <dealnn/algebra/limits.h>
#include <dealnn/parameters/input_error.h>
#include <dealnn/parameters/text.h>

#include <onnx/onnx_pb.h>

#include <ranges>

namespace dealnn
{
Index Tensor::size_of(const Shape &shape)
{
  double size = 1;
  for (const Index length : shape)
  {
    size *= static_cast<double>(length);
    if (length < 0 || length > max_entries || size > max_entries || shape.size() > max_tensor_axes)
      throw InputError(std::format(
          "a tensor of shape [{:.60}] is invalid, or past the limit of {:.0f} entries and {} axes",
          joined(shape, ", "), max_entries, max_tensor_axes));
  }
  return static_cast<Index>(size);
}

Tensor::Kind Tensor::kind_of(const Index type)
{
  using Proto = onnx::TensorProto;
  if (type == Proto::FLOAT || type == Proto::DOUBLE)
    return real;
  if (type == Proto::INT32 || type == Proto::INT64)
    return whole;
  require(type == Proto::BOOL, "its type is none of float32, float64, int32, int64 and bool");
  return truth;
}

Tensor Tensor::generate(const Shape &shape, const std::function<Expression(const Shape &)> &entry)
{
  Tensor result{shape, {}};
  Shape position(shape.size());
  for (Index left = size_of(shape); left > 0; --left)
  {
    result.entries.push_back(entry(position));
    for (int axis = result.rank() - 1; axis >= 0 && ++position[axis] == shape[axis]; --axis)
      position[axis] = 0;
  }
  return result;
}

const Expression &Tensor::at(const Shape &position) const
{
  Index offset = 0;
  for (int axis = 0; axis < rank(); ++axis)
  {
    const Index i = shape[axis] == 1 ? 0 : position.at(position.size() - rank() + axis);
    if (i < 0 || i >= shape[axis])
      throw InputError("an index is out of range");
    offset = offset * shape[axis] + i;
  }
  return entries.at(offset);
}

Tensor::Shape Tensor::integers() const
{
  Shape result;
  for (const Expression &entry : entries)
  {
    if (!entry.constant() || std::isnan(*entry.constant()))
      throw InputError("a shape or an index depends on the coordinates");
    result.push_back(clamped_index(*entry.constant()));
  }
  return result;
}

int Tensor::axis_of(const Index axis, const int rank)
{
  if (axis < -rank || axis >= rank)
    throw InputError(std::format("there is no axis {} among {}", axis, rank));
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::set<int> Tensor::axes_of(const Shape &axes, const int rank)
{
  return {std::from_range,
          axes | std::views::transform([&](const Index axis) { return axis_of(axis, rank); })};
}

Expression Trace::counted(const Expression &comparison)
{
  n_comparisons += comparison.constant() ? 0 : 1;
  return comparison;
}

std::vector<Expression> Trace::shortened(const std::vector<Expression> &expressions) const
{
  std::unordered_map<const void *, Expression> known;
  const auto short_forms =
      std::views::transform([&](const Expression &node) { return known.at(node.identity()); });
  // Depth first, and no further than what is stored.
  for (std::vector<Expression> open = expressions; !open.empty();)
  {
    const Expression node = open.back();
    const auto in_register = stored.find(node.identity());
    if (in_register != stored.end() || node.arguments().empty())
    {
      known.emplace(node.identity(), in_register != stored.end() ? in_register->second : node);
      open.pop_back();
      continue;
    }
    const std::size_t n_open = open.size();
    for (const Expression &argument : node.arguments())
      if (!known.contains(argument.identity()))
        open.push_back(argument);
    if (open.size() > n_open)
      continue;
    known.emplace(node.identity(),
                  Expression::apply(node.operation(), {std::from_range, node.arguments() | short_forms}));
    open.pop_back();
  }
  return {std::from_range, expressions | short_forms};
}

std::vector<Expression> Trace::product(const std::vector<Expression> &row, const Matrix &weights)
{
  std::vector<Expression> result(weights.cols(), other_point());
  const std::vector<Expression> inputs = shortened(row);
  if (std::ranges::contains(sorted_nodes(inputs), other_point().identity(), &Expression::identity))
    return result;
  if (n_registers + weights.rows() + weights.cols() > max_registers)
    throw InputError(std::format("the neurons are past the limit of {}", max_registers / 2));
  stages.push_back({inputs, weights, n_registers});
  for (const Expression &input : row)
  {
    const Expression own = Variable{Variable::cached, n_registers++};
    if (!input.arguments().empty() && stored.emplace(input.identity(), own).second)
      kept_alive.push_back(input);
  }
  for (Expression &output : result)
    output = Variable{Variable::cached, n_registers++};
  return result;
}

const Tensor &Call::input(const std::size_t i) const
{
  if (!has(i))
    throw InputError(std::format("input {} is missing", i));
  return *inputs[i];
}

double Call::number(const std::string &name, const double otherwise) const
{
  const auto found = attributes.find(name);
  const double value = found == attributes.end() ? otherwise : found->second.entries.at(0).constant().value();
  return std::isnan(value) ? otherwise : value;
}

Tensor::Shape Call::list(const std::string &name, const std::size_t i) const
{
  return has(i) ? input(i).integers()
                : (attributes.contains(name) ? attributes.at(name).integers() : Tensor::Shape());
}

Tensor::Shape broadcast(const Tensor::Shape &a, const Tensor::Shape &b)
{
  Tensor::Shape result = a.size() > b.size() ? a : b;
  const Tensor::Shape &shorter = a.size() > b.size() ? b : a;
  for (auto [own, other] = std::pair(result.rbegin(), shorter.rbegin()); other != shorter.rend();
       ++own, ++other)
    if (*own == 1)
      *own = *other;
    else if (*other != 1 && *other != *own)
      throw InputError(
          std::format("the shapes [{}] and [{}] do not match", joined(a, ", "), joined(b, ", ")));
  return result;
}

Tensor transposed(const Tensor &tensor, const Tensor::Shape &order)
{
  Tensor::Shape shape, source(tensor.rank());
  for (const Index axis : order)
    shape.push_back(tensor.shape[Tensor::axis_of(axis, tensor.rank())]);
  return Tensor::generate(shape,
                          [&](const Tensor::Shape &position)
                          {
                            for (std::size_t i = 0; i < order.size(); ++i)
                              source[Tensor::axis_of(order[i], tensor.rank())] = position[i];
                            return tensor.at(source);
                          });
}
} // namespace dealnn
