// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/driver/approximation.h>
#include <dealnn/driver/constructed_run.h>
#include <dealnn/formula/derivative.h>

#include <nlohmann/json.hpp>

namespace dealnn
{
Solution solve_by_construction(const PoissonEquation &equation, const Options &options, PoissonJudge &judge)
{
  const Domain &domain = equation.domain;
  options.network.check(NetworkType::constructed);
  if (domain.mesh() == nullptr || !options.network.file.empty())
    throw InputError("Network/Type",
                     "a constructed network needs a domain of at most 3 dimensions, and takes no File");
  ConstructionOptions wanted = options.construction;
  wanted.check(domain.dimension());
  const std::optional<DifferentiableFormula> exact =
      equation.exact ? std::make_optional<DifferentiableFormula>(equation.exact->expression) : std::nullopt;
  if (!exact && wanted.polynomials.value_or(LocalPolynomials::projection) != LocalPolynomials::projection)
    throw InputError("Construction/Polynomials",
                     "the FEM reference has too few derivatives for any but 'projection'");
  if (!exact && judge.reference() == nullptr)
    throw InputError("Network/Type", "a constructed network needs an exact solution or the FEM reference");
  if (!exact)
    wanted.polynomials = LocalPolynomials::projection;
  const Field &function = exact ? static_cast<const Field &>(*exact) : *judge.reference()->solution;

  const auto partition_of = [&](const WindowedPolynomial &windowed)
  { return windowed.grid.partition(domain.dimension(), windowed.degree + (domain.dimension() < 3 ? 9 : 4)); };
  double seconds = 0;
  const auto construct = [&](const double delta)
  {
    const Stopwatch stopwatch(seconds);
    auto made = std::make_shared<Construction>(wanted, domain.box(), delta, function);
    if (!made->windowed.coefficients.allFinite())
      throw InputError("Equation/Exact solution", "it or a derivative is not finite in the box around the "
                                                  "domain; set Construction/Polynomials = projection");
    return made;
  };
  const auto suffices = [&](const double delta)
  {
    const auto made = construct(delta);
    const double error = judge.estimate({made->windowed, partition_of(made->windowed)}).value_or(0);
    return error <= 0.95 * options.tolerance || options.must_stop(Options::reference_share);
  };
  const auto construction =
      construct(wanted.cell_size
                    ? *wanted.cell_size
                    : coarsest_cell_size(domain.box()) / coarsest_division(wanted, domain.box(), suffices));

  // The network costs a thousand times what its windowed polynomial does at each point. So that is what is
  // integrated, and their sampled distance is added to the errors.
  const WindowedPolynomial &windowed = construction->windowed;
  const Candidate candidate{windowed, partition_of(windowed)};
  const Comparison sizes =
      measure_sizes(equation, integrator_for(windowed, domain.batches(candidate.partitions)));
  const std::optional<Construction::Measures> measures =
      exact ? std::optional(
                  construction->measure(*exact, exact->is_smooth() && !may_jump(equation.exact->expression)))
            : std::nullopt;
  const int order = std::max(1, wanted.derivatives);
  const double length = domain.box().longest_side();
  Vector scales(order + 1);
  for (int k = 0; k <= order; ++k)
    scales[k] = sizes.l2_spread * (1 + (k > 0 ? std::pow(length, -k) : 0));
  {
    const Stopwatch stopwatch(seconds);
    Vector allowed = 1e-2 * options.tolerance * scales;
    for (int k = 2; k <= order; ++k)
      allowed[k] = allowed[k - 1] * windowed.grid.steepness;
    construction->build(allowed);
  }

  Solution solution;
  solution.summary = judge.assess(candidate);
  const Vector &gaps = construction->emulation_errors;
  const double gap =
      2 * std::max(gaps[0], length * std::sqrt(gaps[1] * gaps[1] - gaps[0] * gaps[0])) / sizes.l2_spread;
  for (Figure &figure : solution.summary.figures)
    figure.value += gap;
  if (!solution.summary.bound.empty())
  {
    solution.summary.bound["upper"] += gap;
    solution.summary.bound["lower"] = std::max(0., solution.summary.bound["lower"] - gap);
  }
  solution.summary.decide();
  const bool has_orders = measures && measures->errors.allFinite();
  describe(*construction, has_orders ? &*exact : nullptr, has_orders ? &*measures : nullptr,
           solution.summary);
  solution.summary.seconds["training"] = seconds;
  if (solution.summary.status == Status::not_met)
    solution.summary.notes.emplace_back(
        "Use a smaller Construction/Cell size or a higher Smoothness, or train a windowed network.");
  solution.network = construction->network;
  solution.picture = std::shared_ptr<const Field>(construction, &windowed);
  solution.save = [network = construction->network] { return network->weights(); };
  return solution;
}
} // namespace dealnn
