// SPDX-License-Identifier: LGPL-2.1-or-later

#include "vectorised.h"

#include <dealnn/algebra/scratch.h>
#include <dealnn/formula/program.h>

#include <unordered_map>

namespace dealnn
{
namespace
{
bool is_continuous_choice(const Expression &node)
{
  if (node.operation() != Operation::select)
    return false;
  const Expression &condition = node.arguments()[0];
  if (condition.operation() != Operation::less && condition.operation() != Operation::less_equal)
    return false;
  const int varying = condition.arguments()[0].constant() ? 1 : 0;
  const std::vector<Expression> where_equal =
      substitute({node.arguments()[1], node.arguments()[2]},
                 [&](const Expression &part)
                 {
                   return part.identity() == condition.arguments()[varying].identity()
                              ? std::optional(condition.arguments()[1 - varying])
                              : std::nullopt;
                 });
  return where_equal[0].identity() == where_equal[1].identity() ||
         (where_equal[0] - where_equal[1]).is_zero();
}
} // namespace

Program::Program(const std::vector<Expression> &outputs) : n_outputs(static_cast<Index>(outputs.size()))
{
  struct Use
  {
    int slot = 0, n_left = 0;
    std::vector<int> outputs;
  };
  const std::vector<Expression> nodes = sorted_nodes(outputs);
  std::unordered_map<const void *, Use> uses;
  for (const Expression &node : nodes)
    for (const Expression &argument : node.arguments())
      ++uses[argument.identity()].n_left;
  for (int column = 0; column < n_outputs; ++column)
    uses[outputs[column].identity()].outputs.push_back(column);

  std::vector<int> vacant;
  for (const Expression &node : nodes)
  {
    if (vacant.empty())
      vacant.push_back(n_slots++);
    Use &own = uses[node.identity()];
    own.slot = vacant.back();
    if (own.n_left > 0)
      vacant.pop_back();
    Instruction &instruction = instructions.emplace_back(Instruction{node.operation(),
                                                                     node.constant().value_or(0),
                                                                     node.variable(),
                                                                     {},
                                                                     own.slot,
                                                                     std::move(own.outputs),
                                                                     is_continuous_choice(node)});
    for (std::size_t i = 0; i < node.arguments().size(); ++i)
    {
      Use &argument = uses[node.arguments()[i].identity()];
      std::fill(instruction.arguments.begin() + i, instruction.arguments.end(), argument.slot);
      if (--argument.n_left == 0)
        vacant.push_back(argument.slot);
    }
  }
}

void Program::run(const Inputs &inputs, const Index n_points, Matrix &results) const
{
  // Programs with many slots take fewer points at a time, to stay in the cache.
  constexpr int cached_lines = 8192, least_lines = 2, most_lines = 16;
  const Index chunk = Scratch::line * std::clamp(cached_lines / (n_slots + 1), least_lines, most_lines);
  Scratch scratch(chunk * n_slots);
  double *memory = scratch.take(chunk * n_slots);
  // A variable is read where it lies.
  thread_local std::vector<const double *> values;
  values.resize(std::max<std::size_t>(values.size(), n_slots));
  results.resize(n_points, n_outputs);
  for (Index start = 0; start < n_points; start += chunk)
  {
    const Index n = std::min(chunk, n_points - start);
    for (const auto &[operation, value, variable, arguments, slot, outputs, is_continuous] : instructions)
    {
      const double *a = values[arguments[0]], *b = values[arguments[1]], *c = values[arguments[2]];
      double *result = memory + chunk * slot;
      values[slot] = result;
      if (operation == Operation::constant)
        Array::Map(result, n) = value;
      else if (operation == Operation::variable && variable.kind == Variable::batch)
        Array::Map(result, n) = inputs[variable.kind][variable.index];
      else if (operation == Operation::variable)
        values[slot] = inputs[variable.kind] + variable.index * n_points + start;
      else if (!apply_vectorised(operation, n, a, b, result))
        for (Index q = 0; q < n; ++q)
          result[q] = evaluate(operation, a[q], b[q], c[q]);
      for (const int column : outputs)
        std::copy_n(values[slot], n, &results(start, column));
    }
  }
}

Enclosures Program::enclose(const std::array<const Enclosure *, 3> &inputs) const
{
  Enclosures values(n_slots), results(n_outputs);
  for (const auto &[operation, value, variable, arguments, slot, outputs, is_continuous] : instructions)
  {
    if (operation == Operation::constant)
      values[slot] = value;
    else if (operation == Operation::variable)
      values[slot] = inputs.at(variable.kind)[variable.index];
    else
      values[slot] =
          dealnn::enclose(operation, values[arguments[0]], values[arguments[1]], values[arguments[2]]);
    if (is_continuous)
      values[slot].jump = std::min(values[slot].jump, values[arguments[1]].jump + values[arguments[2]].jump);
    for (const int column : outputs)
      results[column] = values[slot];
  }
  return results;
}
} // namespace dealnn
