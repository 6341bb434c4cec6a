// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/matrix.h>

namespace dealnn
{
/// The diffusion k at some points, as a map of vectors. These have a row for each point.
class Diffusion
{
public:
  /// For a tensor, `factors` has the columns of R and then of R⁻ᵀ, where k = RᵀR. For a scalar it is empty.
  Diffusion(Array least, Matrix factors) : least(std::move(least)), factors(std::move(factors)) {}

  /// kv and k⁻¹v.
  Matrix times(const ConstMatrixView &vectors) const;
  Matrix inverse_times(const ConstMatrixView &vectors) const;

  /// Rv and R⁻ᵀv, and their squares: vᵀkv and vᵀk⁻¹v.
  Matrix root_times(const ConstMatrixView &vectors) const;
  Matrix inverse_root_times(const ConstMatrixView &vectors) const;
  Array energy(const ConstMatrixView &vectors) const;
  Array inverse_energy(const ConstMatrixView &vectors) const;

  /// The scalar, or a number that no eigenvalue is below.
  Array least;

private:
  bool is_scalar() const { return factors.size() == 0; }
  Matrix apply(bool is_inverse, bool is_transposed, const ConstMatrixView &vectors) const;

  Matrix factors;
};
} // namespace dealnn
