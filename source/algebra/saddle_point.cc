// SPDX-License-Identifier: LGPL-2.1-or-later

#include "epetra.h"

#include <deal.II/lac/solver_gmres.h>
#include <deal.II/lac/trilinos_parallel_block_vector.h>

#include <Amesos_Mumps.h>
#include <EpetraExt_MatrixMatrix.h>
#include <Epetra_LinearProblem.h>
#include <Epetra_Vector.h>
#include <Ifpack.h>

namespace dealnn
{
namespace
{
using SaddleBlocks = dealii::TrilinosWrappers::MPI::BlockVector;

/// An Epetra matrix for deal.II's solvers.
struct EpetraProduct
{
  void vmult(DistributedVector &result, const DistributedVector &x) const
  {
    matrix->Apply(x.trilinos_vector(), result.trilinos_vector());
  }

  std::unique_ptr<Epetra_CrsMatrix> matrix;
};

/// GMRES for [F G; D C]. The preconditioner is block triangular, with an incomplete factor for F and the
/// least-squares commutator of Elman et al. (2006) for the Schur complement: S⁻¹ ≈ −L⁻¹ D Q F Q G L⁻¹, where
/// Q = 1/diag F and L = D Q G.
class SaddlePoint : public Inverse
{
public:
  SaddlePoint(SparseMatrix &&part, const Index n_u, const bool level_floats)
    : primals(own_unknowns(n_u)), multipliers(own_unknowns(part.rows() - n_u)), q(primals, communicator())
  {
    const Index n_p = part.rows() - n_u;
    f = {distributed(part.topLeftCorner(n_u, n_u), primals, primals)};
    g = {distributed(part.topRightCorner(n_u, n_p), primals, multipliers)};
    d = {distributed(part.bottomLeftCorner(n_p, n_u), multipliers, primals)};
    const SparseMatrix corner = part.bottomRightCorner(n_p, n_p);
    SparseMatrix().swap(part);
    if (level_floats)
      sum_over_ranks(masses = corner.diagonal());

    Epetra_Vector diagonal(View, q.trilinos_vector(), 0);
    f.matrix->ExtractDiagonalCopy(diagonal);
    diagonal.Abs(diagonal);
    diagonal.Reciprocal(diagonal);
    Epetra_CrsMatrix scaled(*g.matrix);
    scaled.LeftScale(diagonal);
    laplacian = std::make_unique<Epetra_CrsMatrix>(Copy, d.matrix->RowMap(), 0);
    EpetraExt::MatrixMatrix::Multiply(*d.matrix, false, scaled, false, *laplacian);
    EpetraExt::MatrixMatrix::Add(*distributed(corner, multipliers, multipliers), false, -1, *laplacian, 1);
    multiplier_problem.SetOperator(laplacian.get());
    multiplier_factor = std::make_unique<Amesos_Mumps>(multiplier_problem);
    primal_factor.reset(Ifpack().Create("ILU", f.matrix.get(), 0));
    exists = !on_any_rank(multiplier_factor->SymbolicFactorization() != 0 ||
                          multiplier_factor->NumericFactorization() != 0 ||
                          primal_factor->Initialize() != 0 || primal_factor->Compute() != 0);
  }

  void vmult(SaddleBlocks &result, const SaddleBlocks &x) const
  {
    DistributedVector push(q);
    g.vmult(push, x.block(1));
    f.vmult(result.block(0), x.block(0));
    result.block(0) += push;
    d.vmult(result.block(1), x.block(0));
  }

  Vector solve(const Vector &right_hand_side) const override
  {
    Vector sources = right_hand_side.tail(multipliers.size());
    // What the boundary data fail to balance is spread over the domain.
    if (masses.size() > 0)
      sources -= sources.sum() / masses.sum() * masses;
    SaddleBlocks x({primals, multipliers}, communicator()), b(x);
    b.block(0) = distributed(right_hand_side.head(primals.size()), primals);
    b.block(1) = distributed(sources, multipliers);
    constexpr double reduction = 1e-4; // Newton's method corrects what is left.
    constexpr int max_iterations = 1500, restart_length = 150;
    using Gmres = dealii::SolverFGMRES<SaddleBlocks>;
    dealii::ReductionControl control(max_iterations, 0, reduction, false, false);
    try
    {
      Gmres(control, Gmres::AdditionalData(restart_length)).solve(*this, x, b, Preconditioner{*this});
    }
    catch (const dealii::SolverControl::NoConvergence &)
    {
      throw std::domain_error("GMRES did not converge");
    }
    return (Vector(right_hand_side.size()) << gathered(x.block(0)), gathered(x.block(1))).finished();
  }

  bool exists;

private:
  struct Preconditioner
  {
    void vmult(SaddleBlocks &result, const SaddleBlocks &x) const { system.precondition(result, x); }
    const SaddlePoint &system;
  };

  void solve_laplacian(DistributedVector &result, DistributedVector x) const
  {
    multiplier_problem.SetLHS(&result.trilinos_vector());
    multiplier_problem.SetRHS(&x.trilinos_vector());
    multiplier_factor->Solve();
  }

  void precondition(SaddleBlocks &result, const SaddleBlocks &x) const
  {
    DistributedVector &u = result.block(0), &p = result.block(1), push(u);
    solve_laplacian(p, x.block(1));
    g.vmult(push, p);
    push.scale(q);
    f.vmult(u, push);
    u.scale(q);
    d.vmult(p, u);
    solve_laplacian(p, p);
    g.vmult(push, p);
    p *= -1;
    push += x.block(0);
    primal_factor->ApplyInverse(push.trilinos_vector(), u.trilinos_vector());
  }

  dealii::IndexSet primals, multipliers;
  DistributedVector q;
  Vector masses;
  EpetraProduct f, g, d;
  std::unique_ptr<Epetra_CrsMatrix> laplacian;
  mutable Epetra_LinearProblem multiplier_problem;
  std::unique_ptr<Amesos_Mumps> multiplier_factor;
  std::unique_ptr<Ifpack_Preconditioner> primal_factor;
};
} // namespace

std::unique_ptr<Inverse> saddle_point(SparseMatrix &&part, const Index n_primal, const bool level_floats)
{
  start_offered_mpi();
  auto inverse = std::make_unique<SaddlePoint>(std::move(part), n_primal, level_floats);
  return inverse->exists ? std::move(inverse) : nullptr;
}
} // namespace dealnn
