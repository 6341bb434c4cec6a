// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/driver/approximation.h>
#include <dealnn/driver/flow_run.h>

#include <nlohmann/json.hpp>

namespace dealnn
{
namespace
{
/// Scalar functions as the components of a flow.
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

/// The largest size of the function and of its first derivatives.
Vector largest_sizes(const Differentiable &function, const Box &box)
{
  const Matrix x = (unit_samples(Quadrature::sobol, 4096, box.dimension(), RandomStream()) *
                    (box.upper - box.lower).asDiagonal())
                       .rowwise() +
                   box.lower.transpose();
  return function.derivatives(x, 1).cwiseAbs().colwise().maxCoeff();
}
} // namespace

FlowSolution solve_by_construction(const FlowEquation &equation, const Options &options, FlowJudge &judge)
{
  const int d = equation.d;
  options.network.check(NetworkType::constructed);
  if (equation.exact.empty() || !options.construction.cell_size || !options.network.file.empty())
    throw InputError(
        "Network/Type",
        "a constructed flow needs an 'Exact solution' and a 'Construction/Cell size', and takes no File");
  require_within("Construction/Smoothness", options.construction.smoothness, {3});
  Box box = equation.domain.box();
  if (equation.is_unsteady())
    box = {(Vector(d + 1) << box.lower, 0).finished(),
           (Vector(d + 1) << box.upper, equation.end_time).finished()};

  const Stopwatch stopwatch;
  const auto windowed = std::make_shared<Components>(equation.is_unsteady()),
             networks = std::make_shared<Components>(equation.is_unsteady());
  std::vector<std::shared_ptr<Construction>> constructions;
  FlowNorms norms{};
  double gap = 0;
  ConstructionOptions wanted = options.construction;
  wanted.derivatives = std::max(2, wanted.derivatives);
  for (int component = 0; component <= d; ++component)
  {
    // The pressure has one order less, and the same steps.
    if (component == d)
    {
      --wanted.smoothness;
      wanted.derivatives =
          wanted.step == Step::tanh ? 1 : std::min(wanted.derivatives, wanted.smoothness - 1);
      wanted.alpha =
          wanted.step == Step::tanh ? std::optional(constructions[0]->windowed.grid.steepness) : std::nullopt;
    }
    const DifferentiableFormula function(equation.exact[component]);
    const auto &own =
        constructions.emplace_back(std::make_shared<Construction>(wanted, box, *wanted.cell_size, function));
    const Construction::Measures measures = own->measure(function, true);
    if (!measures.errors.allFinite())
      throw InputError("Equation/Exact solution",
                       "it or a derivative is not finite in the box around the domain");
    own->build(0.005 * measures.errors.array() + 1e-12 * measures.norms.maxCoeff() + 1e-30);
    gap = std::max(gap, own->emulation_errors[1] / (measures.norms[1] + 1e-30));
    windowed->parts.emplace_back(own, &own->windowed);
    networks->parts.push_back(own->network);
    if (component == d)
      norms.pressure_seminorm = measures.seminorm;
    else
      norms = {std::hypot(norms.velocity_seminorm, measures.seminorm), 0,
               std::max(norms.velocity_lipschitz, largest_sizes(function, box).maxCoeff()),
               std::max(norms.network_largest, largest_sizes(own->windowed, box)[0])};
  }
  const double seconds = stopwatch.seconds();

  // As for Poisson, the windowed polynomials are integrated, and the networks' sampled distance from them is
  // added.
  const Construction &first = *constructions[0];
  const WindowGrid &grid = first.windowed.grid;
  FlowSolution solution;
  Summary &summary = solution.summary =
      judge.assess({*windowed, grid.partition(d, d == 2 ? 6 : 2),
                    equation.is_unsteady() ? grid.line_rule(d, 2) : gauss_rule(1)});
  for (Figure &figure : summary.figures)
    figure.value += 2 * gap;
  summary.decide();
  describe(first, nullptr, nullptr, summary);
  for (int component = 1; component <= d; ++component)
    summary.network->parameters += constructions[component]->network->n_parameters;
  summary.seconds["training"] = seconds;

  const bool is_unit_box = ((box.upper - box.lower).head(d).array() - 1).abs().maxCoeff() < 1e-12;
  if (equation.is_unsteady() && is_unit_box && first.bound(2, norms.velocity_seminorm))
  {
    const std::array<double, 3> bounds =
        theorem2_bounds(first.theorem, grid.steepness, equation.viscosity, equation.density, norms);
    summary.theorem2 = {{"momentum", bounds[0]}, {"divergence", bounds[1]}, {"initial", bounds[2]}};
  }
  else
    summary.notes.emplace_back(
        "Theorem 2 is for unsteady flow in a box of side 1, with tanh steps at least as sharp as its own.");
  if (summary.status == Status::not_met)
    summary.notes.emplace_back(
        "Use a smaller Construction/Cell size or a higher Smoothness, or train a windowed network.");
  solution.network = networks;
  solution.picture = windowed;
  solution.save = [constructions]
  {
    nlohmann::json file{{"format", 1}, {"type", "constructed"}};
    for (const auto &construction : constructions)
      file["components"].push_back(construction->network->weights());
    return file;
  };
  return solution;
}
} // namespace dealnn
