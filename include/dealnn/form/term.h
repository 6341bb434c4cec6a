// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/field/field.h>
#include <dealnn/formula/expression.h>

#include <map>

namespace dealnn
{
/// The density ½ Σ squares² − ½ Σ negative_squares² + linear, as expressions in the jet at one place.
struct Term
{
  Channels::Kind kind = Channels::value;
  std::vector<Expression> squares{};
  /// Linear in the jet. Nitsche's terms need them.
  std::vector<Expression> negative_squares{};
  Expression linear{};

  Expression density() const;
};

using Terms = std::map<Place, Term>;

/// Turns indicators of the energy error into those of the L² error, which also grows with an error's extent.
inline Terms weighted_for_l2(Terms terms)
{
  for (auto &entry : terms)
    for (Expression &square : entry.second.squares)
      square = square * local_length / local_degree;
  return terms;
}

/// The mean over the interior of all linear parts' factors of u. A problem whose level floats subtracts it,
/// so that its data balance on the very points in use.
inline constexpr Variable imbalance{Variable::batch, 2};

enum class Form
{
  ritz,
  pinn,
  galerkin
};

inline std::vector<std::string> choice_names(Form /*tag*/)
{
  return {"ritz", "pinn", "galerkin"};
}

inline Expression Term::density() const
{
  Expression sum;
  for (const Expression &square : squares)
    sum = sum + square * square;
  for (const Expression &square : negative_squares)
    sum = sum - square * square;
  return 0.5 * sum + linear;
}
} // namespace dealnn
