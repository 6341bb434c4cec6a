// SPDX-License-Identifier: LGPL-2.1-or-later

#pragma once

#include <dealnn/algebra/matrix.h>
#include <dealnn/formula/enclosure.h>
#include <dealnn/formula/expression.h>

#include <array>

namespace dealnn
{
/// Expressions compiled for evaluation on many points at once. Safe to share between threads.
class Program
{
public:
  /// For each kind of variable, a column-major array with a row per point. `batch` has a single row.
  using Inputs = std::array<const double *, 6>;

  Program() = default;
  explicit Program(const std::vector<Expression> &outputs);

  /// A column per output.
  void run(const Inputs &inputs, Index n_points, Matrix &results) const;

  /// The outputs on a box, given the coordinates, the normal and the jet there.
  Enclosures enclose(const std::array<const Enclosure *, 3> &inputs) const;

  std::size_t size() const { return instructions.size(); }

private:
  struct Instruction
  {
    Operation operation;
    double value;
    Variable variable;
    /// Slots of memory, each of which serves again once its value is not needed.
    std::array<int, 3> arguments;
    int slot;
    /// The columns of the results that get its value.
    std::vector<int> outputs;
    /// Whether it is a choice between branches that meet, as in a maximum.
    bool is_continuous;
  };

  std::vector<Instruction> instructions;
  int n_slots = 0;
  Index n_outputs = 0;
};
} // namespace dealnn
