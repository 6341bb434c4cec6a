// SPDX-License-Identifier: LGPL-2.1-or-later

#include "epetra.h"

#include <deal.II/lac/solver_gmres.h>
#include <deal.II/lac/trilinos_parallel_block_vector.h>

#include <Amesos_Mumps.h>
#include <EpetraExt_MatrixMatrix.h>
#include <Epetra_LinearProblem.h>
#include <Epetra_Vector.h>
#include <Ifpack.h>

#include <dealnn/algebra/ranks.h>

namespace dealnn
{
namespace
{
using FlowBlocks = dealii::TrilinosWrappers::MPI::BlockVector;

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
  SaddlePoint(SparseMatrix &&part, const Index n_u, const bool pressure_floats)
    : velocities(own_unknowns(n_u)), pressures(own_unknowns(part.rows() - n_u)), q(velocities, communicator())
  {
    const Index n_p = part.rows() - n_u;
    f = {distributed(part.topLeftCorner(n_u, n_u), velocities, velocities)};
    g = {distributed(part.topRightCorner(n_u, n_p), velocities, pressures)};
    d = {distributed(part.bottomLeftCorner(n_p, n_u), pressures, velocities)};
    const SparseMatrix corner = part.bottomRightCorner(n_p, n_p);
    SparseMatrix().swap(part);
    if (pressure_floats)
      sum_over_ranks(masses = corner.diagonal());

    Epetra_Vector diagonal(View, q.trilinos_vector(), 0);
    f.matrix->ExtractDiagonalCopy(diagonal);
    diagonal.Abs(diagonal);
    diagonal.Reciprocal(diagonal);
    Epetra_CrsMatrix scaled(*g.matrix);
    scaled.LeftScale(diagonal);
    laplacian = std::make_unique<Epetra_CrsMatrix>(Copy, d.matrix->RowMap(), 0);
    EpetraExt::MatrixMatrix::Multiply(*d.matrix, false, scaled, false, *laplacian);
    EpetraExt::MatrixMatrix::Add(*distributed(corner, pressures, pressures), false, -1, *laplacian, 1);
    pressure_problem.SetOperator(laplacian.get());
    pressure_factor = std::make_unique<Amesos_Mumps>(pressure_problem);
    velocity_factor.reset(Ifpack().Create("ILU", f.matrix.get(), 0));
    exists = !on_any_rank(pressure_factor->SymbolicFactorization() != 0 ||
                          pressure_factor->NumericFactorization() != 0 ||
                          velocity_factor->Initialize() != 0 || velocity_factor->Compute() != 0);
  }

  void vmult(FlowBlocks &result, const FlowBlocks &x) const
  {
    DistributedVector push(q);
    g.vmult(push, x.block(1));
    f.vmult(result.block(0), x.block(0));
    result.block(0) += push;
    d.vmult(result.block(1), x.block(0));
  }

  Vector solve(const Vector &right_hand_side) const override
  {
    Vector sources = right_hand_side.tail(pressures.size());
    // What the boundary data fail to balance is spread over the domain.
    if (masses.size() > 0)
      sources -= sources.sum() / masses.sum() * masses;
    FlowBlocks x({velocities, pressures}, communicator()), b(x);
    b.block(0) = distributed(right_hand_side.head(velocities.size()), velocities);
    b.block(1) = distributed(sources, pressures);
    constexpr double reduction = 1e-4; // Newton's method corrects what is left.
    constexpr int max_iterations = 1500, restart_length = 150;
    using Gmres = dealii::SolverFGMRES<FlowBlocks>;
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
    void vmult(FlowBlocks &result, const FlowBlocks &x) const { system.precondition(result, x); }
    const SaddlePoint &system;
  };

  void solve_laplacian(DistributedVector &result, DistributedVector x) const
  {
    pressure_problem.SetLHS(&result.trilinos_vector());
    pressure_problem.SetRHS(&x.trilinos_vector());
    pressure_factor->Solve();
  }

  void precondition(FlowBlocks &result, const FlowBlocks &x) const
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
    velocity_factor->ApplyInverse(push.trilinos_vector(), u.trilinos_vector());
  }

  dealii::IndexSet velocities, pressures;
  DistributedVector q;
  Vector masses;
  EpetraProduct f, g, d;
  std::unique_ptr<Epetra_CrsMatrix> laplacian;
  mutable Epetra_LinearProblem pressure_problem;
  std::unique_ptr<Amesos_Mumps> pressure_factor;
  std::unique_ptr<Ifpack_Preconditioner> velocity_factor;
};
} // namespace

std::unique_ptr<Inverse> saddle_point(SparseMatrix &&part, const Index n_velocities,
                                      const bool pressure_floats)
{
  start_offered_mpi();
  auto inverse = std::make_unique<SaddlePoint>(std::move(part), n_velocities, pressure_floats);
  return inverse->exists ? std::move(inverse) : nullptr;
}
} // namespace dealnn
