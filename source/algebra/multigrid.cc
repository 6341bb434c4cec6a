// SPDX-License-Identifier: LGPL-2.1-or-later

#include "epetra.h"

#include <dealnn/algebra/parallel.h>

#include <deal.II/lac/solver_cg.h>
#include <deal.II/lac/trilinos_precondition.h>

#include <Epetra_BasicRowMatrix.h>
#include <Epetra_Import.h>

namespace dealnn
{
namespace
{
/// An Epetra matrix whose products, most of multigrid's work, run on all threads.
class ThreadedMatrix : public Epetra_BasicRowMatrix
{
public:
  explicit ThreadedMatrix(std::unique_ptr<Epetra_CrsMatrix> the_rows)
    : Epetra_BasicRowMatrix(the_rows->Comm()), rows(std::move(the_rows)), reached(rows->ColMap())
  {
    SetMaps(rows->RowMap(), rows->ColMap(), rows->DomainMap(), rows->RangeMap());
  }

  int ExtractMyRowCopy(const int row, const int room, int &count, double *values, int *columns) const override
  {
    return rows->ExtractMyRowCopy(row, room, count, values, columns);
  }

  int NumMyRowEntries(const int row, int &count) const override { return rows->NumMyRowEntries(row, count); }

  // Epetra's code for what a matrix does not offer. Only scaling would ask.
  int ExtractMyEntryView(int /*entry*/, double *& /*value*/, int & /*row*/, int & /*column*/) override
  {
    return -1;
  }
  int ExtractMyEntryView(int /*entry*/, const double *& /*value*/, int & /*row*/,
                         int & /*column*/) const override
  {
    return -1;
  }

  int ExtractDiagonalCopy(Epetra_Vector &diagonal) const override
  {
    return rows->ExtractDiagonalCopy(diagonal);
  }

  /// The matrix is symmetric.
  int Multiply(bool /*transposed*/, const Epetra_MultiVector &x, Epetra_MultiVector &result) const override
  {
    for (int k = 0; k < x.NumVectors(); ++k)
    {
      if (rows->Importer() != nullptr)
        reached.Import(*x(k), *rows->Importer(), Insert);
      else
        reached = *x(k);
      multiply_rows(reached.Values(), result[k]);
    }
    return 0;
  }

  void vmult(DistributedVector &result, const DistributedVector &x) const
  {
    Multiply(false, x.trilinos_vector(), result.trilinos_vector());
  }

private:
  void multiply_rows(const double *x, double *result) const
  {
    for_each_index(rows->NumMyRows(),
                   [&](const Index row)
                   {
                     int count = 0, *columns = nullptr;
                     double *values = nullptr;
                     rows->ExtractMyRowView(static_cast<int>(row), count, values, columns);
                     result[row] = std::transform_reduce(values, values + count, columns, 0., std::plus(),
                                                         [x](const double value, const int column)
                                                         { return value * x[column]; });
                   });
  }

  std::unique_ptr<Epetra_CrsMatrix> rows;
  /// The entries of a vector that this rank's rows reach.
  mutable Epetra_Vector reached;
};

class Multigrid : public Inverse
{
public:
  Multigrid(SparseMatrix &&symmetric, const double accuracy)
    : accuracy(accuracy), own(own_unknowns(symmetric.rows())),
      matrix(distributed(symmetric.transpose(), own, own))
  {
    SparseMatrix().swap(symmetric);
    dealii::TrilinosWrappers::PreconditionAMG::AdditionalData settings;
    settings.aggregation_threshold = 0.02;
    settings.higher_order_elements = true;
    Teuchos::ParameterList list;
    settings.set_parameters(list, constants, matrix);
    constexpr int most_coarse_rows = 500; // They are nearly full, and deal.II's 2,000 take long to factor.
    list.set("coarse: max size", most_coarse_rows);
    preconditioner.initialize(matrix, list);
  }

  Vector solve(const Vector &right_hand_side) const override
  try
  {
    constexpr int max_iterations = 5000;
    DistributedVector x(own, communicator());
    dealii::ReductionControl control(max_iterations, 0, accuracy, false, false);
    dealii::SolverCG<DistributedVector>(control).solve(matrix, x, distributed(right_hand_side, own),
                                                       preconditioner);
    return gathered(x);
  }
  catch (const dealii::SolverControl::NoConvergence &)
  {
    throw std::domain_error("multigrid did not converge");
  }

private:
  double accuracy;
  dealii::IndexSet own;
  ThreadedMatrix matrix;
  std::unique_ptr<Epetra_MultiVector> constants;
  dealii::TrilinosWrappers::PreconditionAMG preconditioner;
};
} // namespace

std::unique_ptr<Inverse> multigrid(SparseMatrix &&symmetric, const double accuracy)
{
  start_offered_mpi();
  return std::make_unique<Multigrid>(std::move(symmetric), accuracy);
}
} // namespace dealnn
