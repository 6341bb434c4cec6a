// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/assessment/judge.h>
#include <dealnn/driver/approximation.h>
#include <dealnn/formula/derivative.h>
#include <dealnn/reference/projection.h>

namespace dealnn
{
namespace
{
constexpr double min_function_tolerance = 1e-15;

Box box_of(const std::string &text, const Constants &constants)
try
{
  const std::vector<std::vector<double>> rows = parse_rows(text, constants);
  if (rows.empty() || rows.size() > max_construction_dimension)
    throw InputError("a box has 1 to 4 axes, separated by ';'");
  Box box{Vector(rows.size()), Vector(rows.size())};
  for (int axis = 0; axis < box.dimension(); ++axis)
  {
    if (rows[axis].size() != 2 || rows[axis][0] >= rows[axis][1])
      throw InputError("each axis needs a lower and a larger upper end, as in '0, 1; 0, 2'");
    box.lower[axis] = rows[axis][0];
    box.upper[axis] = rows[axis][1];
  }
  return box;
}
catch (const InputError &error)
{
  throw InputError("Function/Box", error.what());
}

/// Also says whether the function may have a kink or a jump in the box.
bool check_function(const Formula &formula, const Box &box)
{
  constexpr std::array<int, max_construction_dimension> points_per_axis{2401, 241, 41, 13}; // By dimension.
  const Array shares = Array::LinSpaced(points_per_axis.at(box.dimension() - 1), 0, 1);
  Grid lines;
  for (int axis = 0; axis < box.dimension(); ++axis)
    lines.emplace_back(box.lower[axis] + box.side(axis) * shares);
  const Points points(points_of(lines));
  check_values(formula, Sign::any, {points}, [](const Place &) { return true; });
  const auto changes_sign = [&](const Expression &expression)
  {
    const Matrix values = points.run(Program({expression}));
    return values.minCoeff() < 0 && values.maxCoeff() > 0;
  };
  // A pole between the points shows in its denominator.
  for (const Expression &node :
       may_jump(formula.expression) ? std::vector<Expression>() : sorted_nodes({formula.expression}))
  {
    const bool is_quotient = node.operation() == Operation::divide && !changes_sign(node.arguments()[0]) &&
                             changes_sign(node.arguments()[1]);
    if (is_quotient || (node.operation() == Operation::tan &&
                        changes_sign(Expression::apply(Operation::cos, node.arguments()))))
      throw InputError(formula.key, std::format("'{:.200}' has a pole in the box, so it is not finite there",
                                                formula.text));
  }
  return std::ranges::any_of(switches(formula.expression), changes_sign);
}
} // namespace

Keys ApproximationProblem::keys(const KeyBinder &bind)
{
  return {bind("Expression", expression, "Required: the function to approximate."),
          bind("Box", box, "The ends of 1 to 4 axes, as in: 0, 1; 0, 2.")};
}

int coarsest_division(const ConstructionOptions &options, const Box &box,
                      const std::function<bool(double)> &suffices)
{
  const double coarsest = coarsest_cell_size(box);
  int fails = 0, holds = 1;
  while (!suffices(coarsest / holds))
  {
    fails = holds;
    for (holds *= 2; holds > fails && !is_affordable(options, box, coarsest / holds);)
      holds -= (holds - fails + 3) / 4;
    if (holds == fails)
      return holds;
  }
  while (holds > fails + 1)
  {
    const int middle = (fails + holds) / 2;
    (suffices(coarsest / middle) ? holds : fails) = middle;
  }
  constexpr int steady_from = 12; // On coarser grids the error does not fall steadily.
  for (int n = 3; n < std::min(holds - 1, steady_from); ++n)
    if (suffices(coarsest / n))
      return n;
  return holds;
}

void describe(const Construction &construction, const Differentiable *function,
              const Construction::Measures *measures, Summary &summary)
{
  const WindowGrid &grid = construction.windowed.grid;
  const ConstructionOptions &options = construction.options;
  const auto [first, second] = construction.network->widths;
  summary.network = {"constructed", construction.network->n_parameters, {first, second}};
  const std::array<double, 2> limits = construction.theorem.widths(grid.cells, options.difference_order);
  Summary::Construction &own = summary.construction.emplace();
  own.numbers = {{"cell_size", grid.delta}, {"digits", construction.network->digits}};
  own.width_limits = {static_cast<Index>(limits[0]), static_cast<Index>(limits[1])};
  if (options.step == Step::tanh)
  {
    own.numbers.insert({{"epsilon", construction.epsilon}, {"alpha", grid.steepness}});
    own.alphas = {{"lambert", construction.alphas[0]},
                  {"simple", construction.alphas[1]},
                  {"de_ryck", construction.alphas[2]}};
  }
  else
    own.numbers["step_width"] = 2 / grid.steepness;
  if (function == nullptr)
    return;

  const std::optional<Vector> projected =
      projection_errors(*function, grid, options.smoothness - 1, options.derivatives);
  for (int k = 0; k <= options.derivatives; ++k)
  {
    Numbers &order = summary.orders.emplace_back(
        Numbers{{"windowed_error", measures->errors[k]},
                {"network_error", measures->errors[k] + construction.emulation_errors[k]}});
    if (projected)
      order["reference_error"] = (*projected)[k];
    if (const std::optional<double> bound = construction.bound(k, measures->seminorm))
      order["bound"] = *bound;
  }
}

Approximation approximate(const ApproximationProblem &problem, const ConstructionOptions &options,
                          std::optional<double> tolerance)
{
  constexpr double default_tolerance = 1e-2;
  const BlasThreads serial_blas(1);
  if (problem.expression.empty())
    throw InputError("Function/Expression", "this key is required");
  const Constants constants = parse_constants(problem.constants);
  const Box box = box_of(problem.box, constants);
  options.check(box.dimension());
  if (!tolerance && !options.cell_size)
    tolerance = default_tolerance;
  require_within("Tolerance", tolerance.value_or(1), {min_function_tolerance});
  const Formula formula("Function/Expression", problem.expression, {constants, box.dimension()});

  const bool is_rough = check_function(formula, box);
  const auto function = std::make_shared<DifferentiableFormula>(formula.expression);

  const int order = options.derivatives;
  const auto measured = [&](const Construction &construction, const bool with_seminorm)
  {
    Construction::Measures measures = construction.measure(*function, with_seminorm && !is_rough);
    if (!measures.errors.allFinite())
      throw InputError(
          formula.key,
          std::format("'{:.200}' or a derivative that the construction needs is not finite in the box",
                      formula.text));
    return measures;
  };
  const auto size_of = [&](const Construction::Measures &measures)
  { return measures.norms[order] > 0 ? measures.norms[order] : 1; };
  const auto suffices = [&](const double delta)
  {
    const Construction::Measures measures = measured(Construction(options, box, delta, *function), false);
    return measures.errors[order] <= *tolerance * size_of(measures);
  };
  const double delta = options.cell_size
                           ? *options.cell_size
                           : coarsest_cell_size(box) / coarsest_division(options, box, suffices);
  const auto construction = std::make_shared<Construction>(options, box, delta, *function);
  const Construction::Measures measures = measured(*construction, true);

  // The network should add little, and not spoil a tolerance that its polynomial meets.
  constexpr double added_share = 0.005, rounding = 1e-14, notable_excess = 2;
  Vector allowed = added_share * measures.errors;
  if (const double room = tolerance.value_or(0) * size_of(measures) - measures.errors[order]; room > 0)
    allowed[order] = std::min(allowed[order], room);
  for (int k = 0; k <= order; ++k)
    allowed[k] +=
        rounding * (measures.norms[0] + 1e-30) * std::pow(2 * construction->windowed.grid.steepness, k);
  construction->build(allowed);

  Summary summary;
  describe(*construction, function.get(), &measures, summary);
  summary.domain = {{"dimension", box.dimension()},
                    {"cells", construction->windowed.grid.n_cells()},
                    {"measure", box.volume()}};
  summary.status = Status::measured;
  if (tolerance)
  {
    summary.tolerance = *tolerance;
    summary.figures = {{std::format("w{}", order), *tolerance, Evidence::exact,
                        summary.orders[order]["network_error"] / size_of(measures)}};
    summary.decide();
  }
  if (is_rough)
    summary.notes.emplace_back("The function has a kink or a jump, so Theorem 1 does not apply and "
                               "derivatives are taken piece by piece.");
  if ((construction->emulation_errors.array() > notable_excess * allowed.array()).any())
    summary.notes.emplace_back(
        "Rounding spoils the network: it needs more Digits, which a smaller network can have.");
  if (summary.status == Status::not_met)
    summary.notes.emplace_back(
        options.cell_size
            ? "Use a smaller Cell size, or leave it automatic."
            : "A finer grid is past the limit on weights. Raise Smoothness, or loosen Tolerance.");
  return {function, construction, summary};
}
} // namespace dealnn
