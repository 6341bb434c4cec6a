// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/field/field.h>
#include <dealnn/formula/expression.h>

#include <functional>
#include <map>
#include <unordered_map>

namespace dealnn
{
inline Index clamped_index(const double value)
{
  constexpr double largest = 1e15; // Past the end of any axis, yet sums of a few cannot overflow.
  return static_cast<Index>(std::clamp(value, -largest, largest));
}

/// A tensor of expressions, in row-major order. Constants and shapes are tensors too.
struct Tensor
{
  using Shape = std::vector<Index>;

  /// Throws an InputError for a negative or too large shape.
  static Index size_of(const Shape &shape);

  /// The tensor whose entries a function gives for each position.
  static Tensor generate(const Shape &shape, const std::function<Expression(const Shape &)> &entry);

  int rank() const { return static_cast<int>(shape.size()); }

  /// The entry at a position of a shape that this one is broadcast to.
  const Expression &at(const Shape &position) const;

  /// Throws an InputError if the entries depend on the input.
  Shape integers() const;

  /// An axis that may count from the end.
  static int axis_of(Index axis, int rank);
  static std::set<int> axes_of(const Shape &axes, int rank);

  /// All numbers are held as doubles, so only this is kept of their type.
  enum Kind
  {
    real,
    whole,
    truth
  };

  /// Throws an InputError for one of ONNX's types that is not supported.
  static Kind kind_of(Index type);

  Shape shape;
  std::vector<Expression> entries;
  Kind kind = real;
};

/// A model's work on one point: elementwise expressions, with matrix products between them.
///
/// Values that go into or come out of a product are registers, the variables of the kind `cached`. The
/// model's other points are all one variable of the kind `given`, which shows if the batch's rows are mixed.
class Trace
{
public:
  struct Stage
  {
    std::vector<Expression> inputs;
    Matrix weights;
    /// The inputs' registers, which those of the products follow.
    int first_register;
  };

  static Expression other_point() { return Variable{Variable::given, 0}; }

  /// The row of expressions times a constant matrix.
  std::vector<Expression> product(const std::vector<Expression> &row, const Matrix &weights);

  /// The same expressions, with registers for what earlier stages have computed.
  std::vector<Expression> shortened(const std::vector<Expression> &expressions) const;

  /// Adds a comparison to `n_comparisons` if it depends on the point, and returns it.
  Expression counted(const Expression &comparison);

  std::vector<Stage> stages;
  int n_registers = 0;
  /// The comparisons that depend on the point. A model with any may jump.
  Index n_comparisons = 0;

private:
  std::unordered_map<const void *, Expression> stored;
  std::vector<Expression> kept_alive;
};

/// A node's inputs, of which absent ones are null, and its attributes.
struct Call
{
  const Tensor &input(std::size_t i) const;
  bool has(const std::size_t i) const { return i < inputs.size() && inputs[i] != nullptr; }
  double number(const std::string &name, double otherwise) const;
  Index integer(const std::string &name, const Index otherwise) const
  {
    return clamped_index(number(name, static_cast<double>(otherwise)));
  }

  /// A list that older opsets give as an attribute and newer ones as an input. Empty if there is neither.
  Tensor::Shape list(const std::string &name, std::size_t i) const;

  std::vector<const Tensor *> inputs;
  std::map<std::string, Tensor> attributes;
  std::map<std::string, std::string> texts;
  int n_outputs;
  Trace &trace;
};

using Operators = std::map<std::string, std::function<std::vector<Tensor>(const Call &)>>;

Operators arithmetic_operators();
Operators shape_operators();

inline Expression sigmoid(const Expression &a)
{
  return 0.5 + 0.5 * call(Operation::tanh, 0.5 * a);
}

inline Expression normal_distribution(const Expression &a)
{
  return 0.5 + 0.5 * call(Operation::erf, M_SQRT1_2 * a);
}

/// The common shape of broadcast tensors.
Tensor::Shape broadcast(const Tensor::Shape &a, const Tensor::Shape &b);

Tensor transposed(const Tensor &tensor, const Tensor::Shape &order);
} // namespace dealnn
