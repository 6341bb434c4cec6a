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

/// y = a x for a symmetric matrix in single precision, which halves the trip from memory.
void multiply_symmetric(const Eigen::MatrixXf &a, const float *x, float *y);

/// changeᵀ a change.
Matrix congruent(const Matrix &a, const Matrix &change);

/// Adds factor * aᵀa, or factor * aaᵀ with Transpose::second, to the lower triangle of c. The upper one is
/// spoilt.
void add_gram(const ConstMatrixView &a, double factor, MatrixView c, Transpose transpose = Transpose::first);

/// Overwrites the lower triangle with its Cholesky factor. False if the matrix is not positive definite.
bool factor_cholesky(MatrixView matrix);

/// Overwrites b with L⁻¹b, or with L⁻ᵀb for Transpose::first.
void solve_triangular(const ConstMatrixView &lower, MatrixView b, Transpose transpose = Transpose::none);

/// Overwrites b with (LLᵀ)⁻¹b.
void solve_cholesky(const ConstMatrixView &lower, MatrixView b);

/// LAPACK's factors of any square matrix.
struct DenseLu
{
  explicit DenseLu(Matrix matrix);
  void solve_in_place(MatrixView b) const;

  Matrix factors;
  std::vector<int> pivots;
  bool is_singular;
};

/// The orthogonal factor of a matrix with at least as many rows as columns.
Matrix orthonormalised(Matrix matrix);

/// Orthonormal columns that span all that is orthogonal to the given independent ones.
Matrix complement(const Matrix &columns);

/// Sets BLAS's threads while it lives; 0 leaves them. They are otherwise one, since the batches are what runs
/// in parallel.
class BlasThreads
{
public:
  explicit BlasThreads(int n_threads);
  /// All threads if so many floating-point operations repay them. The dense factorisations ask by themselves.
  static BlasThreads for_operations(double n_operations);
  ~BlasThreads();
  BlasThreads(const BlasThreads &) = delete;
  BlasThreads &operator=(const BlasThreads &) = delete;

private:
  int n_threads_before;
};
} // namespace dealnn
