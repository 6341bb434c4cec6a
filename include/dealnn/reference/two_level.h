// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/element_sum.h>
#include <dealnn/reference/lagrange.h>

namespace dealnn
{
/// A bilinear form on each of this rank's elements.
class ElementMatrices
{
public:
  virtual ~ElementMatrices() = default;

  virtual Matrix matrix(Index element) const = 0;
  virtual Vector diagonal(Index element) const = 0;

  /// The matrix for the element's functions of degree 1.
  virtual Matrix linear_matrix(Index element) const = 0;

  /// For a run of elements, with a column for each.
  virtual void multiply(Index first, const ConstMatrixView &functions, MatrixView products) const = 0;
};

/// The sum of this rank's element matrices, for the unknowns that have a number.
ElementSum sum_over(const LagrangeSpace &space, const std::vector<int> &numbers, Index size,
                    const std::function<Matrix(Index)> &matrix_of);

/// Calls `use` for runs of this rank's elements, on all threads.
void for_each_run(Index n_elements, const std::function<void(Index first, Index count)> &use);

/// Conjugate gradients for Lagrange elements. The preconditioner sums an exact solve for the elements of
/// degree 1, an exact solve on all flat elements, and the diagonal for the rest.
class TwoLevel
{
public:
  /// The first two must outlive it. Throws std::domain_error if the matrix is not positive definite.
  TwoLevel(const LagrangeSpace &space, const ElementMatrices &stiffness, const std::vector<bool> &is_fixed,
           bool floats);

  /// Zero for the fixed unknowns. It leaves the share `accuracy` of the error that elements of degree 1
  /// cannot remove.
  Vector solve(const Vector &right, double accuracy) const;

private:
  void set_up_linear(bool floats);
  void set_up_flat();
  Vector product(const Vector &unknowns) const;
  Vector linear_correction(const Vector &residual) const;

  const LagrangeSpace &space;
  const ElementMatrices &stiffness;
  /// 1 for the free unknowns and 0 for the others.
  Array is_free;
  /// Zero where the unknown is fixed or on a flat element.
  Array inverse_diagonal;
  Eigen::SparseMatrix<double, Eigen::RowMajor> from_linear;
  std::vector<int> flat_unknowns;
  std::unique_ptr<Inverse> linear_inverse, flat_inverse;
  mutable Matrix local_products;
};
} // namespace dealnn
