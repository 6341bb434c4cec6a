// SPDX-License-Identifier: LGPL-2.1-or-later

#include "helpers.h"

#include <dealnn/equations/poisson/bound/bound.h>
#include <dealnn/equations/poisson/elements.h>
#include <dealnn/field/formula_field.h>
#include <dealnn/reference/comparison.h>
#include <dealnn/reference/grading.h>

namespace dealnn
{
namespace
{
/// The exact solution plus a formula for each region.
class Perturbed : public Field
{
public:
  Perturbed(const PoissonEquation &equation, const std::vector<std::string> &errors,
            const bool claims_smoothness = true)
    : claims_smoothness(claims_smoothness)
  {
    const int d = equation.domain.dimension();
    for (const std::string &error : errors)
      pieces.emplace_back(equation.exact[0] + parse_formula(error, {{}, d}), d);
  }

  Matrix evaluate(const Points &points, const Channels::Kind kind) const override
  {
    return pieces[is_piecewise() ? points.place.region : 0].evaluate(points, kind);
  }
  bool is_smooth() const override { return claims_smoothness; }
  bool is_piecewise() const override { return pieces.size() > 1; }

private:
  std::deque<FormulaField> pieces;
  bool claims_smoothness;
};

Comparison compare_with_exact(const System &system, const Field &field, const Integrator &of_field)
{
  Distance distance(system);
  distance.add_exact(field, of_field);
  return distance.result();
}

double true_error(const PoissonEquation &equation, const Field &field)
{
  return compare_with_exact(
             equation, field,
             integrator_for(
                 field, equation.domain.batches(
                            Partitions(Partition(equation.domain.box(), 24)).overlaid(equation.data_rule))))
      .energy_distance;
}

PoissonProblem random_problem(const int d, const int n_faces, Dice &dice)
{
  PoissonProblem problem =
      manufactured(dice.wave(d, 4) + " + x^2", static_cast<BoundaryType>(dice.whole(0, 4)));
  problem.diffusion = std::format("{} * (1 + {} * {})", std::pow(10, dice.real(-2, 2)),
                                  dice.whole(0, 1) * 0.7, dice.wave(d, 2));
  problem.reaction = dice.whole(0, 1) == 0 ? "0" : std::format("{} * x^2", std::pow(10, dice.real(-1, 2)));
  for (int face = 1; face < n_faces; ++face)
  {
    const auto type = static_cast<BoundaryType>(dice.whole(0, 2));
    problem.boundaries.push_back(
        {std::to_string(face), type, "exact",
         type == BoundaryType::robin ? std::format("{} * (1 + x^2)", std::pow(10, dice.real(-2, 3))) : ""});
  }
  return problem;
}

/// Every third draw gets a tensor: the diffusion times AAᵀ, and in every sixth a further entry that varies.
void make_anisotropic(PoissonProblem &problem, const int d, const int draw)
{
  if (d == 1 || draw % 3 != 1)
    return;
  Dice dice(1000 + draw);
  const Matrix a = Matrix::Identity(d, d) + 0.3 * dice.matrix(d, d), k = a * a.transpose();
  std::vector<std::string> entries(d * d);
  for (int i = 0; i < d * d; ++i)
    entries[i] =
        std::format("({}) * ({}{})", problem.diffusion, k(i), i == 0 && draw % 2 == 0 ? " + 10*y^2" : "");
  problem.diffusion = joined(entries, "; ");
}

void print_spread(std::vector<double> ratios)
{
  std::ranges::sort(ratios);
  std::cout << "upper bound / error: least " << ratios[0] << ", median " << ratios[ratios.size() / 2]
            << ", worst " << ratios.back() << "\n";
}

TEST(MeshBound, BracketsTheErrorOfRandomProblems)
{
  std::vector<double> ratios;
  std::size_t n_guided = 0;
  for (int draw = 0; draw < n_draws(40); ++draw)
  {
    Dice dice(draw);
    const int d = draw % 8 >= 6 ? 3 : (draw % 8 == 0 ? 1 : 2);
    const bool is_curved = draw % 8 == 3, has_pieces = !is_curved && dice.whole(0, 2) == 0,
               is_smooth = d == 3 || dice.whole(0, 3) > 0;
    const int n = dice.whole(2, d == 3 ? 3 : 5);
    const double distortion = dice.real(0, 0.2);
    const Mesh mesh = is_curved
                          ? generated_mesh("hyper_shell", "0, 0 : 0.4 : 1 : 6 : true", 2)
                          : (draw % 8 == 6 ? tetrahedral_box(n, distortion, draw % 16 == 6 ? 0.08 : 0, dice)
                                           : distorted_box(d, n, distortion, dice.whole(0, 1) == 0, dice));
    PoissonProblem problem = random_problem(d, is_curved ? 2 : 2 * d, dice);
    make_anisotropic(problem, d, draw);
    problem.materials.resize(has_pieces ? 1 : 0, {"1"});
    const PoissonEquation equation(mesh, problem, 1e-8);
    const double size = std::pow(10, dice.real(is_smooth ? -8 : -3, 1));
    std::vector<std::string> errors(equation.domain.n_regions());
    for (std::string &error : errors)
      error = std::format("{} * {} * {}", size, dice.wave(d, d == 3 ? 3 : 8), dice.wave(d, 3));
    const Perturbed field(equation, errors, is_smooth);

    const std::optional<Bound> bound = MeshBounder(equation, {30000})(field, Partition(mesh.box, 12));
    const double error = true_error(equation, field);
    ASSERT_TRUE(bound) << "draw " << draw;
    EXPECT_LE(bound->lower, error * (1 + 1e-5)) << "draw " << draw;
    EXPECT_GE(bound->upper, error * (1 - 1e-5)) << "draw " << draw;
    EXPECT_LE(bound->upper, 1.5 * error) << "draw " << draw;
    ratios.push_back(bound->upper / error);

    // Runs often start from the reference's mesh, which is made without a look at the field.
    const std::optional<Reference> guide = solve_reference(PoissonElements(equation), 1e-2, {10000});
    if (const auto guided = MeshBounder(equation, {10000}, &*guide)(field, Partition(mesh.box, 12)))
    {
      EXPECT_LE(guided->lower, error * (1 + 1e-5)) << "guided draw " << draw;
      EXPECT_GE(guided->upper, error * (1 - 1e-5)) << "guided draw " << draw;
      ++n_guided;
    }
  }
  EXPECT_GE(10 * n_guided, 9 * ratios.size());
  print_spread(ratios);
}

TEST(MeshBound, BracketsTheErrorOfWindowsOnTheMesh)
{
  std::vector<double> ratios;
  for (int draw = 0; draw < n_draws(24); ++draw)
  {
    Dice dice(1000 + draw);
    const int d = draw % 4 == 0 ? 2 : 3, n = dice.whole(2, 4);
    const double distortion = dice.real(0, 0.2);
    const Mesh mesh = draw % 4 < 2 ? distorted_box(d, n, distortion, draw % 8 == 0, dice)
                                   : tetrahedral_box(n, distortion, draw % 4 == 2 ? 0.08 : 0, dice);
    PoissonProblem problem = random_problem(d, 2 * d, dice);
    make_anisotropic(problem, d, draw);
    const PoissonEquation equation(mesh, problem, 1e-6);
    const ElementMesh given(equation.domain, mesh.topology),
        elements = *given.refined(dice.matrix(given.size(), 1).cwiseAbs2(), 0.3, 100000);
    const auto field = PoissonElements(equation).solve(elements, dice.whole(2, 3), 0, 1e-3, nullptr).last();
    const Reference guide = PoissonElements(equation).above(field, 1e-3);
    const std::optional<Bound> bound = MeshBounder(equation, {30000}, &guide)(*field, Partition(mesh.box, 1));
    const double error =
        compare_with_exact(equation, *field, field->integrator(Partition(mesh.box, 1), 14)).energy_distance;
    ASSERT_TRUE(bound) << "draw " << draw;
    EXPECT_LE(bound->lower, error * (1 + 1e-4)) << "draw " << draw;
    EXPECT_GE(bound->upper, error) << "draw " << draw;
    EXPECT_LE(bound->upper, 1.5 * error) << "draw " << draw;
    ratios.push_back(bound->upper / error);
  }
  print_spread(ratios);
}

TEST(MeshBound, WouldFailWithoutTheLifting)
{
  const PoissonEquation equation(unit_box(2), manufactured("sin(3*x)*exp(y)"), 1e-6);
  const Perturbed field(equation, {"0.01 * (sin(2*x)*cosh(2*y) + x^2)"});
  const Bound bound = MeshBounder(equation, {30000})(field, Partition(equation.domain.box(), 12)).value();
  const double error = true_error(equation, field);
  EXPECT_LT(std::sqrt(bound.upper * bound.upper - bound.mismatch * bound.mismatch), error / 2);
  EXPECT_GE(bound.upper, error);
}

TEST(MeshBound, SeesANarrowSourceThatTheFieldIgnores)
{
  const std::string bump = "exp(-((x - 0.31)^2 + (y - 0.57)^2)/0.002^2)";
  const PoissonEquation equation(unit_box(2), manufactured("x*y + " + bump), 1e-3);
  const Bound bound =
      MeshBounder(equation, {100000})(Perturbed(equation, {"-" + bump}), Partition(equation.domain.box(), 4))
          .value();
  EXPECT_THAT(std::sqrt(M_PI), testing::AllOf(testing::Ge(bound.lower * (1 - 1e-6)), testing::Le(bound.upper),
                                              testing::Ge(bound.upper / 1.5)));
}

TEST(SampledBound, CoversTheErrorAtItsConfidence)
{
  // An eigenfunction leaves the bound no slack, so that only the margin for sampling covers it.
  const PoissonEquation cube({Shape::unit_cube, 4}, manufactured("x1*x2"), 1e-2);
  const Perturbed sharp(cube, {"sin(pi*x1)*sin(pi*x2)*sin(pi*x3)*sin(pi*x4)"});
  int n_misses = 0;
  for (int seed = 0; seed < 200; ++seed)
  {
    const Bound bound = sampled_bound(cube, sharp, 2048, RandomStream(seed)).value();
    n_misses += bound.upper < M_PI / 2 ? 1 : 0;
    EXPECT_LT(bound.upper, 1.2 * M_PI / 2);
  }
  EXPECT_LE(n_misses, 2);
}

TEST(SampledBound, BracketsTheErrorForEachBoundaryType)
{
  for (int draw = 0; draw < 40; ++draw)
  {
    Dice dice(draw);
    const int d = dice.whole(4, 12);
    const bool is_ball = draw % 2 == 0;
    PoissonProblem problem = random_problem(d, is_ball ? 0 : 4, dice);
    problem.reaction += problem.boundaries[0].type == BoundaryType::neumann ? " + 0.1" : "";
    const PoissonEquation equation({is_ball ? Shape::unit_ball : Shape::unit_cube, d}, problem, 1e-2);
    const Perturbed field(equation, {"0.1 * " + dice.wave(d, 1)});
    const Bound bound = sampled_bound(equation, field, 4096, RandomStream(draw)).value();
    const double error =
        compare_with_exact(equation, field, integrator_for(field, equation.domain.survey(32)))
            .energy_distance;
    EXPECT_LE(bound.lower, error) << "draw " << draw;
    EXPECT_GE(bound.upper, error) << "draw " << draw;
  }
}
} // namespace
} // namespace dealnn
