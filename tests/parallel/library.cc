// SPDX-License-Identifier: LGPL-2.1-or-later

// These tests run under mpirun, on two ranks.

#include "helpers.h"

#include <dealnn/algebra/parallel.h>
#include <dealnn/algebra/shared_work.h>
#include <dealnn/dealnn.h>
#include <dealnn/equations/flow/equation.h>
#include <dealnn/reference/element_galerkin.h>
#include <dealnn/reference/grading.h>

#include <deal.II/distributed/tria.h>
#include <deal.II/fe/mapping_q.h>
#include <deal.II/grid/grid_generator.h>

namespace dealnn
{
namespace
{
template<int dim>
void expect_like_serial(const double tolerance)
{
  PoissonProblem problem;
  problem.source = "1 + x";
  problem.boundaries = {{"0", BoundaryType::dirichlet, "y"}, {"1", BoundaryType::robin, "0", "2"}};
  Options options;
  options.tolerance = tolerance;
  const auto summary_on = [&](dealii::Triangulation<dim> &triangulation)
  {
    dealii::GridGenerator::subdivided_hyper_cube(triangulation, 2, 0, 1, true);
    triangulation.refine_global(1);
    for (const auto &cell : triangulation.active_cell_iterators())
      if (cell->is_locally_owned() && cell->center().norm() < 0.3)
        cell->set_refine_flag();
    triangulation.execute_coarsening_and_refinement();
    return solve(triangulation, dealii::MappingQ<dim>(1), problem, options).summary;
  };
  dealii::Triangulation<dim> whole;
  dealii::parallel::distributed::Triangulation<dim> divided(MPI_COMM_WORLD);
  const Summary serial = summary_on(whole), parallel = summary_on(divided);
  EXPECT_EQ(parallel.status, Status::met);
  EXPECT_EQ(parallel.domain.at("cells"), serial.domain.at("cells"));
  EXPECT_CLOSE(*parallel.energy, *serial.energy, 1e-8);
  EXPECT_CLOSE(parallel.reference.at("energy"), serial.reference.at("energy"), tolerance * tolerance);
  EXPECT_CLOSE(parallel.bound.at("upper"), serial.bound.at("upper"), 0.2);
}

TEST(Ranks, TakeADistributedTriangulation)
{
  expect_like_serial<2>(1e-3);
  expect_like_serial<3>(1e-1);
}

TEST(Ranks, DivideALoopAndShareItsFailure)
{
  const SharedWork shared(MPI_COMM_WORLD);
  ASSERT_EQ(n_ranks(), 2);
  std::atomic<int> n_own = 0;
  EXPECT_EQ(sum_in_order(10, 1,
                         [&](const Index i)
                         {
                           ++n_own;
                           return Vector::Constant(1, static_cast<double>(i));
                         })[0],
            45);
  EXPECT_EQ(n_own, 5);
  EXPECT_THAT([] { for_own_indices(10, [](const Index i) { require(i != 7, "seven"); }); },
              testing::ThrowsMessage<std::runtime_error>("seven"));
  EXPECT_THROW(for_own_indices(10,
                               [](const Index i)
                               {
                                 if (i == 2)
                                   throw std::domain_error("two");
                               }),
               std::domain_error);
}

TEST(TaylorHood, GmresAgreesWithTheDirectSolve)
{
  const SharedWork shared(MPI_COMM_WORLD);
  for (const FlowBoundaryType end : {FlowBoundaryType::outflow, FlowBoundaryType::velocity})
  {
    FlowProblem problem;
    problem.viscosity = 0.05;
    problem.exact_solution = "sin(y); cos(z); sin(x); x*y";
    problem.source = "exact";
    problem.boundaries = {{"1", end, "exact"}, {"all", FlowBoundaryType::velocity, "exact"}};
    const FlowEquation equation(unit_box(3), problem, 1e-2);
    const ElementMesh mesh = *first_elements(equation.domain).refined(Vector::Unit(8, 0), 0.5, 100);
    const auto solved = [&](const Index max_direct)
    {
      ElementGalerkin system(equation, mesh, 2);
      system.max_direct = max_direct;
      system.set_easing(1);
      Vector unknowns = Vector::Zero(system.size());
      EXPECT_TRUE(newton(system, unknowns, 1e-8));
      return unknowns;
    };
    const Vector direct = solved(100000);
    EXPECT_LE((solved(0) - direct).norm(), 1e-6 * direct.norm());
  }
}
} // namespace
} // namespace dealnn
