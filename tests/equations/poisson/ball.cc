// SPDX-License-Identifier: LGPL-2.1-or-later

#include "helpers.h"

#include <dealnn/assessment/judge.h>
#include <dealnn/driver/study.h>
#include <dealnn/field/formula_field.h>

namespace dealnn
{
namespace
{
PoissonProblem penalised(const std::string &source, const double lambda)
{
  PoissonProblem problem;
  problem.source = source;
  problem.boundaries = {{"all", BoundaryType::penalty, "0", std::format("{}", lambda)}};
  return problem;
}

TEST(Ball, ClosedFormsHaveTheirEnergies)
{
  for (const OracleRow &row : oracle("ball"))
  {
    const int d = row.whole("d"), j = row.whole("j"), l = row.whole("l"), g = 2 * j + 2 * l + d;
    const std::string harmonic = std::array{"1", "x1", "x1*x2"}.at(l);
    PoissonProblem problem = penalised(std::format("r^{} * {}", 2 * j, harmonic), row["beta"] / 2);
    problem.exact_solution =
        std::format("((1 - r^{0})/{0} + 1/{1}) * {2}/{3}", 2 * j + 2, row["beta"] + l, harmonic, g);
    const PoissonEquation equation({Shape::unit_ball, d}, problem, 1e-2);
    const FormulaField solution(equation.exact[0], d);
    Integrands energy;
    for (const auto &[place, measure] : equation.domain.places())
      energy[place] = {equation.energy_density(equation.state(place))};
    const Integrals found = integrate_field(
        energy,
        d <= 3 ? equation.domain.survey(14)
               : equation.domain.samples(Quadrature::monte_carlo, 4096, 4096, RandomStream(d)),
        &solution);
    EXPECT_NEAR(found.values[0], row["energy_robin"],
                1e-5 * std::abs(row["energy_robin"]) + (d <= 3 ? 0 : 5 * found.standard_errors[0]));
    Matrix point = Matrix::Zero(1, d);
    point.leftCols(2) << 0.3, 0.4;
    EXPECT_CLOSE(solution.evaluate(Points(point), Channels::value)(0, 0), row["u_robin_at_0.3_0.4"], 1e-13);
  }
}

TEST(Ball, SampledDeepRitzAgreesWithFiniteElements)
{
  for (const int d : {2, 3})
  {
    Options options;
    options.tolerance = 5e-2;
    options.training.form = Form::ritz;
    options.training.quadrature = Quadrature::monte_carlo;
    options.probes = {std::vector(d, 0.)};
    const Summary summary =
        solve(PoissonEquation({Shape::unit_ball, d}, penalised("1", 2), options.tolerance), options).summary;
    EXPECT_EQ(summary.status, Status::met);
    EXPECT_LT(summary.reference_errors.at("energy"), 5e-2);
    EXPECT_CLOSE(summary.probes[0].reference[0], 0.75 / d, 1e-3);
    EXPECT_CLOSE(summary.probes[0].value[0], 0.75 / d, 5e-2);
  }
}

TEST(Ball, TheSampledBoundDecidesWithoutAnExactSolution)
{
  Options options;
  options.probes = {std::vector(6, 0.2)};
  const Summary summary =
      solve(PoissonEquation({Shape::unit_ball, 6}, penalised("1", 2), options.tolerance), options).summary;
  EXPECT_EQ(summary.status, Status::met);
  EXPECT_EQ(summary.figures[0].evidence, Evidence::bound);
  EXPECT_GE(summary.bound.at("confidence"), 0.99);
  EXPECT_CLOSE(summary.probes[0].value[0], (1 - 0.24) / 12 + 1. / 24, 1e-2);
}

TEST(Ball, MiniBatchesAndResamplingTrain)
{
  for (const bool resample : {false, true})
  {
    Options options;
    options.tolerance = 0.1;
    options.training = {Form::ritz, OptimizerType::adam, {}, Quadrature::monte_carlo, 16384, {}, 256,
                        resample};
    EXPECT_EQ(solve(PoissonEquation({Shape::unit_cube, 5}, manufactured("x1*x2 + x5", BoundaryType::penalty),
                                    options.tolerance),
                    options)
                  .summary.status,
              Status::met);
  }
}

TEST(Study, TheGapFallsAsTheRootOfTheSamples)
{
  for (const NetworkType type : {NetworkType::shallow, NetworkType::residual})
  {
    Options options;
    options.network.type = type;
    options.network.width = 4;
    StudyOptions settings;
    settings.sample_sizes = "16, 64, 256, 1024";
    settings.penalties = "4, 16";
    const Study study = study_generalization({Shape::unit_ball, 2}, penalised("1", 1), options, settings);
    EXPECT_NEAR(study.gap_slope, -0.5, 0.1);
    EXPECT_THAT(study.gaps, testing::Pointwise(testing::Lt(), study.bounds));
    EXPECT_LT(study.trained_errors.back(), study.trained_errors[0] / 3);
    EXPECT_NEAR(study.penalty_slope, -1, 0.1);
    EXPECT_CLOSE(study.distances[0], std::sqrt(M_PI) / 16, 2e-2);
    if (type == NetworkType::shallow)
    {
      EXPECT_EQ(
          study_generalization({Shape::unit_ball, 2}, penalised("1", 1), options, settings).trained_errors,
          study.trained_errors);
    }
  }
}

TEST(Ball, RefusesBadInput)
{
  EXPECT_REFUSED(Geometry(Shape::unit_ball, 101), "limit of 100");
  EXPECT_REFUSED(PoissonEquation({Shape::unit_ball, 5}, penalised("x7", 1), 1e-2), "x7");
  Options options;
  options.network.type = NetworkType::windowed;
  EXPECT_REFUSED(solve(PoissonEquation({Shape::unit_ball, 5}, penalised("1", 1), 1e-2), options),
                 "needs a mesh");
  StudyOptions settings;
  settings.sample_sizes = "64, 256";
  EXPECT_REFUSED(study_generalization({Shape::unit_ball, 5}, penalised("1", 1), {}, settings), "three sizes");
}
} // namespace
} // namespace dealnn
