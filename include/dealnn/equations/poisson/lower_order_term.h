// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/formula/parser.h>
#include <dealnn/parameters/keys.h>

namespace dealnn
{
/// A term T(x, u, ∇u) that makes a new equation, −div(k∇u) + cu + T = f, of a Poisson problem. It may be
/// nonlinear. The library differentiates it, and derives the forms and the finite element reference from it.
class LowerOrderTerm
{
public:
  virtual ~LowerOrderTerm() = default;

  /// Its own keys in the section `Equation`.
  virtual Keys keys(const KeyBinder & /*bind*/) { return {}; }

  /// For users to read, as in "b.grad u".
  virtual std::string text() const = 0;

  /// The scope is for reading formulas. May throw an InputError.
  virtual Expression at(const Expression &u, const std::vector<Expression> &gradient,
                        const Scope &scope) const = 0;
};
} // namespace dealnn
