// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/field/points.h>
#include <dealnn/formula/differentiated.h>

#include <map>

namespace dealnn
{
/// For each place, the factor of each column of the test function's jet, as an expression in the unknown's
/// jet. Both jets go up to the gradient.
using WeakTerms = std::map<Place, std::vector<Expression>>;

/// The residual of a weak form and its Jacobian, for any basis.
class WeakForm
{
public:
  explicit WeakForm(const WeakTerms &terms);

  /// One component's basis functions, a column for each: a matrix for each channel.
  using Basis = std::vector<Matrix>;

  bool acts_on(const Place &place) const { return terms.count(place) != 0; }

  /// The jet of the function with these coefficients, which are ordered by component.
  static Matrix jet(const std::vector<const Basis *> &bases, const Vector &coefficients);

  /// Adds a batch's share. The Jacobian may be null.
  void add(const Points &points, const std::vector<const Basis *> &bases, const Vector &coefficients,
           Vector &residual, Matrix *jacobian) const;

private:
  std::map<Place, Differentiated> terms;
};
} // namespace dealnn
