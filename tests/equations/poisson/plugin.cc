// SPDX-License-Identifier: LGPL-2.1-or-later

#include "helpers.h"

#include <dealnn/dealnn.h>

#include <deal.II/base/function_lib.h>
#include <deal.II/base/function_parser.h>
#include <deal.II/fe/mapping_q.h>
#include <deal.II/grid/grid_generator.h>

namespace dealnn
{
namespace
{
class Bumped : public dealii::Function<2>
{
public:
  double value(const dealii::Point<2> &p, unsigned int /*component*/) const override
  {
    return p[0] * p[1] + bump(p);
  }

  dealii::Tensor<1, 2> gradient(const dealii::Point<2> &p, unsigned int /*component*/) const override
  {
    return dealii::Point<2>(p[1], p[0]) - 2 * bump(p) / (width * width) * (p - centre);
  }

private:
  double bump(const dealii::Point<2> &p) const
  {
    return 0.01 * std::exp(-p.distance_square(centre) / (width * width));
  }

  dealii::Point<2> centre{0.371, 0.613};
  double width = 0.003;
};

TEST(Plugin, SolvesOnATriangulationWithHangingNodes)
{
  dealii::Triangulation<2> triangulation;
  dealii::GridGenerator::subdivided_hyper_cube(triangulation, 2);
  triangulation.begin_active()->set_refine_flag();
  triangulation.execute_coarsening_and_refinement();
  const dealii::MappingQ<2> mapping(1);
  Options options;
  options.tolerance = 1e-7;
  const PoissonProblem problem = manufactured("exp(x)*sin(2*y)");
  testing::internal::CaptureStdout();
  const Result<2> result = solve(triangulation, mapping, problem, options);
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "");
  EXPECT_EQ(triangulation.n_active_cells(), 7);
  EXPECT_EQ(result.summary.status, Status::met);
  const dealii::Point<2> p(0.3, 0.6);
  EXPECT_NEAR(result.network.value(p), std::exp(0.3) * std::sin(1.2), 1e-7);
  EXPECT_NEAR(result.network.gradient(p)[1], 2 * std::exp(0.3) * std::cos(1.2), 1e-6);
  EXPECT_NEAR(result.network.hessian(p)[1][0], 2 * std::exp(0.3) * std::cos(1.2), 1e-5);
  EXPECT_NEAR(result.network.laplacian(p), -3 * std::exp(0.3) * std::sin(1.2), 1e-5);
  EXPECT_EQ(assess(result.network, triangulation, mapping, problem, options).status, Status::met);
}

TEST(Plugin, DifferentiatesWindowsOnCurvedCellsAndOutlivesItsInput)
{
  Options options;
  options.tolerance = 1e-6;
  options.network.window_kind = WindowKind::mesh;
  const PoissonProblem problem = manufactured("exp(x)*sin(2*y)");
  const dealii::MappingQ<2> mapping(3);
  auto triangulation = std::make_unique<dealii::Triangulation<2>>();
  dealii::GridGenerator::hyper_shell(*triangulation, {}, 0.5, 1);
  const Result<2> result = solve(*triangulation, mapping, problem, options);
  EXPECT_CLOSE(assess(result.network, *triangulation, mapping, problem, options).bound.at("upper"),
               result.summary.bound.at("upper"), 0.01);
  triangulation.reset();
  const dealii::Point<2> p(0.3, 0.6);
  EXPECT_NEAR(result.network.value(p), std::exp(0.3) * std::sin(1.2), 1e-6);
  EXPECT_NEAR(result.network.gradient(p)[1], 2 * std::exp(0.3) * std::cos(1.2), 1e-5);
  EXPECT_NEAR(result.network.hessian(p)[1][0], 2 * std::exp(0.3) * std::cos(1.2), 1e-3);
  EXPECT_NEAR(result.network.laplacian(p), -3 * std::exp(0.3) * std::sin(1.2), 1e-3);
}

TEST(Plugin, FindsANarrowFlawInAUsersFunction)
{
  dealii::Triangulation<2> triangulation;
  dealii::GridGenerator::subdivided_hyper_cube_with_simplices(triangulation, 2);
  PoissonProblem problem;
  problem.boundaries = {{"0", BoundaryType::dirichlet, "x*y"}};
  const Summary summary = assess(Bumped(), triangulation, dealii::MappingQ<2>(1), problem);
  const double error = 0.01 * std::sqrt(M_PI / (2. / 3));
  EXPECT_EQ(summary.status, Status::not_met);
  EXPECT_THAT(error,
              testing::AllOf(testing::Ge(summary.bound.at("lower")), testing::Le(summary.bound.at("upper")),
                             testing::Ge(summary.bound.at("upper") / 1.5)));
}

TEST(Plugin, RefusesAFunctionWithoutAGradient)
{
  dealii::Triangulation<2> triangulation;
  dealii::GridGenerator::hyper_cube(triangulation);
  const dealii::ScalarFunctionFromFunctionObject<2> function([](const dealii::Point<2> &p) { return p[0]; });
  EXPECT_REFUSED(assess(function, triangulation, dealii::MappingQ<2>(1), manufactured("x")), "gradient");
}
} // namespace
} // namespace dealnn
