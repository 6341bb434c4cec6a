// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/formula/expression.h>

#include <boost/container_hash/hash.hpp>

#include <array>
#include <bit>
#include <cmath>
#include <mutex>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

namespace dealnn
{
struct Expression::Node
{
  Operation operation;
  double value;
  Variable variable;
  std::vector<Expression> arguments;
  unsigned kinds;
};

Expression::Expression(Node content)
{
  using Signature = std::array<std::uintptr_t, 5>;
  static std::unordered_map<Signature, std::weak_ptr<const Node>, boost::hash<Signature>> living;
  constexpr std::size_t least_between_sweeps = 1024;
  static std::size_t next_sweep = least_between_sweeps;
  static std::mutex mutex;

  Signature signature{static_cast<std::uintptr_t>(content.operation),
                      std::bit_cast<std::uintptr_t>(content.value), content.variable.kind,
                      static_cast<std::uintptr_t>(content.variable.index)};
  for (std::size_t i = 0; i < content.arguments.size(); ++i)
    signature[2 + i] = reinterpret_cast<std::uintptr_t>(content.arguments[i].identity());

  const std::lock_guard lock(mutex);
  std::weak_ptr<const Node> &entry = living[signature];
  node = entry.lock();
  if (!node)
    entry = node = std::make_shared<const Node>(std::move(content));
  if (living.size() > next_sweep)
  {
    std::erase_if(living, [](const auto &known) { return known.second.expired(); });
    next_sweep = 2 * living.size() + least_between_sweeps;
  }
}

Expression::Expression(const double value) : Expression(Node{Operation::constant, value, {}, {}, 0}) {}

Expression::Expression(const Variable variable)
  : Expression(Node{Operation::variable, 0, variable, {}, 1U << variable.kind})
{
}

namespace
{
std::optional<Expression> simplified(const Operation operation, const std::vector<Expression> &arguments)
{
  const Expression &a = arguments.front();
  const Expression &b = arguments.back();
  switch (operation)
  {
    case Operation::add:
      if (a.is_zero() || b.is_zero())
        return a.is_zero() ? b : a;
      break;
    case Operation::subtract:
      if (a.is_zero() || b.is_zero())
        return b.is_zero() ? a : -b;
      break;
    case Operation::multiply:
      if (a.is_zero() || b.constant() == 1.)
        return a;
      if (b.is_zero() || a.constant() == 1.)
        return b;
      break;
    case Operation::divide:
      if (a.is_zero() || b.constant() == 1.)
        return a;
      break;
    case Operation::negate:
      if (a.operation() == Operation::negate)
        return a.arguments()[0];
      break;
    case Operation::power:
      if (b.is_zero())
        return Expression(1.);
      if (b.constant() == 1.)
        return a;
      if (a.operation() == Operation::norm)
        return pow(a.arguments()[0], b / 2.);
      if (b.constant() == 2.)
        return a * a;
      break;
    case Operation::select:
      if (a.constant())
        return a.is_zero() ? b : arguments[1];
      if (b.identity() == arguments[1].identity())
        return b;
      break;
    default: break;
  }
  return {};
}
} // namespace

Expression Expression::apply(const Operation operation, const std::vector<Expression> &arguments)
{
  unsigned kinds = 0;
  std::array<double, 3> values{};
  for (std::size_t i = 0; i < arguments.size(); ++i)
  {
    kinds |= arguments[i].node->kinds;
    values.at(i) = arguments[i].node->value;
  }
  if (kinds == 0)
    return evaluate(operation, values[0], values[1], values[2]);
  if (const auto simple = simplified(operation, arguments))
    return *simple;
  return Expression(Node{operation, 0, {}, arguments, kinds});
}

Operation Expression::operation() const
{
  return node->operation;
}

const std::vector<Expression> &Expression::arguments() const
{
  return node->arguments;
}

Variable Expression::variable() const
{
  return node->variable;
}

std::optional<double> Expression::constant() const
{
  return node->operation == Operation::constant ? std::optional(node->value) : std::nullopt;
}

bool Expression::depends_on(const Variable::Kind kind) const
{
  return (node->kinds & (1U << kind)) != 0;
}

std::set<Variable> Expression::variables() const
{
  std::set<Variable> found;
  for (const Expression &part : sorted_nodes({*this}))
    if (part.operation() == Operation::variable)
      found.insert(part.variable());
  return found;
}

Expression operator+(const Expression &a, const Expression &b)
{
  return Expression::apply(Operation::add, {a, b});
}

Expression operator-(const Expression &a, const Expression &b)
{
  return Expression::apply(Operation::subtract, {a, b});
}

Expression operator*(const Expression &a, const Expression &b)
{
  return Expression::apply(Operation::multiply, {a, b});
}

Expression operator/(const Expression &a, const Expression &b)
{
  return Expression::apply(Operation::divide, {a, b});
}

Expression operator-(const Expression &a)
{
  return Expression::apply(Operation::negate, {a});
}

Expression pow(const Expression &base, const Expression &exponent)
{
  return Expression::apply(Operation::power, {base, exponent});
}

Expression sqrt(const Expression &a)
{
  return Expression::apply(Operation::sqrt, {a});
}

Expression select(const Expression &condition, const Expression &if_true, const Expression &if_false)
{
  return Expression::apply(Operation::select, {condition, if_true, if_false});
}

double evaluate(const Operation operation, const double a, const double b, const double c)
{
  // A comparison with NaN stays NaN, so that a condition cannot hide a faulty formula.
  const auto truth = [&](const bool holds)
  { return std::isunordered(a, b) ? NAN : static_cast<double>(holds); };
  switch (operation)
  {
    case Operation::add: return a + b;
    case Operation::subtract: return a - b;
    case Operation::multiply: return a * b;
    case Operation::divide: return a / b;
    case Operation::power: return std::pow(a, b);
    case Operation::less: return truth(a < b);
    case Operation::less_equal: return truth(a <= b);
    case Operation::equal: return truth(a == b);
    case Operation::select: return std::isnan(a) ? a : (a != 0 ? b : c);
    case Operation::atan2: return std::atan2(a, b);
    case Operation::negate: return -a;
    case Operation::norm:
    case Operation::sqrt: return std::sqrt(a);
    case Operation::abs: return std::abs(a);
    case Operation::sign: return truth(a > 0) - truth(a < 0);
    case Operation::floor: return std::floor(a);
    case Operation::rint: return std::floor(a + 0.5);
    case Operation::exp: return std::exp(a);
    case Operation::log: return std::log(a);
    case Operation::sin: return std::sin(a);
    case Operation::cos: return std::cos(a);
    case Operation::tan: return std::tan(a);
    case Operation::asin: return std::asin(a);
    case Operation::acos: return std::acos(a);
    case Operation::atan: return std::atan(a);
    case Operation::sinh: return std::sinh(a);
    case Operation::cosh: return std::cosh(a);
    case Operation::tanh: return std::tanh(a);
    case Operation::asinh: return std::asinh(a);
    case Operation::acosh: return std::acosh(a);
    case Operation::atanh: return std::atanh(a);
    case Operation::softplus: return std::max(a, 0.) + std::log1p(std::exp(-std::abs(a)));
    case Operation::erf: return std::erf(a);
    case Operation::erfc: return std::erfc(a);
    default: return a;
  }
}

std::vector<Expression> sorted_nodes(const std::vector<Expression> &roots)
{
  std::vector<Expression> sorted;
  std::unordered_set<const void *> seen;
  std::vector<std::pair<const Expression *, bool>> stack;
  for (const Expression &root : roots | std::views::reverse)
    stack.emplace_back(&root, false);
  while (!stack.empty())
  {
    const auto [expression, arguments_done] = stack.back();
    stack.pop_back();
    if (arguments_done)
      sorted.push_back(*expression);
    else if (seen.insert(expression->identity()).second)
    {
      stack.emplace_back(expression, true);
      for (const Expression &argument : expression->arguments() | std::views::reverse)
        stack.emplace_back(&argument, false);
    }
  }
  return sorted;
}

std::vector<Expression> substitute(
    const std::vector<Expression> &roots,
    const std::function<std::optional<Expression>(const Expression &)> &replacement)
{
  std::unordered_map<const void *, Expression> replaced;
  const auto look_up = [&](std::vector<Expression> expressions)
  {
    for (Expression &expression : expressions)
      expression = replaced.at(expression.identity());
    return expressions;
  };
  for (const Expression &node : sorted_nodes(roots))
    if (const auto answer = replacement(node))
      replaced.emplace(node.identity(), *answer);
    else
      replaced.emplace(node.identity(), node.arguments().empty()
                                            ? node
                                            : Expression::apply(node.operation(), look_up(node.arguments())));
  return look_up(roots);
}
} // namespace dealnn
