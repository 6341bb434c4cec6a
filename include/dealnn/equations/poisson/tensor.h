// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/equation/state.h>

namespace dealnn
{
/// A diffusion that depends on the direction: a symmetric matrix of expressions.
class DiffusionTensor
{
public:
  /// From the diagonal, or from all entries row by row. Throws an InputError for any other number.
  DiffusionTensor(const std::string &key, const Expressions &entries, int dimension);

  /// Their squares sum to vᵀkv.
  Expressions roots(const Expressions &vector) const;

  /// Their squares sum to vᵀk⁻¹v.
  Expressions inverse_roots(const Expressions &vector) const;

  /// No eigenvalue is above the first, or below the second.
  Expression most() const;
  Expression least() const;

  /// From the given lower triangle.
  std::vector<Expressions> rows;
  /// Positive where the given matrix is symmetric and positive definite.
  Expression is_valid = 1;

private:
  /// L⁻¹ times a vector.
  Expressions solved(Expressions vector) const;

  /// Its factors L D Lᵀ.
  std::vector<Expressions> lower;
  Expressions pivots;
};
} // namespace dealnn
