// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/formula/program.h>

#include <unordered_map>

namespace dealnn
{
Program::Program(const std::vector<Expression> &outputs)
{
  std::unordered_map<const void *, int> slots;
  for (const Expression &node : sorted_nodes(outputs))
  {
    Instruction instruction{node.operation(), node.constant().value_or(0), node.variable(), {}};
    for (std::size_t i = 0; i < node.arguments().size(); ++i)
      instruction.arguments.at(i) = slots.at(node.arguments()[i].identity());
    slots[node.identity()] = static_cast<int>(instructions.size());
    instructions.push_back(instruction);
  }
  for (const Expression &output : outputs)
    output_slots.push_back(slots.at(output.identity()));
}

void Program::run(const Inputs &inputs, const Index n_points, Matrix &results) const
{
  // Long programs take fewer points at a time, to stay in the cache.
  const Index chunk = std::clamp<Index>(65536 / static_cast<Index>(instructions.size() + 1), 16, 128);
  thread_local std::vector<double> slots;
  slots.resize(std::max(slots.size(), chunk * instructions.size()));
  results.resize(n_points, static_cast<Index>(output_slots.size()));

  for (Index start = 0; start < n_points; start += chunk)
  {
    const Index n = std::min(chunk, n_points - start);
    const auto slot = [&](const Index i) { return Eigen::Map<Array>(slots.data() + chunk * i, n); };
    for (Index i = 0; i < instructions.size(); ++i)
    {
      const auto &[operation, value, variable, arguments] = instructions[i];
      auto out = slot(i);
      const auto a = slot(arguments[0]);
      const auto b = slot(arguments[1]);
      const auto c = slot(arguments[2]);
      switch (operation)
      {
        case Operation::constant: out = value; break;
        case Operation::variable:
          if (variable.kind == Variable::batch)
            out = inputs[variable.kind][variable.index];
          else
            out = Eigen::Map<const Array>(inputs[variable.kind] + variable.index * n_points + start, n);
          break;
        case Operation::add: out = a + b; break;
        case Operation::subtract: out = a - b; break;
        case Operation::multiply: out = a * b; break;
        case Operation::divide: out = a / b; break;
        case Operation::negate: out = -a; break;
        case Operation::sqrt: out = a.sqrt(); break;
        default:
          for (Index q = 0; q < n; ++q)
            out[q] = evaluate(operation, a[q], b[q], c[q]);
      }
    }
    for (Index i = 0; i < results.cols(); ++i)
      results.col(i).segment(start, n) = slot(output_slots[i]);
  }
}
} // namespace dealnn
