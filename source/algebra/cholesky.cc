// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/memory.h>
#include <dealnn/algebra/parallel.h>
#include <dealnn/algebra/sparse.h>

#include <Eigen/CholmodSupport>

extern "C"
{
  int omp_get_max_active_levels();
  void omp_set_max_active_levels(int);
}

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

struct SparseFactor : Inverse, Eigen::CholmodSupernodalLLT<SparseMatrix, Eigen::Lower>
{
  SparseFactor() { cholmod().print = 0; }

  void analyse(const SparseMatrix &lower)
  {
    analyzePattern(lower);
    if (cholmod().status < CHOLMOD_OK)
      throw std::bad_alloc();
  }

  /// Fresh pages can take as long to map as the factor to compute, so all threads touch them first.
  void allocate()
  {
    if (cholmod_change_factor(CHOLMOD_REAL, 1, 1, 1, 1, m_cholmodFactor, &cholmod()) == 0)
      throw TooLarge("a sparse factor does not fit in the memory");
    constexpr Index page = 512;
    for_each_index(static_cast<Index>(factor().xsize) / page,
                   [&](const Index i) { static_cast<double *>(factor().x)[i * page] = 0; });
  }

  Vector solve(const Vector &right_hand_side) const override
  {
    return CholmodSupernodalLLT::solve(right_hand_side);
  }
  const cholmod_factor &factor() const { return *m_cholmodFactor; }
};
} // namespace

std::unique_ptr<Inverse> cholesky(Matrix lower)
{
  auto inverse = std::make_unique<DenseFactor>();
  inverse->factor = std::move(lower);
  return factor_cholesky(inverse->factor) ? std::move(inverse) : nullptr;
}

std::vector<int> elimination_order(const SparseMatrix &lower)
{
  SparseFactor symbolic;
  // The best of minimum degree and two kinds of nested dissection.
  symbolic.cholmod().nmethods = 4;
  symbolic.analyse(lower);
  const int *order = static_cast<const int *>(symbolic.factor().Perm);
  return {order, order + lower.rows()};
}

std::unique_ptr<Inverse> replicated_cholesky(const SparseMatrix &lower)
{
  if (n_ranks() == 1)
    return cholesky(lower);
  std::vector<Eigen::Triplet<double>> entries;
  for (int column = 0; column < lower.cols(); ++column)
    for (SparseMatrix::InnerIterator entry(lower, column); entry; ++entry)
      entries.emplace_back(entry.index(), column, entry.value());
  join_over_ranks(entries);
  SparseMatrix whole(lower.rows(), lower.cols());
  whole.setFromTriplets(entries.begin(), entries.end());
  std::unique_ptr<Inverse> inverse;
  on_each_rank([&] { inverse = cholesky(whole); });
  return inverse;
}

std::unique_ptr<Inverse> cholesky(const SparseMatrix &lower, const bool is_ordered)
{
  if (lower.rows() == 0)
    return cholesky(Matrix());
  if (n_ranks() > 1)
    return factor_over_ranks(lower, true);
  auto inverse = std::make_unique<SparseFactor>();
  cholmod_common &settings = inverse->cholmod();
  settings.quick_return_if_not_posdef = 1;
  settings.nmethods = 1;
  settings.method[0].ordering = is_ordered ? CHOLMOD_NATURAL : CHOLMOD_AMD;
  settings.postorder = is_ordered ? 0 : 1;
  inverse->analyse(lower);
  // Nested dissection may save most operations, but takes as long as 100,000 of them for each row.
  constexpr double dissected_operations_per_row = 1.5e5;
  if (!is_ordered && settings.fl > dissected_operations_per_row * static_cast<double>(lower.rows()))
  {
    settings.method[0].ordering = CHOLMOD_METIS;
    inverse->analyse(lower);
  }
  require_memory(bytes_per_factor_entry * static_cast<double>(inverse->factor().xsize) +
                     bytes_per_matrix_entry * static_cast<double>(lower.nonZeros()),
                 "a sparse factor", "use a smaller network or mesh, a looser Tolerance, or more machines");
  inverse->allocate();
  const auto threads = BlasThreads::for_operations(settings.fl);
  // CHOLMOD would start four threads of OpenMP's for its copies, however many are allowed, and lose by them.
  const int n_levels = omp_get_max_active_levels();
  omp_set_max_active_levels(0);
  inverse->factorize(lower);
  omp_set_max_active_levels(n_levels);
  if (settings.status < CHOLMOD_OK)
    throw TooLarge("a sparse factor does not fit in the memory");
  return inverse->info() == Eigen::Success ? std::move(inverse) : nullptr;
}
} // namespace dealnn
