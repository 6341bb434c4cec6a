// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/sparse.h>

#include <deal.II/lac/solver_cg.h>
#include <deal.II/lac/trilinos_precondition.h>
#include <deal.II/lac/vector.h>

#include <Epetra_CrsMatrix.h>
#include <Epetra_MpiComm.h>

namespace dealnn
{
namespace
{
class Multigrid : public Inverse
{
public:
  explicit Multigrid(const SparseMatrix &lower)
    : matrix(lower.selfadjointView<Eigen::Lower>()),
      map(static_cast<int>(lower.rows()), 0, Epetra_MpiComm(MPI_COMM_SELF)), view(View, map, map, 0)
  {
    for (int row = 0; row < matrix.rows(); ++row)
    {
      const int start = matrix.outerIndexPtr()[row];
      view.InsertMyValues(row, matrix.outerIndexPtr()[row + 1] - start, matrix.valuePtr() + start,
                          matrix.innerIndexPtr() + start);
    }
    view.FillComplete();
    dealii::TrilinosWrappers::PreconditionAMG::AdditionalData settings;
    settings.higher_order_elements = true;
    settings.aggregation_threshold = 0.02;
    preconditioner.initialize(view, settings);
  }

  void vmult(dealii::Vector<double> &result, const dealii::Vector<double> &x) const
  {
    Vector::Map(result.data(), matrix.rows()).noalias() =
        matrix.transpose() * Vector::Map(x.data(), matrix.rows());
  }

  Vector solve(const Vector &right_hand_side) const override
  {
    dealii::Vector<double> b(right_hand_side.begin(), right_hand_side.end());
    dealii::Vector<double> x(b.size());
    dealii::ReductionControl control(5000, 0, 1e-11, false, false);
    dealii::SolverCG<dealii::Vector<double>>(control).solve(*this, x, b, preconditioner);
    return Vector::Map(x.data(), matrix.rows());
  }

private:
  SparseMatrix matrix;
  Epetra_Map map;
  Epetra_CrsMatrix view;
  dealii::TrilinosWrappers::PreconditionAMG preconditioner;
};
} // namespace

bool multigrid_is_available()
{
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started != 0 && ended == 0;
}

std::unique_ptr<Inverse> multigrid(const SparseMatrix &lower)
{
  return std::make_unique<Multigrid>(lower);
}
} // namespace dealnn
