// SPDX-License-Identifier: LGPL-2.1-or-later

#pragma once

#include <dealnn/algebra/matrix.h>

#include <Eigen/SparseCore>

#include <memory>

namespace dealnn
{
/// On several ranks, the solvers below take the sum of each rank's part. Vectors are whole on every rank.
using SparseMatrix = Eigen::SparseMatrix<double>;

/// A square matrix with room for so many entries in each column, which threads can then fill.
SparseMatrix with_column_sizes(const std::vector<int> &counts);

/// Solves with a matrix.
class Inverse
{
public:
  virtual ~Inverse() = default;
  virtual Vector solve(const Vector &right_hand_side) const = 0;
};

/// LAPACK's factor of a lower triangle, or null if the matrix is not positive definite.
std::unique_ptr<Inverse> cholesky(Matrix lower);

/// CHOLMOD's factor of a lower triangle, or null if the matrix is not positive definite.
std::unique_ptr<Inverse> cholesky(const SparseMatrix &lower, bool is_ordered = false);

/// The same, but every rank factors the whole sum, and so solves without a word to the others.
std::unique_ptr<Inverse> replicated_cholesky(const SparseMatrix &lower);

/// The columns in an order that keeps the factor sparse.
std::vector<int> elimination_order(const SparseMatrix &lower);

/// LAPACK's and UMFPACK's factors of any matrix, or null if it is singular.
std::unique_ptr<Inverse> lu(Matrix matrix);
std::unique_ptr<Inverse> sparse_lu(SparseMatrix &&matrix);

/// The last three need MPI, and so `has_mpi()`.

/// MUMPS's factors, which take the place of the sparse ones above on several ranks, and of large LU factors
/// on one.
std::unique_ptr<Inverse> factor_over_ranks(const SparseMatrix &part, bool is_lower);

/// Conjugate gradients with Trilinos' algebraic multigrid, for a nodal stiffness matrix.
std::unique_ptr<Inverse> multigrid(SparseMatrix &&symmetric, double accuracy);

/// GMRES with Trilinos' preconditioners, to four digits, for the Jacobian of a system with a constraint. The
/// multipliers come last, and their own block is a slight multiple of their masses.
std::unique_ptr<Inverse> saddle_point(SparseMatrix &&part, Index n_primal, bool level_floats);
} // namespace dealnn
