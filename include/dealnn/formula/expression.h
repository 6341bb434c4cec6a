// SPDX-License-Identifier: LGPL-2.1-or-later

#pragma once

#include <dealnn/formula/operation.h>

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <vector>

namespace dealnn
{
/// Something that has a value at each point of a batch.
struct Variable
{
  enum Kind
  {
    coordinate,
    normal,
    /// A column of the unknown field's jet.
    jet,
    /// A figure of the whole batch, such as the local window size.
    batch,
    /// A column computed beforehand.
    cached,
    /// A column that comes with the points.
    given
  };

  Kind kind = coordinate;
  int index = 0;

  auto operator<=>(const Variable &) const = default;
};

/// An immutable expression graph. Equal subexpressions are one node, and constants are folded.
class Expression
{
public:
  struct Node;

  Expression(double value = 0);
  Expression(Variable variable);
  static Expression apply(Operation operation, const std::vector<Expression> &arguments);

  Operation operation() const;
  const std::vector<Expression> &arguments() const;
  Variable variable() const;
  std::optional<double> constant() const;
  bool is_zero() const { return constant() == 0.; }
  bool depends_on(Variable::Kind kind) const;
  std::set<Variable> variables() const;

  /// The same for equal expressions, for as long as one of them lives.
  const void *identity() const { return node.get(); }

private:
  explicit Expression(Node content);

  std::shared_ptr<const Node> node;
};

Expression operator+(const Expression &a, const Expression &b);
Expression operator-(const Expression &a, const Expression &b);
Expression operator*(const Expression &a, const Expression &b);
Expression operator/(const Expression &a, const Expression &b);
Expression operator-(const Expression &a);
Expression pow(const Expression &base, const Expression &exponent);
Expression sqrt(const Expression &a);
Expression select(const Expression &condition, const Expression &if_true, const Expression &if_false);
/// Any operation of one argument.
inline Expression call(const Operation operation, const Expression &a)
{
  return Expression::apply(operation, {a});
}
inline Expression less(const Expression &a, const Expression &b)
{
  return Expression::apply(Operation::less, {a, b});
}
inline Expression larger(const Expression &a, const Expression &b)
{
  return select(less(a, b), b, a);
}
inline Expression smaller(const Expression &a, const Expression &b)
{
  return select(less(a, b), a, b);
}

inline Expression coordinate(const int axis)
{
  return Variable{Variable::coordinate, axis};
}

inline Expression normal(const int axis)
{
  return Variable{Variable::normal, axis};
}

/// One operation on plain numbers.
double evaluate(Operation operation, double a, double b, double c);

/// Each node once, arguments before what uses them.
std::vector<Expression> sorted_nodes(const std::vector<Expression> &roots);

/// Replaces each node for which `replacement` has an answer. Arguments are replaced first.
std::vector<Expression> substitute(
    const std::vector<Expression> &roots,
    const std::function<std::optional<Expression>(const Expression &)> &replacement);
} // namespace dealnn
