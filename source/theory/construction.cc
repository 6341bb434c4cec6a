// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/domain/shape.h>
#include <dealnn/theory/construction.h>

namespace dealnn
{
namespace
{
std::optional<std::vector<int>> cells_of(const Box &box, const double delta)
{
  std::vector<int> cells;
  for (int axis = 0; axis < box.dimension(); ++axis)
  {
    const double count = box.side(axis) / delta;
    if (count < 0.5 || std::abs(count - std::round(count)) > 1e-9 * count)
      return std::nullopt;
    cells.push_back(static_cast<int>(std::lround(count)));
  }
  return cells;
}

double n_weights(const ConstructionOptions &options, const Box &box, const double delta)
{
  return n_explicit_weights(box.dimension(), options.smoothness - 1, options.difference_order,
                            box.volume() / std::pow(delta, box.dimension()));
}

double weight_limit(const int digits)
{
  constexpr double digits_per_weight = 8; // A number longer than a double counts as several weights.
  return max_explicit_weights / (digits <= available_digits[0] ? 1 : digits / digits_per_weight);
}

ConstructionOptions checked(const ConstructionOptions &options, const Box &box, const double delta)
{
  options.check(box.dimension());
  if (!is_affordable(options, box, delta))
    throw InputError("Construction/Cell size",
                     std::format("the network would have {:.3g} weights, past the limit of {:.3g}; use "
                                 "larger cells or a lower Smoothness",
                                 n_weights(options, box, delta), weight_limit(options.digits.value_or(0))));
  if (!cells_of(box, delta))
    throw InputError("Construction/Cell size",
                     std::format("{:.10g} does not divide each side of the box; {:.10g}/n does", delta,
                                 coarsest_cell_size(box)));
  return options;
}
} // namespace

Keys ConstructionOptions::keys(const KeyBinder &bind)
{
  return {
      bind("Cell size", cell_size,
           "delta, which must divide the box. Automatic is the coarsest that meets Tolerance."),
      bind("Smoothness", smoothness, "m, at most 16: the local polynomials have degree m - 1."),
      bind("Derivatives", derivatives, "K < m, the highest order that is controlled."),
      bind("Alpha rule", alpha_rule, "Theorem 4, Theorem 3, or the method of 2021."),
      bind("Epsilon", epsilon, "The steps' sharpness. Automatic is that of Theorem 1."),
      bind("Difference order", difference_order, "n, the order of the difference quotients, from 2 to 16."),
      bind("Xi", xi, "Of Theorem 3, between 0 and 2."),
      bind("Zeta", zeta, "Of Theorem 1."),
      bind("Alpha", alpha, "The tanh step's steepness, given outright."),
      bind("Step width", step_width, "The polynomial step's width. Automatic is the cell size."),
      bind("Step", step, "Theorem 1 is for tanh."),
      bind("Polynomials", polynomials, "Automatic is moments, or projection for a FEM reference."),
      bind("Digits", digits, "The working precision, rounded up to 16 (double), 50, 100 or 200.")};
}

void ConstructionOptions::check(const int dimension) const
{
  if (dimension > max_construction_dimension)
    throw InputError("Network/Type", "the construction has at most 4 dimensions");
  require_within("Construction/Smoothness", smoothness, {1, max_smoothness});
  require_within("Construction/Derivatives", derivatives, {0});
  if (derivatives >= smoothness)
    throw InputError("Construction/Derivatives",
                     std::format("K = {} must be less than the Smoothness m = {}", derivatives, smoothness));
  if (const double n = n_polynomials(dimension, smoothness - 1); n > max_polynomial_terms)
    throw InputError(
        "Construction/Smoothness",
        std::format("{:.0f} terms in a local polynomial are past the limit of {}", n, max_polynomial_terms));
  require_within("Construction/Difference order", difference_order, {2, max_difference_order});
  require_within("Construction/Xi", xi, {min_xi, max_xi});
  require_within("Construction/Zeta", zeta, {0});
  require_within("Construction/Digits", digits.value_or(1), {1, available_digits.back()});
  for (const auto &[name, value] : {std::pair("Cell size", cell_size), std::pair("Epsilon", epsilon),
                                    std::pair("Alpha", alpha), std::pair("Step width", step_width)})
    require_within(std::string("Construction/") + name, value.value_or(1), {min_step_scale, max_step_scale});
  if (step == Step::tanh ? step_width.has_value() : alpha.has_value())
    throw InputError(step == Step::tanh ? "Construction/Step width" : "Construction/Alpha",
                     "this key has no meaning for the " + name_of(step) + " step");
}

double coarsest_cell_size(const Box &box)
{
  for (int n = 1; n <= max_coarsest_division; ++n)
    if (const double delta = (box.upper - box.lower).minCoeff() / n; cells_of(box, delta))
      return delta;
  throw InputError("Construction/Cell size", "no cell size divides each side of the box");
}

bool is_affordable(const ConstructionOptions &options, const Box &box, const double delta)
{
  return n_weights(options, box, delta) <= weight_limit(options.digits.value_or(0));
}

Construction::Construction(const ConstructionOptions &the_options, const Box &box, const double delta,
                           const Field &function)
  : options(checked(the_options, box, delta)),
    theorem{box.dimension(), options.smoothness, options.derivatives, delta, box.volume(), options.zeta},
    epsilon(options.epsilon.value_or(theorem.epsilon())),
    alphas{alpha_by(AlphaRule::lambert), alpha_by(AlphaRule::simple), alpha_by(AlphaRule::de_ryck)},
    windowed(grid_for(box), options.smoothness - 1, function,
             options.polynomials.value_or(LocalPolynomials::moments))
{
}

double Construction::alpha_by(const AlphaRule rule) const
{
  return std::max(1 / theorem.delta,
                  step_alpha(rule, {theorem.delta, epsilon, options.derivatives}, options.xi));
}

WindowGrid Construction::grid_for(const Box &box) const
{
  const double steepness = options.step == Step::tanh ? options.alpha.value_or(alpha_by(options.alpha_rule))
                                                      : 2 / options.step_width.value_or(theorem.delta);
  return {box, theorem.delta, *cells_of(box, theorem.delta), options.step, steepness, options.derivatives};
}

Construction::Measures Construction::measure(const Differentiable &function, const bool with_seminorm) const
{
  const int d = theorem.dimension, order = options.derivatives;
  const auto n = static_cast<Index>(n_polynomials(d, order)),
             n_below = static_cast<Index>(n_polynomials(d, options.smoothness - 1));
  const Batches batches = integration_points(windowed.grid, windowed.degree);
  const Vector sums = sum_in_order(
      static_cast<Index>(batches.size()), 2 * n + 1,
      [&](const Index i)
      {
        const Points &points = batches[i];
        const Matrix f = function.derivatives(points.x, with_seminorm ? options.smoothness : order);
        Vector own(2 * n + 1);
        own << f.leftCols(n).cwiseAbs2().transpose() * points.weights,
            (f.leftCols(n) - windowed.derivatives(points.x, order)).cwiseAbs2().transpose() * points.weights,
            with_seminorm ? f.rightCols(f.cols() - n_below).rowwise().squaredNorm().dot(points.weights) : NAN;
        return own;
      });
  return {sum_by_order(sums.head(n), d, order).cwiseSqrt(),
          sum_by_order(sums.segment(n, n), d, order).cwiseSqrt(), std::sqrt(sums[2 * n])};
}

Vector Construction::distance_of(const ExplicitNetwork &candidate, const double effort, const int order) const
{
  constexpr double work = 1e9, few_points = 4, some_points = 32, many_points = 1024;
  const Box &box = windowed.grid.box;
  const double cost = n_weights(options, box, theorem.delta) * n_polynomials(box.dimension(), order) *
                      (candidate.digits > available_digits[0] ? candidate.digits : 1);
  const auto n = static_cast<Index>(
      std::clamp(effort * work / cost, few_points + few_points * effort, some_points + many_points * effort));
  const Matrix x = (unit_samples(Quadrature::sobol, n, box.dimension(), RandomStream(n)) *
                    (box.upper - box.lower).asDiagonal())
                       .rowwise() +
                   box.lower.transpose();
  const Vector squares =
      (candidate.derivatives(x, order) - windowed.derivatives(x, order)).cwiseAbs2().colwise().mean() *
      box.volume();
  return sum_by_order(squares.array().isFinite().select(squares, INFINITY), box.dimension(), order)
      .cwiseSqrt();
}

void Construction::build(const Vector &allowed)
{
  constexpr double quick_effort = 0.03; // For ranking candidates, and for one that will be replaced.
  constexpr double safe_excess = 0.3, failing_excess = 10, hopeless_excess = 1e3; // Of the allowed error.
  const int order = static_cast<int>(allowed.size()) - 1;
  for (const int digits : available_digits)
  {
    if (digits < options.digits.value_or(0))
      continue;
    if (network && n_weights(options, windowed.grid.box, theorem.delta) > weight_limit(digits))
      return;
    const bool is_double = digits == available_digits[0];
    // The balance of truncation and rounding is known to a few decades only, which matters in double.
    double least = INFINITY;
    network.reset();
    for (const int decades : {0, 1, -1, 2, -2, 3, -3})
    {
      std::unique_ptr<ExplicitNetwork> candidate =
          make_explicit_network(windowed, options.difference_order, digits, decades);
      const double excess =
          is_double ? distance_of(*candidate, quick_effort, order).cwiseQuotient(allowed).maxCoeff() : 0;
      if (!network || excess < least)
      {
        network = std::move(candidate);
        least = excess;
      }
      if (least < safe_excess || (least > hopeless_excess && !options.digits))
        break;
    }
    emulation_errors = distance_of(
        *network, is_double && least > failing_excess && !options.digits ? quick_effort : 1, order);
    if (options.digits || (emulation_errors.array() <= allowed.array()).all())
      return;
  }
}

std::optional<double> Construction::bound(const int k, const double seminorm) const
{
  const double alpha = windowed.grid.steepness;
  const bool applies = options.step == Step::tanh && theorem.delta <= 1 &&
                       alpha >= (1 - 1e-12) * theorem.alpha() && std::isfinite(seminorm);
  return applies ? std::optional(theorem.factor(k, alpha) * seminorm) : std::nullopt;
}
} // namespace dealnn
