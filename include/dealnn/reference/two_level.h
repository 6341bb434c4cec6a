// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/sparse.h>
#include <dealnn/reference/stiffness.h>

namespace dealnn
{
/// Conjugate gradients for Lagrange elements. The preconditioner sums an exact solve for the elements of
/// degree 1, an exact solve on all flat elements, and the diagonal for the rest.
class TwoLevel
{
public:
  /// The first two must outlive it. Throws std::domain_error if the matrix is not positive definite.
  TwoLevel(const LagrangeSpace &space, const Stiffness &stiffness, const std::vector<bool> &is_fixed,
           bool floats);

  /// Zero for the fixed unknowns. See EllipticSystem::solve for the accuracy.
  Vector solve(const Vector &right, double accuracy) const;

private:
  void set_up_linear(bool floats);
  void set_up_flat();
  Vector product(const Vector &unknowns) const;
  Vector linear_correction(const Vector &residual) const;

  const LagrangeSpace &space;
  const Stiffness &stiffness;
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
