// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/equation/system.h>

namespace dealnn
{
void System::examine(const double tolerance)
{
  constexpr int order_on_mesh = 12, order_of_samples = 16, least_times = 2, least_times_if_smooth = 5;
  for (const Place &place : places)
    if (place.is_boundary() &&
        std::ranges::all_of(boundary_residual(state(place)).flux, &Expression::is_zero))
      held_places.insert(place);
  scan_data(tolerance);

  Survey survey;
  const bool is_plain = has_constant_data && exact.empty() && !has_multiplier();
  survey.in_space =
      domain.mesh() != nullptr
          ? domain.batches(
                Partitions(Partition(domain.box(), is_plain ? 1 : order_on_mesh)).overlaid(data_rule))
          : domain.survey(order_of_samples);
  const std::vector<Stretch> all = stretches();
  survey.times = rule_on(all, all.size() > 1 ? least_times : least_times_if_smooth);
  survey.all =
      extruded(survey.in_space, survey.times.points, survey.times.weights / survey.times.weights.sum());
  survey.at_start = is_unsteady() ? extruded(survey.in_space, Array::Zero(1), Array::Ones(1)) : Batches();
  anchor = std::ranges::find_if(survey.in_space, &Place::is_interior, &Points::place)->subset({0});
  for (const auto &check : std::exchange(checks, {}))
    check(survey.all);

  Integrands coefficients;
  for (int region = 0; region < domain.n_regions(); ++region)
    coefficients[{region}] = {conductance(rest_state({region})), capacity(rest_state({region}))};
  const Vector means = integrate(coefficients, survey.all) / domain.measure();
  mean_conductance = means[0];
  mean_capacity = means[1];
  weigh(survey, tolerance);
  if (domain.mesh() != nullptr)
    find_jumps(tolerance);
  if (!exact.empty())
    check_exact_solution(survey, tolerance);
}

void System::weigh(const Survey &survey, double /*tolerance*/)
{
  if (domain.mesh() != nullptr && has_energy)
    require_held(separate_bodies());
  estimate_size(survey);
}

double System::mean_chord() const
{
  return domain.boundary_measure() > 0 ? dimension() * domain.measure() / domain.boundary_measure() : length;
}

void System::estimate_size(const Survey &survey, const std::optional<double> known_offset)
{
  constexpr double rounding = 1e-13;
  Integrands integrands;
  for (const Place &place : places)
    integrands[place] = holds_all(place) ? Expressions{1., held_values(place)[0], 0., 0.}
                                         : Expressions{0., 0., mass(place), loads(place)[0]};
  const Vector sums = n_components() == 1 ? integrate(integrands, survey.all) : Vector::Zero(4);
  const double offset = known_offset.value_or(sums[0] > 0 ? sums[1] / sums[0]
                                                          : (sums[2] > 0 ? sums[3] / sums[2] : 0)),
               chord = mean_chord();

  // How far the data would move a ball of that chord from the offset.
  integrands.clear();
  for (const Place &place : places)
  {
    const State level = level_state(place, offset);
    const Condition own = place.is_boundary() ? condition(level) : Condition();
    Expression pushes = squared_norm(own.flux);
    for (int component = 0; component < n_components() && place.is_interior(); ++component)
      pushes = pushes + pow(source(level, component), 2.);
    const Expression stiffness =
        conductance(level) * (place.is_interior() ? 4. * dimension() / chord / chord : 2 / chord) +
        mass(place);
    integrands[place] = {(squared_norm(own.mismatch) + pushes / stiffness / stiffness) /
                             (place.is_interior() ? domain.measure() : domain.boundary_measure()) +
                         (place.is_interior() ? squared_norm(initial) / domain.measure() : 0.)};
  }
  const double scale = std::sqrt(integrate(integrands, survey.all)[0]);
  if (!std::isfinite(scale))
    throw InputError("Equation", std::format("its terms are not finite everywhere for u = {:.6g}", offset));
  has_constant_solution = !(scale > rounding * std::abs(offset));
  for (Unknown &unknown : unknowns)
    std::tie(unknown.offset, unknown.scale) =
        std::pair(offset, has_constant_solution ? rounding * std::abs(offset) + 1e-30 : scale);
}

void System::find_jumps(const double tolerance)
{
  constexpr double largest_ignored = 1e-4, rounding = 1e-13, odd_share = 0.37;
  const double threshold =
      std::min(typing_slack(tolerance), largest_ignored) * std::max(lead().scale, discretisation.speed) +
      rounding * std::abs(lead().offset);
  for (const Stretch &stretch : stretches())
    for (const int component : lead().components())
    {
      std::map<Place, Expression> values;
      for (const Place &place : held_places)
        values[place] =
            frozen(held_values(place), std::lerp(stretch.start, stretch.end, odd_share))[component];
      jumping_parts.merge(parts_with_jumps(domain, values, threshold));
    }
  has_infinite_energy = !jumping_parts.empty();
}

void System::check_exact_solution(const Survey &survey, const double tolerance) const
{
  constexpr double level_share = 1e-6;  // Of a high level, which typed digits cannot resolve.
  constexpr double hidden_share = 0.02; // More than quadrature misses of a singular solution's flux.
  const std::string key = "Equation/Exact solution";
  const double chord = mean_chord(), speed = discretisation.speed;
  Integrands slopes, supplies;
  for (int region = 0; region < domain.n_regions(); ++region)
    slopes[{region}] = {has_infinite_energy ? std::pow(lead().scale / chord, 2)
                                            : squared_norm(leading_gradient(exact_state({region}, key)))};
  const double variation =
      std::max(speed, chord * std::sqrt(integrate(slopes, survey.all)[0] / domain.measure()) +
                          level_share * std::abs(lead().offset));
  const auto require_small = [&](const Expression &square, const Expression &size, const Place &place,
                                 const std::string &what, const Batches &points)
  {
    const Vector sums = integrate({{place, {square, size * size}}}, points);
    if (!(sums[0] <= std::pow(typing_slack(tolerance), 2) * sums[1]))
      throw InputError(key, std::format("it fails {}: the residual has a root mean square of {:.3g}", what,
                                        std::sqrt(sums[0] / domain.places().at(place))));
  };
  const auto absolute = std::bind_front(call, Operation::abs);

  for (const Place &place : places)
  {
    const State u = exact_state(place, key);
    const Expression flux_size = (conductance(u) + speed * length) * variation / chord;
    if (place.is_interior())
    {
      const Expressions residual = interior_residual(u);
      for (const Unknown &unknown : unknowns)
        require_small(
            squared_norm({&residual[unknown.first], &residual[unknown.first] + unknown.size}),
            unknown.is_multiplier() ? unknown.coupling * variation / chord
                                    : sqrt(squared_norm(loads(place))) + flux_size / chord,
            place, unknown.residual == "interior" ? "the equation" : "the " + unknown.residual + " equation",
            survey.all);
    }
    else if (place.is_boundary())
    {
      const Part &part = parts[place.part];
      const std::string what = std::format("the condition {} on {}", part.description,
                                           part.names.empty() ? "the unnamed faces" : "'" + part.names + "'");
      const Condition residual = boundary_residual(u);
      require_small(squared_norm(residual.mismatch), variation, place, what, survey.all);
      require_small(squared_norm(residual.flux), flux_size + mass(place) * variation, place, what,
                    survey.all);
    }
    // On a cut along a jump of a coefficient, a formula cannot tell the two sides apart.
    else if (origins[place.region] != origins[place.neighbour])
      require_small(squared_norm(normal_flux(u) - normal_flux(exact_state({place.neighbour}, key))),
                    flux_size, place, "the continuity of the flux between materials", survey.all);
    for (const int component : lead().components())
    {
      const Expression supply =
          place.is_interior() ? source(u, component) : (place.is_boundary() ? normal_flux(u)[component] : 0.);
      supplies[place].append_range(
          std::array{supply, absolute(supply) + (place.is_boundary() ? flux_size : 0.)});
    }
  }

  for (const Unknown &unknown : unknowns)
    for (const int component : unknown.components())
    {
      const double size = variation * unknown.scale / lead().scale;
      if (is_unsteady() && !unknown.is_multiplier())
        require_small(pow(exact[component] - initial[component], 2.), size, {}, "the initial values",
                      survey.at_start);
      for (const int axis : domain.periodic())
      {
        const Expression x = coordinate(axis), moved = x + domain.box().side(axis);
        const Expression shifted =
            substitute({exact[component]}, [&](const Expression &node)
                       { return node.identity() == x.identity() ? std::optional(moved) : std::nullopt; })[0];
        require_small(pow(shifted - exact[component], 2.), size, {}, "to be periodic", survey.all);
      }
    }

  // A kink or a pole solves the equation almost everywhere, but hides a source.
  if (domain.mesh() == nullptr || has_infinite_energy || is_unsteady() || !domain.periodic().empty())
    return;
  for (const Matrix sums = integrate(supplies, survey.all).reshaped(2, lead().size);
       const auto &own : sums.colwise())
    if (std::abs(own[0]) > hidden_share * own[1])
      throw InputError(
          key, std::format("its flux through the boundary misses the source by {:.3g}: it has a kink or a "
                           "pole that the equation does not have",
                           std::abs(own[0])));
}
} // namespace dealnn
