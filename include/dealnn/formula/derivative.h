// SPDX-License-Identifier: LGPL-2.1-or-later

#pragma once

#include <dealnn/formula/expression.h>

namespace dealnn
{
/// The symbolic partial derivative. Jumps and kinks contribute nothing.
Expression derivative(const Expression &expression, Variable variable);

inline Expression derivative(const Expression &expression, const int axis)
{
  return derivative(expression, Variable{Variable::coordinate, axis});
}

/// The derivatives of several expressions along a direction, given that of each variable.
std::vector<Expression> derivatives(const std::vector<Expression> &expressions,
                                    const std::function<Expression(const Variable &)> &of_variable);

/// The quantities whose zeros are the places where the expression may jump or have a kink.
std::vector<Expression> switches(const Expression &expression);

/// Whether the expression has a switch or a branch cut.
bool may_jump(const Expression &expression);
} // namespace dealnn
