// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/assessment/judge.h>
#include <dealnn/field/snapshot.h>
#include <dealnn/formula/program.h>
#include <dealnn/parameters/text.h>

namespace dealnn
{
namespace
{
/// Named integrands, which are integrated in one pass.
class Tally
{
public:
  using Name = std::pair<std::string, int>;

  void add(const Place &place, const Name &name, const Expressions &expressions)
  {
    const auto [entry, is_new] = ranges.try_emplace(name, size, expressions.size());
    size += is_new ? expressions.size() : 0;
    Expressions &own = integrands[place];
    own.resize(size);
    std::ranges::copy(expressions, &own[entry->second.first]);
  }

  void add_readings(const System &system, State u, const bool is_galerkin)
  {
    for (const Place &place : system.places)
      for (u.place = place; const auto &[name, expressions] : system.readings(u, is_galerkin))
        add(place, {name, name == "flux" || name == "force" ? place.part : -1},
            system.frozen(expressions, system.end_time));
  }

  Readings integrated(const Integrator &integrator)
  {
    std::erase_if(integrands,
                  [](const auto &entry) { return std::ranges::all_of(entry.second, &Expression::is_zero); });
    for (Expressions &own : integrands | std::views::values)
      own.resize(size);
    const Vector sums = integrands.empty() ? Vector::Zero(size) : integrator(integrands).values;
    Readings readings;
    for (const auto &[name, range] : ranges)
      readings[name].assign_range(sums.segment(range.first, range.second));
    return readings;
  }

private:
  Integrands integrands;
  std::map<Name, std::pair<std::size_t, std::size_t>> ranges;
  std::size_t size = 0;
};

/// In the place of a part, this marks the square of a residual.
constexpr int as_residual = -2;

Tally residual_squares(const System &system, const bool is_smooth)
{
  Tally tally;
  tally.add({}, {"boundary", as_residual}, {0.});
  for (const Place &place : system.places)
    if (const State u = system.state(place); place.is_boundary())
    {
      const Condition residual = system.boundary_residual(u);
      tally.add(place, {"boundary", as_residual},
                {squared_norm(residual.mismatch) + squared_norm(residual.flux)});
    }
    else if (place.is_interior())
      for (const Expressions all = system.interior_residual(u); const Unknown &unknown : system.unknowns)
        if (is_smooth || unknown.is_multiplier())
          tally.add(place, {unknown.residual, as_residual},
                    {squared_norm({&all[unknown.first], &all[unknown.first] + unknown.size}) /
                     std::pow(unknown.is_multiplier() ? unknown.coupling : 1, 2)});
  return tally;
}

/// The unknowns of a finite element solution, with floating levels taken off, and its integrator.
std::pair<State, Integrator> levelled(const System &system, const ElementField &field)
{
  const State u({}, {system.dimension(), Channels::gradient}, system.n_components());
  const Integrator integrator =
      field.integrator(system.data_rule, 2 * field.degree + (system.has_energy ? 0 : 2), u.channels);
  return {u.less(floating_levels(system, u, integrator)), integrator};
}
} // namespace

void Judge::add_readings(const Candidate &candidate, Instants &instants, Summary &summary)
{
  Tally tally = residual_squares(system, candidate.field.is_smooth());
  const State u = system.state({});
  if (system.is_unsteady())
  {
    for (const auto &[time, weight] : std::views::zip(candidate.times.points, candidate.times.weights))
      for (const auto &[name, square] : tally.integrated(instants.at(time)))
        summary.residuals[name.first] += weight * square[0];
    Expression gaps;
    for (const int component : system.lead().components())
      gaps = gaps + pow(u.value(component) - system.initial[component], 2.);
    summary.residuals["initial"] = instants.at(0)({{Place(), {gaps}}}).values[0];
    tally = {};
  }
  // A scalar's flux is reported as the network's own.
  const bool is_vector = system.lead().size > 1;
  const Integrator at_end = instants.at(system.end_time);
  tally.add_readings(system, u.less(floating_levels(system, u, at_end)), is_vector && candidate.is_galerkin);
  Readings own = tally.integrated(at_end), fem;
  for (const auto &[name, square] : own)
    if (name.second == as_residual)
      summary.residuals[name.first] = square[0];
  for (double &square : summary.residuals | std::views::values)
    square = std::sqrt(square);
  // The general Galerkin form's fluxes balance the source, as the slopes of the network do not.
  Readings balanced;
  if (!is_vector && candidate.is_galerkin && !system.elements())
  {
    (tally = {}).add_readings(system, u, true);
    balanced = tally.integrated(at_end);
  }
  if (reference() != nullptr)
    fem = reference()->readings;
  if (reference() != nullptr && fem.empty())
  {
    const auto [state, integrator] = levelled(system, *reference()->history.last());
    (tally = {}).add_readings(system, state, true);
    fem = tally.integrated(integrator);
  }

  for (const auto &[name, total] :
       {std::pair("energy", &summary.energy), std::pair("integral", &summary.integral)})
  {
    if (own.contains({name, -1}))
      *total = own[{name, -1}][0];
    if (fem.contains({name, -1}))
      summary.reference[name] = fem[{name, -1}][0];
  }
  for (int part = 0; !system.parts[part].names.empty(); ++part)
  {
    const double measure = system.domain.boundary_measure(part);
    auto &[numbers, force, reference_force] = summary.boundaries[system.parts[part].names];
    numbers = {{"measure", measure}};
    if (system.jumping_parts.contains(part))
    {
      summary.notes.push_back(std::format("The {} '{}' is left out: it is infinite where the {}.",
                                          is_vector ? "force on" : "flux through", system.parts[part].names,
                                          system.lead().what_jumps()));
      if (!is_vector)
        continue;
    }
    else
      std::tie(force, reference_force) = std::pair(own[{"force", part}], fem[{"force", part}]);
    if (const std::vector<double> &flux = own[{"flux", part}]; !flux.empty() || !is_vector)
      numbers["flux"] = numbers[is_vector ? "flux" : "network_flux"] = flux.empty() ? 0 : flux[0];
    if (balanced.contains({"flux", part}))
      numbers["flux"] = numbers["balanced_flux"] = balanced[{"flux", part}][0];
    if (bound && bound->fluxes.contains(part))
      numbers["flux"] = numbers["balanced_flux"] = bound->fluxes.at(part);
    if (fem.contains({"flux", part}))
      numbers["reference_flux"] = fem[{"flux", part}][0];
  }
}

Batches locate_probes(const System &system, const std::vector<std::vector<double>> &probes)
{
  const int d = system.dimension();
  Batches located;
  for (const std::vector<double> &probe : probes)
  {
    if (const int size = system.channels().dimension; probe.size() != size)
      throw InputError("Output/Probes",
                       std::format("the point ({}) needs {} coordinates{}; points are separated by ';'",
                                   joined(probe, ", "), size,
                                   system.is_unsteady() ? ", with the time last" : ""));
    const std::optional<int> region = system.domain.locate(Vector::Map(probe.data(), d));
    if (!region || (system.is_unsteady() && (probe.back() < 0 || probe.back() > system.end_time)))
      throw InputError("Output/Probes",
                       std::format("the point ({}) lies outside the domain", joined(probe, ", ")));
    located.emplace_back(Matrix::Map(probe.data(), 1, d), Place{*region});
  }
  return located;
}

void Judge::add_probes(const Candidate &candidate, Instants &instants, Summary &summary)
{
  std::map<std::pair<double, int>, std::pair<std::vector<std::size_t>, Batches>> groups;
  for (std::size_t i = 0; i < probes.size(); ++i)
  {
    auto &[numbers, located] =
        groups[{system.is_unsteady() ? options.probes[i].back() : 0, probes[i].place.region}];
    numbers.push_back(i);
    located.push_back(probes[i]);
  }
  summary.probes.resize(probes.size());
  for (const auto &[key, members] : groups)
  {
    const Points points = concatenate(members.second);
    const Matrix values = Snapshot(candidate.field, system.is_unsteady(), key.first)
                              .evaluate(points, Channels::value)
                              .rowwise() -
                          floating_levels(system, system.state({}), instants.at(key.first)).transpose();
    Matrix references(points.size(), 0);
    if (reference() != nullptr)
    {
      const auto field = reference()->history.at(key.first);
      Expressions levelled_values = levelled(system, *field).first.values(0, system.n_components());
      narrow(levelled_values, {system.dimension(), Channels::gradient});
      references = points.run(Program(levelled_values), field->evaluate(points, Channels::value));
    }
    for (Index q = 0; const std::size_t i : members.first)
    {
      summary.probes[i] = {
          options.probes[i], {std::from_range, values.row(q)}, {std::from_range, references.row(q)}};
      ++q;
    }
  }
}
} // namespace dealnn
