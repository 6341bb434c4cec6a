// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/memory.h>
#include <dealnn/algebra/parallel.h>
#include <dealnn/algebra/sparse.h>

#include <Eigen/UmfPackSupport>

// NOLINTBEGIN(readability-identifier-naming)
extern "C"
{
  void dgetrf_(const int *, const int *, double *, const int *, int *, int *);
  void dgetrs_(const char *, const int *, const int *, const double *, const int *, const int *, double *,
               const int *, int *);
}
// NOLINTEND(readability-identifier-naming)

namespace dealnn
{
namespace
{
struct DenseLu : Inverse
{
  Vector solve(const Vector &right_hand_side) const override
  {
    Vector solution = right_hand_side;
    const int n = static_cast<int>(pivots.size()), one = 1;
    int failure = 0;
    dgetrs_("N", &n, &one, factors.data(), &n, pivots.data(), solution.data(), &n, &failure);
    return solution;
  }

  Matrix factors;
  std::vector<int> pivots;
};

struct SparseLu : Inverse
{
  // With 32-bit indices UMFPACK stops at 2 GB.
  using Wide = Eigen::SparseMatrix<double, Eigen::ColMajor, SuiteSparse_long>;

  Vector solve(const Vector &right_hand_side) const override { return factors.solve(right_hand_side); }

  Wide matrix;
  Eigen::UmfPackLU<Wide> factors;
};
} // namespace

std::unique_ptr<Inverse> lu(Matrix matrix)
{
  auto inverse = std::make_unique<DenseLu>();
  const auto n = static_cast<int>(matrix.rows());
  inverse->factors = std::move(matrix);
  inverse->pivots.resize(n);
  const BlasThreads threads(n > 1500 ? n_threads() : 0);
  int failure = 0;
  dgetrf_(&n, &n, inverse->factors.data(), &n, inverse->pivots.data(), &failure);
  return failure == 0 ? std::move(inverse) : nullptr;
}

std::unique_ptr<Inverse> sparse_lu(SparseMatrix &&matrix)
{
  if (n_ranks() > 1)
    return factor_over_ranks(matrix, false);
  const BlasThreads threads(matrix.nonZeros() > 5000000 ? n_threads() : 0);
  auto inverse = std::make_unique<SparseLu>();
  inverse->matrix = matrix;
  SparseMatrix().swap(matrix);
  // Our patterns are symmetric, and Newton's method does the iterative refinement.
  inverse->factors.umfpackControl()[UMFPACK_STRATEGY] = UMFPACK_STRATEGY_SYMMETRIC;
  inverse->factors.umfpackControl()[UMFPACK_SYM_PIVOT_TOLERANCE] = 1e-8;
  inverse->factors.umfpackControl()[UMFPACK_IRSTEP] = 0;
  inverse->factors.compute(inverse->matrix);
  if (inverse->factors.umfpackFactorizeReturncode() == UMFPACK_ERROR_out_of_memory)
    throw TooLarge("a sparse factor does not fit in the memory");
  return inverse->factors.info() == Eigen::Success ? std::move(inverse) : nullptr;
}
} // namespace dealnn
