// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/domain/scan.h>
#include <dealnn/equation/system.h>
#include <dealnn/formula/derivative.h>

namespace dealnn
{
namespace
{
/// Each list of formulas once, with the places that have it.
using Uses = std::vector<std::pair<Expressions, std::set<Place>>>;

Uses uses_of(const std::vector<Place> &places, bool (Place::*applies)() const,
             const std::function<Expressions(const Place &)> &formulas_at)
{
  Uses uses;
  for (const Place &place : places | std::views::filter(applies))
  {
    const Expressions formulas = formulas_at(place);
    const auto known = std::ranges::find_if(
        uses,
        [&](const auto &use)
        {
          return std::ranges::equal(use.first, formulas, {}, &Expression::identity, &Expression::identity);
        });
    (known != uses.end() ? *known : uses.emplace_back(formulas, std::set<Place>())).second.insert(place);
  }
  return uses;
}

Partitions rule_of(const Scan &inside, const Scan &on_faces)
{
  return inside.partition.size() == on_faces.partition.size() && inside.partition.size() == 1
             ? Partitions(inside.partition[0].order > on_faces.partition[0].order ? inside.partition
                                                                                  : on_faces.partition)
             : Partitions({inside.partition}, {on_faces.partition});
}
} // namespace

Expressions System::lower_order_data(const State &some) const
{
  const State u = state(some.place, Channels::gradient);
  Expressions sources = u.place.is_boundary() ? condition(u).flux : Expressions(n_components());
  for (int component = 0; component < sources.size() && u.place.is_interior(); ++component)
    sources[component] = source(u, component);
  // On the boundary, slopes only come with the normal.
  const auto is_varied = [&](const Variable &own)
  { return own.kind == Variable::jet && (u.place.is_interior() || own.index % u.channels.size() == 0); };
  return some.inserted_in(derivatives(sources, [&](const Variable &own)
                                      { return is_varied(own) ? some.columns[own.index] : 0.; }));
}

void System::scan_data(const double tolerance)
{
  constexpr double enough_for_weights = 1e-3; // 1/k only weighs norms.
  constexpr double enough_for_exact = 0.1;    // The exact error only steers and checks.
  constexpr double small_share = 1. / 200;    // Boxes close in on less far more slowly than elements do.
  const int d = dimension();
  const auto inner = std::bind_front(uses_of, places, &Place::is_interior);
  const auto outer = std::bind_front(uses_of, places, &Place::is_boundary);
  // Values with no pattern, so that no factor vanishes.
  const auto some_state = [&](const Place &place)
  {
    State some = level_state(place, 1.01 * lead().offset);
    for (std::size_t i = 0; i < some.columns.size(); ++i)
      some.columns[i] = some.columns[i] + std::sqrt(0.37 + static_cast<double>(i));
    return some;
  };
  const auto fluxes = [&](const State &u)
  {
    Expressions all;
    for (int component = 0; component < n_components(); ++component)
      all.append_range(flux(u, component));
    return all;
  };
  has_constant_data = true;
  const auto add = [&](const Uses &uses, Scan &scan, const auto &subject_of)
  {
    for (const auto &[formulas, where] : uses)
    {
      Subject subject = subject_of(formulas, where);
      for (const Expression &formula : formulas)
      {
        subject.uses_time = subject.uses_time || formula.variables().contains({Variable::coordinate, d});
        has_constant_data = has_constant_data && formula.constant();
      }
      scan.add(subject);
    }
  };
  const auto as_load = std::bind_back(&Subject::load, d);
  const auto as_values = std::bind_back(&Subject::of, 2);
  // A layer may conduct or insulate. Either changes the energy, the error's square, by its integral.
  const auto as_coefficient =
      [](const Expressions &formulas, const std::set<Place> &where, const double enough)
  {
    Subject subject = Subject::of(formulas, where, 1);
    subject.is_squared = true;
    subject.enough = enough;
    return subject;
  };
  const auto masses = [&](const Place &place) { return Expressions{mass(place)}; };
  const auto loads_at = std::bind_front(&System::loads, this);

  Scan inside(domain, std::min(tolerance, Scan::loosest), end_time);
  for (const auto &[k, where] :
       inner([&](const Place &place)
             { return Expressions{conductance(some_state(place)), least_conductance(some_state(place))}; }))
  {
    add({{{k[0]}, where}}, inside, std::bind_back(as_coefficient, 0));
    add({{{1. / k[1]}, where}}, inside, std::bind_back(as_coefficient, enough_for_weights));
  }
  if (discretisation.second_derivatives != Channels::laplacian)
    add(inner([&](const Place &place) { return fluxes(some_state(place)); }), inside,
        std::bind_back(as_coefficient, 0));
  has_smooth_conductance = inside.is_smooth;
  add(inner(masses), inside, as_load);
  add(inner([&](const Place &place) { return Expressions{capacity(some_state(place))}; }), inside, as_load);
  Scan faces = inside;
  add(outer(masses), faces, as_load);
  coefficient_rule = rule_of(inside, faces);

  add(inner([&](const Place &) { return initial; }), inside, as_values);
  add(inner([&](const Place &place) { return fluxes(rest_state(place)); }), inside, as_values);
  add(inner(loads_at), inside, as_load);
  const auto lower_orders = [&](const Place &place) { return lower_order_data(some_state(place)); };
  add(inner(lower_orders), inside, as_load);
  add(outer(masses), faces = inside, as_load);
  add(outer(loads_at), faces, as_load);
  add(outer(lower_orders), faces, as_load);
  has_small_features = faces.partition.finest_share() < small_share || (d == 3 && !faces.is_smooth);
  const Uses held = outer([&](const Place &place) { return held_values(place); });
  add(held, faces, as_values);
  data_rule = rule_of(inside, faces);
  rule_in_time = faces.in_time;
  switch_times = faces.switch_times;

  const bool has_cells = domain.mesh() != nullptr && !is_unsteady();
  for (const auto &[values, where] : held)
    for (const Expression &value : has_cells && !has_multiplier() ? values : Expressions())
      if (!value.depends_on(Variable::normal))
      {
        Subject subject = Subject::gradient(value, where, d);
        subject.is_beside_faces = true;
        inside.add(subject);
      }
  extension_rule = rule_of(inside, faces);
  is_enclosed = inside.is_complete && faces.is_complete;

  Scan solution(domain, enough_for_exact);
  for (const auto &[formulas, where] : has_cells ? inner([&](const Place &) { return exact; }) : Uses())
    for (const Expression &formula : formulas)
      solution.add(Subject::gradient(formula, where, d));
  exact_rule = exact.empty() && !is_unsteady() ? data_rule : solution.partition;
}
} // namespace dealnn
