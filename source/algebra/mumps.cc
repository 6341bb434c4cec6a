// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/memory.h>
#include <dealnn/algebra/ranks.h>
#include <dealnn/algebra/shared_work.h>
#include <dealnn/algebra/sparse.h>

#include <dmumps_c.h>

#include <format>
#include <set>

namespace dealnn
{
namespace
{
/// Called directly, since Trilinos' wrapper knows no symmetry, and so cannot tell whether a matrix is
/// definite.
class Mumps : public Inverse
{
public:
  Mumps(const SparseMatrix &part, const bool is_lower)
  {
    state.comm_fortran = MPI_Comm_c2f(communicator());
    state.par = 1;
    state.sym = is_lower ? 1 : 0;
    run(start);
    for (const int stream : {1, 2, 3})
      control(stream) = -1;
    control(13) = is_lower ? 1 : 0;      // ScaLAPACK would not count negative pivots.
    control(18) = n_ranks() > 1 ? 3 : 0; // Each rank gives entries, and equal ones are summed.
    control(6) = 0;                      // The patterns are symmetric, so columns keep their places.

    std::vector<int> rows(part.innerIndexPtr(), part.innerIndexPtr() + part.nonZeros()), columns;
    for (int &row : rows)
      ++row;
    for (int column = 1; column <= part.cols(); ++column)
      columns.resize(part.outerIndexPtr()[column], column);
    state.n = static_cast<int>(part.rows());
    state.nnz = state.nnz_loc = part.nonZeros();
    state.irn = state.irn_loc = rows.data();
    state.jcn = state.jcn_loc = columns.data();
    state.a = state.a_loc = const_cast<double *>(part.valuePtr());
    run(analyse);
    if (status() >= 0)
      run(factor);
    constexpr int max_doublings = 5; // Pivoting may need more room than the analysis foresaw.
    const std::set<int> lacks_room{-8, -9, -17, -20};
    for (int attempt = 0; attempt < max_doublings && lacks_room.contains(status()); ++attempt)
    {
      control(14) *= 2;
      run(factor);
    }
    const bool is_singular = status() == -6 || status() == -10 || status() == -40;
    failure = is_singular ? 0 : std::min(status(), 0);
    exists = status() >= 0 && (!is_lower || state.infog[11] == 0);
  }

  ~Mumps() override
  {
    // After a failure of this rank alone, it must not wait for the others.
    if (is_alone || std::uncaught_exceptions() == 0)
      run(end);
  }
  Mumps(const Mumps &) = delete;
  Mumps &operator=(const Mumps &) = delete;

  Vector solve(const Vector &right_hand_side) const override
  {
    Vector solution = right_hand_side;
    state.rhs = solution.data();
    run(substitute);
    if (status() < 0)
      throw std::domain_error(std::format("MUMPS could not solve, with the code {}", status()));
    MPI_Bcast(solution.data(), state.n, MPI_DOUBLE, 0, communicator());
    return solution;
  }

  bool exists;
  int failure;

private:
  enum Job
  {
    start = -1,
    end = -2,
    analyse = 1,
    factor = 2,
    substitute = 3
  };

  void run(const Job job) const
  {
    state.job = job;
    dmumps_c(&state);
  }

  int &control(const int number) { return state.icntl[number - 1]; }
  int status() const { return state.infog[0]; }

  mutable DMUMPS_STRUC_C state{};
  bool is_alone = n_ranks() == 1;
};
} // namespace

std::unique_ptr<Inverse> factor_over_ranks(const SparseMatrix &part, const bool is_lower)
{
  start_offered_mpi();
  auto inverse = std::make_unique<Mumps>(part, is_lower);
  if (const int code = inverse->failure; code != 0)
  {
    inverse.reset();
    throw TooLarge(
        std::format("MUMPS could not factor a matrix, with the code {}; it may need more memory", code));
  }
  return inverse->exists ? std::move(inverse) : nullptr;
}
} // namespace dealnn
