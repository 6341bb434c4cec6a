// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/memory.h>
#include <dealnn/algebra/ranks.h>
#include <dealnn/algebra/shared_work.h>
#include <dealnn/algebra/sparse.h>

#include <Eigen/UmfPackSupport>

namespace dealnn
{
namespace
{
struct FullLu : Inverse, DenseLu
{
  using DenseLu::DenseLu;

  Vector solve(const Vector &right_hand_side) const override
  {
    Vector solution = right_hand_side;
    solve_in_place(solution);
    return solution;
  }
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
  auto inverse = std::make_unique<FullLu>(std::move(matrix));
  return inverse->is_singular ? nullptr : std::move(inverse);
}

std::unique_ptr<Inverse> sparse_lu(SparseMatrix &&matrix)
{
  if (matrix.rows() == 0)
    return lu(Matrix());
  constexpr double operations_per_entry = 400; // A guess, since the fill is not yet known.
  const auto threads =
      BlasThreads::for_operations(operations_per_entry * static_cast<double>(matrix.nonZeros()));
  constexpr Index most_for_umfpack = 500000; // Beyond, MUMPS is faster, but only one thread may call it.
  if (n_ranks() > 1 || ((is_work_shared() || is_mpi_offered()) && matrix.nonZeros() > most_for_umfpack))
    return factor_over_ranks(matrix, false);
  auto inverse = std::make_unique<SparseLu>();
  inverse->matrix = matrix;
  SparseMatrix().swap(matrix);
  constexpr double least_pivot_share = 1e-8; // Pivots off the diagonal would add fill.
  // Our patterns are symmetric, and Newton's method does the iterative refinement.
  inverse->factors.umfpackControl()[UMFPACK_STRATEGY] = UMFPACK_STRATEGY_SYMMETRIC;
  inverse->factors.umfpackControl()[UMFPACK_SYM_PIVOT_TOLERANCE] = least_pivot_share;
  inverse->factors.umfpackControl()[UMFPACK_IRSTEP] = 0;
  inverse->factors.compute(inverse->matrix);
  if (inverse->factors.umfpackFactorizeReturncode() == UMFPACK_ERROR_out_of_memory)
    throw TooLarge("a sparse factor does not fit in the memory");
  return inverse->factors.info() == Eigen::Success ? std::move(inverse) : nullptr;
}
} // namespace dealnn
