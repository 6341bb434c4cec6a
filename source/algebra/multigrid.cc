// SPDX-License-Identifier: LGPL-2.1-or-later

#include "epetra.h"

#include <deal.II/lac/solver_cg.h>
#include <deal.II/lac/trilinos_precondition.h>

namespace dealnn
{
namespace
{
class Multigrid : public Inverse
{
public:
  Multigrid(const SparseMatrix &lower, const double accuracy)
    : accuracy(accuracy),
      own(own_unknowns(lower.rows())), product{distributed(lower.selfadjointView<Eigen::Lower>(), own, own)}
  {
    dealii::TrilinosWrappers::PreconditionAMG::AdditionalData settings;
    settings.aggregation_threshold = 0.02;
    settings.higher_order_elements = true;
    preconditioner.initialize(*product.matrix, settings);
  }

  Vector solve(const Vector &right_hand_side) const override
  try
  {
    DistributedVector x(own, communicator());
    dealii::ReductionControl control(5000, 0, accuracy, false, false);
    dealii::SolverCG<DistributedVector>(control).solve(product, x, distributed(right_hand_side, own),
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
  Product product;
  dealii::TrilinosWrappers::PreconditionAMG preconditioner;
};
} // namespace

bool mpi_has_started()
{
  int started = 0, ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started != 0 && ended == 0;
}

std::unique_ptr<Inverse> multigrid(const SparseMatrix &lower, const double accuracy)
{
  return std::make_unique<Multigrid>(lower, accuracy);
}
} // namespace dealnn
