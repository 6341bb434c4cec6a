// SPDX-License-Identifier: LGPL-2.1-or-later

#pragma once

#include <dealnn/algebra/matrix.h>

namespace dealnn
{
enum class Transpose
{
  none,
  first,
  second
};

/// c = keep * c + op(a) * op(b), by BLAS.
void multiply(const ConstMatrixView &a, const ConstMatrixView &b, MatrixView c,
              Transpose transpose = Transpose::none, double keep = 0);

/// Adds factor * aᵀa, or factor * aaᵀ with Transpose::second, to the lower triangle of c.
void add_gram(const ConstMatrixView &a, double factor, MatrixView c, Transpose transpose = Transpose::first);

/// Overwrites the lower triangle with its Cholesky factor. False if the matrix is not positive definite.
bool factor_cholesky(MatrixView matrix);

/// Overwrites b with L⁻¹b, or with L⁻ᵀb for Transpose::first.
void solve_triangular(const ConstMatrixView &lower, MatrixView b, Transpose transpose = Transpose::none);

/// Overwrites b with (LLᵀ)⁻¹b.
void solve_cholesky(const ConstMatrixView &lower, MatrixView b);

/// The orthogonal factor of a matrix with at least as many rows as columns.
Matrix orthonormalised(Matrix matrix);

/// Keeps BLAS on one thread while it lives: the batches are what runs in parallel.
class SerialBlas
{
public:
  SerialBlas();
  ~SerialBlas();
  SerialBlas(const SerialBlas &) = delete;
  SerialBlas &operator=(const SerialBlas &) = delete;

private:
  int n_threads_before;
};
} // namespace dealnn
