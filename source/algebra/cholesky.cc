// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/sparse.h>

#include <Eigen/CholmodSupport>

namespace dealnn
{
namespace
{
struct DenseFactor : Inverse
{
  Vector solve(const Vector &right_hand_side) const override
  {
    Vector solution = right_hand_side;
    solve_cholesky(factor, solution);
    return solution;
  }

  Matrix factor;
};

struct SparseFactor : Inverse
{
  Vector solve(const Vector &right_hand_side) const override { return factor.solve(right_hand_side); }

  Eigen::CholmodSupernodalLLT<SparseMatrix, Eigen::Lower> factor;
};
} // namespace

std::unique_ptr<Inverse> cholesky(Matrix lower)
{
  auto inverse = std::make_unique<DenseFactor>();
  inverse->factor = std::move(lower);
  return factor_cholesky(inverse->factor) ? std::move(inverse) : nullptr;
}

std::unique_ptr<Inverse> cholesky(const SparseMatrix &lower)
{
  if (lower.rows() == 0)
    return cholesky(Matrix());
  auto inverse = std::make_unique<SparseFactor>();
  cholmod_common &settings = inverse->factor.cholmod();
  settings.print = 0;
  settings.quick_return_if_not_posdef = 1;
  inverse->factor.analyzePattern(lower);
  if (settings.status >= CHOLMOD_OK)
    inverse->factor.factorize(lower);
  if (settings.status < CHOLMOD_OK)
    throw std::bad_alloc();
  return inverse->factor.info() == Eigen::Success ? std::move(inverse) : nullptr;
}
} // namespace dealnn
