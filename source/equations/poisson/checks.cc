// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/equations/poisson/equation.h>
#include <dealnn/formula/program.h>

namespace dealnn
{
void PoissonEquation::set_level(const Batches &batches)
{
  // What the data supply in all, if u is a constant. Where nothing is held, the level is where that vanishes.
  const auto supply_at = [&](const double level)
  {
    Integrands supplies;
    for (const Place &place : places)
      if (const State u = level_state(place, level); !place.is_interface())
        supplies[place] = {place.is_interior() ? source(u, 0) : condition(u).flux[0]};
    return integrate(supplies, batches)[0];
  };
  constexpr double least = 1e-6, most = 1e9, step = 8;
  constexpr int n_halvings = 16;
  double level = 0;
  Integrands held;
  for (const auto &[place, value] : dirichlet_data())
    held[place] = {value, 1.};
  if (!held.empty())
  {
    const Vector sums = integrate(held, batches);
    level = sums[0] / sums[1];
  }
  else if (const double at_zero = supply_at(least), sign = at_zero < 0 ? -1 : 1; at_zero != 0)
  {
    double far = sign * least;
    while (std::abs(far) < most && !(sign * supply_at(far) <= 0))
      level = std::exchange(far, step * far);
    for (int i = 0; i < n_halvings; ++i)
      (sign * supply_at((level + far) / 2) <= 0 ? far : level) = (level + far) / 2;
    level = std::abs(far) < most ? level : 0;
  }
  // Just beside it, since data such as |u − 20|^¼ have no slope at the very level.
  constexpr double nudge = 1e-7;
  unknowns[0].offset = std::isfinite(level) ? (1 + nudge) * level + nudge * least : 0;
  for (Formula *formula : formulas())
    formula->expression = at(*formula, rest_state({}));
}

void PoissonEquation::check_coefficients(const Batches &batches)
{
  for (int region = 0; const auto &[diffusion, reaction, supply, tensor] : laws)
  {
    const Program program({reaction.expression, tensor ? at(tensor->is_valid, rest_state({})) : 1.});
    for (const Points &points : batches)
    {
      const Matrix values = points.place.region == region ? points.run(program) : Matrix();
      has_negative_reaction =
          has_negative_reaction || (points.place == Place{region} && values.col(0).minCoeff() < 0);
      if (Index q = 0; values.size() > 0 && !(values.col(1).minCoeff(&q) > 0))
        throw InputError(diffusion.key, std::format("'{:.200}' is not symmetric and positive definite at {}",
                                                    diffusion.text, points.describe(q)));
    }
    ++region;
  }
  has_energy = has_energy && !has_negative_reaction;
}

void PoissonEquation::weigh(const Survey &survey, const double tolerance)
{
  // Now on points that miss no small source.
  if (is_nonlinear)
    set_level(survey.all);
  check_coefficients(survey.all);
  const std::vector<int> bodies = domain.mesh() != nullptr ? separate_bodies() : std::vector{0};
  check_anchors(survey.all, bodies);
  if (floats() && !has_energy)
    throw InputError(
        "Boundary all",
        "this equation needs a Dirichlet or Robin boundary, or a Reaction, to fix the level of u");
  if (floats())
    balance(survey.all, tolerance);
  estimate_size(survey, is_nonlinear ? std::optional(offset()) : std::nullopt);
  if (std::ranges::max(bodies) == 0 || has_constant_solution)
    return;

  // Shares of the energy norm that it would have if the bodies' levels were spread across the domain.
  constexpr double if_constant = 1e-2, rounding = 1e-8;
  Integrands resistances;
  for (int region = 0; region < domain.n_regions(); ++region)
    resistances[{region}] = {1. / k(region)};
  least_energy_size = lead().scale / domain.box().longest_side() * domain.measure() /
                      std::sqrt(integrate(resistances, survey.all)[0]) *
                      (is_constant_on_each(bodies) ? if_constant : rounding);
}

void PoissonEquation::check_anchors(const Batches &batches, const std::vector<int> &bodies)
{
  const auto depends_on_level = [&](const Place &place)
  {
    return is_nonlinear && !place.is_interface() &&
           (place.is_interior() ? laws[place.region].source : conditions.at(place).value)
               .of_unknown.value_or(0)
               .variables()
               .contains({Variable::jet, 0});
  };
  std::set<Place> anchors;
  for (const Place &place : places)
    if (is_essential(place) || depends_on_level(place) ||
        (!mass(place).is_zero() && integrate({{place, {mass(place)}}}, batches)[0] > 0))
      anchors.insert(place);
  unknowns[0].floats = anchors.empty();
  if (std::ranges::max(bodies) == 0)
    return;

  const Mesh &mesh = *domain.mesh();
  std::set<int> loose(bodies.begin(), bodies.end());
  for (const Side &side : mesh.topology->sides)
    if (anchors.count(domain.place_of(side, *mesh.topology)) +
            anchors.count({domain.region_of(side.element)}) >
        0)
      loose.erase(bodies[side.element]);
  if (!loose.empty())
    throw InputError(
        "Domain/Mesh file",
        "the mesh falls into pieces that share no face, and nothing fixes the level of u on the piece at " +
            Points(mesh.cells[*loose.begin()].nodes).describe(0) +
            ". Join the pieces, or give each a Dirichlet or Robin boundary");
}

void PoissonEquation::balance(const Batches &batches, const double tolerance)
{
  constexpr int other_order = 19, other_samples = 23;
  constexpr double doubt_factor = 10, sampling_share = 0.03;
  Integrands integrands;
  for (const Place &place : places)
    integrands[place] = {place.is_interior() ? load(place) : 0., place.is_interior() ? 0. : load(place),
                         call(Operation::abs, load(place))};
  const Vector sums = integrate(integrands, batches);
  // The last digits of the sums are those of the quadrature.
  const Vector again = integrate(
      integrands, domain.mesh() != nullptr
                      ? domain.batches(Partitions(Partition(domain.box(), other_order)).overlaid(data_rule))
                      : domain.survey(other_samples));
  const double doubt =
      doubt_factor * (sums - again).head(2).cwiseAbs().sum() +
      (domain.mesh() != nullptr ? std::max(1e-10, std::min(tolerance, 1e-2) / 10) : sampling_share) * sums[2];
  if (std::abs(sums[0] + sums[1]) > doubt)
    throw InputError(
        laws[0].source.key,
        std::format(
            "there is no solution: nothing fixes the level of u, and the source, {:.6g} in all, and the "
            "inflow through the "
            "boundary, {:.6g}, do not balance. Add a Dirichlet or Robin boundary, or make them sum to zero",
            sums[0], sums[1]));
  // What little is left, as from typed digits or a faceted circle, is spread over the domain.
  for (Law &law : laws)
    law.source.expression =
        law.source.expression - (domain.mesh() != nullptr ? (again[0] + again[1]) / domain.measure() : 0.);
}

bool PoissonEquation::is_constant_on_each(const std::vector<int> &bodies) const
{
  const Mesh &mesh = *domain.mesh();
  std::map<int, double> levels;
  const auto agrees = [&](const Place &place, const int cell)
  {
    const double weight = is_essential(place) ? 1 : *mass(place).constant(),
                 value = *(is_essential(place) ? g(place) : load(place)).constant();
    return weight == 0
               ? value == 0
               : std::abs(levels.emplace(bodies[cell], value / weight).first->second * weight - value) <=
                     1e-13 * std::abs(value);
  };
  const auto agrees_at = [&](const Side &side)
  {
    return agrees(domain.place_of(side, *mesh.topology), side.element) &&
           agrees({domain.region_of(side.element)}, side.element);
  };
  return has_constant_data && is_plain() && std::ranges::all_of(mesh.topology->sides, agrees_at);
}
} // namespace dealnn
