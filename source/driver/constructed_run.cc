// SPDX-License-Identifier: LGPL-2.1-or-later

#include "runs.h"

#include <dealnn/driver/approximation.h>
#include <dealnn/formula/derivative.h>

#include <nlohmann/json.hpp>

namespace dealnn
{
namespace
{
/// Scalar functions as the components of one field.
class Components : public Field
{
public:
  explicit Components(const bool has_time) : has_time(has_time) {}

  Matrix evaluate(const Points &points, const Channels::Kind kind) const override
  {
    const Channels channels{points.dimension(), kind, has_time};
    Matrix jet(points.size(), parts.size() * channels.size());
    for (Index i = 0; i < parts.size(); ++i)
      jet.middleCols(i * channels.size(), channels.size()) = parts[i]->jet(points.x, channels);
    return jet;
  }

  std::vector<std::shared_ptr<const Differentiable>> parts;

private:
  bool has_time;
};

class Constructor
{
public:
  Constructor(Judge &judge, const Options &options)
    : judge(judge), options(options), system(judge.system), d(system.dimension()),
      box(system.is_unsteady() ? system.domain.box().times_interval(0, system.end_time)
                               : system.domain.box()),
      wanted(options.construction),
      for_residuals(system.discretisation.constructs_residuals || system.is_unsteady())
  {
    options.network.check(NetworkType::constructed);
    if (system.domain.mesh() == nullptr || !options.network.file.empty())
      throw InputError("Network/Type",
                       "a constructed network needs a domain of at most 3 dimensions, and takes no File");
    if (for_residuals && (system.exact.empty() || !wanted.cell_size))
      throw InputError("Network/Type", "for this equation, a constructed network needs an 'Exact solution' "
                                       "and a 'Construction/Cell size'");
    if (for_residuals)
    {
      require_within("Construction/Smoothness", wanted.smoothness, {3});
      wanted.derivatives = std::max(2, wanted.derivatives);
    }
    wanted.check(box.dimension());
    if (!system.exact.empty())
      return;
    if (wanted.polynomials.value_or(LocalPolynomials::projection) != LocalPolynomials::projection)
      throw InputError("Construction/Polynomials",
                       "the FEM reference has too few derivatives for any but 'projection'");
    if (judge.reference() == nullptr)
      throw InputError("Network/Type", "a constructed network needs an exact solution or the FEM reference");
    wanted.polynomials = LocalPolynomials::projection;
  }

  Solution run()
  {
    constexpr double margin = 0.95; // For the networks' distance from their polynomials.
    const auto suffices = [&](const double delta)
    {
      return judge.estimate(construct(delta)).value_or(0) <= margin * options.tolerance ||
             options.must_stop(Options::reference_share);
    };
    const Candidate candidate =
        construct(wanted.cell_size ? *wanted.cell_size
                                   : coarsest_cell_size(box) / coarsest_division(wanted, box, suffices));

    // A network costs a thousand times what its windowed polynomial does at each point. So that is what is
    // integrated, and their sampled distance is added to the errors.
    const double gap = 2 * build(candidate);
    Solution solution;
    Summary &summary = solution.summary = judge.assess(candidate);
    for (Figure &figure : summary.figures)
      figure.value += gap;
    if (!summary.bound.empty())
    {
      summary.bound["upper"] += gap;
      summary.bound["lower"] = std::max(0., summary.bound["lower"] - gap);
    }
    summary.decide();

    const auto &[first, function, measures] = parts[0];
    const bool has_orders = parts.size() == 1 && measures && measures->errors.allFinite();
    describe(*first, has_orders ? function.get() : nullptr, has_orders ? &*measures : nullptr, summary);
    system.add_theory(parts, summary);
    summary.seconds["training"] = seconds;
    if (summary.status == Status::not_met)
      summary.notes.emplace_back(
          "Use a smaller Construction/Cell size or a higher Smoothness, or train a windowed network.");

    const auto networks = std::make_shared<Components>(system.is_unsteady());
    summary.network->parameters = 0;
    for (const ConstructedPart &part : parts)
    {
      networks->parts.push_back(part.construction->network);
      summary.network->parameters += part.construction->network->n_parameters;
    }
    solution.network = networks;
    solution.picture = windowed;
    solution.save = [all = parts]
    {
      nlohmann::json file{{"format", 1}, {"type", "constructed"}};
      for (const ConstructedPart &part : all)
        file["components"].push_back(part.construction->network->weights());
      return all.size() == 1 ? std::move(file["components"][0]) : std::move(file);
    };
    return solution;
  }

private:
  /// A multiplier has one order less, and the same steps.
  ConstructionOptions options_for(const Unknown &unknown) const
  {
    ConstructionOptions own = wanted;
    if (!unknown.is_multiplier())
      return own;
    --own.smoothness;
    own.derivatives = own.step == Step::tanh ? 1 : std::min(own.derivatives, own.smoothness - 1);
    own.alpha =
        own.step == Step::tanh ? std::optional(parts[0].construction->windowed.grid.steepness) : std::nullopt;
    return own;
  }

  /// Makes the windowed polynomials.
  Candidate construct(const double delta)
  {
    const Stopwatch stopwatch(seconds);
    parts.clear();
    windowed = std::make_shared<Components>(system.is_unsteady());
    for (const Unknown &unknown : system.unknowns)
      for (const int c : unknown.components())
      {
        const auto exact =
            system.exact.empty() ? nullptr : std::make_shared<DifferentiableFormula>(system.exact[c]);
        const auto made =
            exact ? std::make_shared<Construction>(options_for(unknown), box, delta, *exact)
                  : std::make_shared<Construction>(options_for(unknown), box, delta,
                                                   judge.reference()->history.last()->component(c));
        if (!made->windowed.coefficients.allFinite())
          throw not_finite();
        parts.push_back({made, exact, {}});
        windowed->parts.emplace_back(made, &made->windowed);
      }
    // Gauss points in each panel, for the plane and for space. Residuals take fine grids, on which few will
    // do.
    const WindowedPolynomial &first = parts[0].construction->windowed;
    const int order = for_residuals ? (d < 3 ? 6 : 2) : first.degree + (d < 3 ? 9 : 4);
    return {.field = *windowed,
            .partitions = first.grid.partition(d, order),
            .times = system.is_unsteady() ? first.grid.line_rule(d, 2) : system.rule_on({}, 1)};
  }

  /// Builds the networks, and returns their largest relative distance from the polynomials.
  double build(const Candidate &candidate)
  {
    constexpr double share_of_tolerance = 1e-2, share_of_error = 0.005, rounding = 1e-12;
    const double length = box.longest_side(),
                 spread =
                     for_residuals
                         ? 0
                         : measure_sizes(system, integrator_for(*windowed,
                                                                system.domain.batches(candidate.partitions),
                                                                system.channels()))
                               .l2_spread;
    double gap = 0;
    for (int c = 0; auto &[construction, function, measures] : parts)
    {
      if (function)
        measures = construction->measure(*function, for_residuals || !may_jump(system.exact[c++]));
      if (for_residuals && !measures->errors.allFinite())
        throw not_finite();
      const Stopwatch stopwatch(seconds);
      Vector allowed = Vector::Constant(1 + std::max(1, wanted.derivatives),
                                        share_of_tolerance * options.tolerance * spread);
      for (int k = 1; k < allowed.size(); ++k)
        allowed[k] = allowed[k - 1] * (k == 1 ? 1 + 1 / length : construction->windowed.grid.steepness);
      construction->build(for_residuals ? Vector(share_of_error * measures->errors.array() +
                                                 rounding * measures->norms.maxCoeff() + 1e-30)
                                        : allowed);
      const Vector &gaps = construction->emulation_errors;
      gap =
          for_residuals
              ? std::max(gap, gaps[1] / (measures->norms[1] + 1e-30))
              : std::hypot(gap, std::max(gaps[0], length * std::sqrt(gaps[1] * gaps[1] - gaps[0] * gaps[0])) /
                                    spread);
    }
    return gap;
  }

  static InputError not_finite()
  {
    return {"Equation/Exact solution", "it or a derivative is not finite in the box around the domain; set "
                                       "Construction/Polynomials = projection"};
  }

  Judge &judge;
  const Options &options;
  const System &system;
  int d;
  Box box;
  ConstructionOptions wanted;
  bool for_residuals;
  std::vector<ConstructedPart> parts;
  std::shared_ptr<Components> windowed;
  double seconds = 0;
};
} // namespace

Solution solve_by_construction(Judge &judge, const Options &options)
{
  return Constructor(judge, options).run();
}
} // namespace dealnn
