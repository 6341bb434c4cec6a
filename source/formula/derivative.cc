// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/formula/derivative.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <unordered_map>

namespace dealnn
{
namespace
{
/// The derivative of a function `f` of one argument `a`.
Expression outer_derivative(const Expression &f, const Expression &a)
{
  switch (f.operation())
  {
    case Operation::negate: return -1.;
    case Operation::norm:
    case Operation::sqrt: return 0.5 / f;
    case Operation::abs: return call(Operation::sign, a);
    case Operation::exp: return f;
    case Operation::log: return 1. / a;
    case Operation::sin: return call(Operation::cos, a);
    case Operation::cos: return -call(Operation::sin, a);
    case Operation::tan: return 1. + f * f;
    case Operation::asin: return 1. / sqrt(1. - a * a);
    case Operation::acos: return -1. / sqrt(1. - a * a);
    case Operation::atan: return 1. / (1. + a * a);
    case Operation::sinh: return call(Operation::cosh, a);
    case Operation::cosh: return call(Operation::sinh, a);
    case Operation::tanh: return 1. - f * f;
    case Operation::asinh: return 1. / sqrt(a * a + 1.);
    case Operation::acosh: return 1. / sqrt(a * a - 1.);
    case Operation::atanh: return 1. / (1. - a * a);
    case Operation::softplus: return 0.5 + 0.5 * call(Operation::tanh, 0.5 * a);
    case Operation::erf: return M_2_SQRTPI * call(Operation::exp, -a * a);
    case Operation::erfc: return -M_2_SQRTPI * call(Operation::exp, -a * a);
    default: return 0.;
  }
}

/// Where the inner derivative is that of a flat branch, the product is zero even if the outer one is
/// infinite.
Expression chained(const Expression &outer, const Expression &inner)
{
  if (inner.operation() != Operation::select)
    return outer * inner;
  const std::vector<Expression> &branches = inner.arguments();
  return branches[1].is_zero() || branches[2].is_zero()
             ? select(branches[0], outer * branches[1], outer * branches[2])
             : outer * inner;
}

/// The chain rule, given the derivatives `d` of the arguments of `f`.
Expression chain(const Expression &f, const std::vector<Expression> &d)
{
  const Expression &a = f.arguments().front();
  const Expression &b = f.arguments().back();
  switch (f.operation())
  {
    case Operation::add: return d[0] + d[1];
    case Operation::subtract: return d[0] - d[1];
    case Operation::multiply: return d[0] * b + a * d[1];
    case Operation::divide: return (d[0] - f * d[1]) / b;
    case Operation::power: return chained(b * pow(a, b - 1.), d[0]) + f * (call(Operation::log, a) * d[1]);
    case Operation::select: return select(a, d[1], d[2]);
    case Operation::atan2: return (b * d[0] - a * d[1]) / (a * a + b * b);
    default: return d[0].is_zero() ? d[0] : chained(outer_derivative(f, a), d[0]);
  }
}
} // namespace

Expression derivative(const Expression &expression, const Variable variable)
{
  return derivatives({expression}, [&](const Variable &other) { return other == variable ? 1. : 0.; })[0];
}

std::vector<Expression> derivatives(const std::vector<Expression> &expressions,
                                    const std::function<Expression(const Variable &)> &of_variable)
{
  const Expression zero;
  std::unordered_map<const void *, Expression> derivatives;
  const auto known = [&](const Expression &node)
  {
    const auto found = derivatives.find(node.identity());
    return found == derivatives.end() ? zero : found->second;
  };
  for (const Expression &node : sorted_nodes(expressions))
  {
    if (node.operation() == Operation::variable)
      derivatives.emplace(node.identity(), of_variable(node.variable()));
    const std::vector<Expression> of_arguments(std::from_range,
                                               node.arguments() | std::views::transform(known));
    if (!std::ranges::all_of(of_arguments, &Expression::is_zero))
      derivatives.emplace(node.identity(), chain(node, of_arguments));
  }
  return {std::from_range, expressions | std::views::transform(known)};
}

std::vector<Expression> switches(const Expression &expression)
{
  std::vector<Expression> found;
  for (const Expression &node : sorted_nodes({expression}))
  {
    const auto &arguments = node.arguments();
    switch (node.operation())
    {
      case Operation::less:
      case Operation::less_equal: found.push_back(arguments[0] - arguments[1]); break;
      case Operation::abs:
      case Operation::sign: found.push_back(arguments[0]); break;
      case Operation::floor: found.push_back(call(Operation::sin, M_PI * arguments[0])); break;
      case Operation::rint: found.push_back(call(Operation::cos, M_PI * arguments[0])); break;
      default: break;
    }
  }
  return found;
}

bool may_jump(const Expression &expression)
{
  const auto has_cut = [](const Expression &node)
  { return node.operation() == Operation::atan2 || node.operation() == Operation::atan; };
  return !switches(expression).empty() || std::ranges::any_of(sorted_nodes({expression}), has_cut);
}
} // namespace dealnn
