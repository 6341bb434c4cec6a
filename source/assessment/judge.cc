// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/assessment/judge.h>
#include <dealnn/field/snapshot.h>

namespace dealnn
{
namespace
{
/// Throws an InputError if the bound on the true error refutes the solution that the user calls exact.
void require_within_bound(const Comparison &comparison, const Bound &bound, const double tolerance)
{
  // Quadrature misses a share of a singular solution's error, and typed digits may miss the equation a
  // little.
  constexpr double for_quadrature = 1.5;
  const double slack = std::max(tolerance / 5, 1e-8) * comparison.energy_size,
               distance = comparison.energy_distance;
  if (distance > for_quadrature * bound.upper + slack || for_quadrature * distance + slack < bound.lower)
    throw InputError(
        "Equation/Exact solution",
        std::format(
            "it is not the solution: the network's energy error is between {:.2g} and {:.2g}, but its "
            "distance from this formula is {:.2g}",
            bound.lower / comparison.energy_size, bound.upper / comparison.energy_size, comparison.energy()));
}

/// As result.json has them: its "l2" is the plain one.
Numbers reported(const System &system, const Comparison &comparison)
{
  Numbers numbers;
  for (const std::string &name : deciding_figures(system) | std::views::keys)
    numbers[name] = name == "l2" ? comparison.plain_l2() : comparison.errors.at(name);
  return numbers;
}
} // namespace

Judge::Judge(const System &system, JudgeOptions given)
  : system(system), options(with_clock(std::move(given))),
    elements(system.elements() ? system.elements() : std::make_shared<Elements>(system)),
    probes(locate_probes(system, options.probes)),
    certifier(options.use_bound ? system.certifier(*this) : nullptr)
{
}

Effort Judge::effort(const bool is_needed, const double share_of_time) const
{
  Effort allowed = elements->effort(is_needed);
  allowed.is_due = [=, this] { return options.is_due(share_of_time); };
  return allowed;
}

void Judge::adopt(Reference solved, const double seconds)
{
  if (certifier)
    certifier->adopt(solved);
  reference_seconds = seconds;
  solved_reference.emplace(options.use_reference ? std::optional(std::move(solved)) : std::nullopt);
}

const Reference *Judge::reference()
{
  if (!solved_reference)
  {
    const Stopwatch stopwatch(reference_seconds);
    solved_reference.emplace();
    try
    {
      if (options.use_reference && system.domain.mesh() != nullptr)
        *solved_reference = solve_reference(*elements, options.tolerance,
                                            effort(system.exact.empty(), JudgeOptions::reference_share));
    }
    catch (const std::domain_error &error)
    {
      notes.push_back(std::format("No FEM reference: {}.", error.what()));
    }
  }
  return *solved_reference ? &**solved_reference : nullptr;
}

Comparison Judge::from_exact(const Candidate &candidate, Instants &instants) const
{
  Distance distance(system);
  for (const auto &[time, weight] : std::views::zip(candidate.times.points, candidate.times.weights))
    distance.add_exact(candidate.field, instants.at(time), time, weight);
  return distance.result();
}

Comparison Judge::from_reference(const Candidate &candidate, const Reference &fem, const bool is_final) const
{
  const bool is_enriched =
      is_final && !system.is_unsteady() && made_of(fem.history.last()->mesh, &candidate.field) == nullptr;
  Distance distance(system);
  for (const auto &[time, weight] : std::views::zip(candidate.times.points, candidate.times.weights))
  {
    const Snapshot snapshot(candidate.field, true, time);
    distance.add_reference(system.is_unsteady() ? snapshot : candidate.field,
                           candidate.partitions_at(time).enriched(1, is_enriched ? 1 : 0),
                           *fem.history.at(time), time, weight);
  }
  return distance.result();
}

double Judge::with_own_errors(const Reference &fem, Errors distances) const
{
  constexpr double usual_excess = 1.15; // Of a bound over the error.
  for (const auto &[name, allowance] : deciding_figures(system))
  {
    double &found = distances[name];
    const double own = fem.errors.at(name), allowed = allowance * options.tolerance;
    if (is_bounded())
      found = name == "energy" ? usual_excess * found : found + std::min(own, allowed / 2);
    else
      // Training cannot get closer to a coarse reference than that reference's own error.
      found = own <= allowed / 2 ? found + own : found * allowed / std::max(own, allowed);
  }
  return leading(system, distances);
}

double Judge::least_estimate()
{
  return system.exact.empty() && reference() != nullptr ? with_own_errors(*reference(), {}) : 0;
}

std::optional<double> Judge::estimate(const Candidate &candidate)
{
  Instants instants(system, candidate, false, RandomStream(options.seed).child(1000));
  if (!system.exact.empty())
  {
    Comparison exact = from_exact(candidate, instants);
    for (auto &[name, error] : exact.errors)
      error *= 1 + sampling_margin * exact.doubts[name];
    return leading(system, exact.errors);
  }
  std::optional<double> distance;
  double in_energy = 0;
  if (const Reference *fem = reference())
  {
    const Comparison comparison = from_reference(candidate, *fem, false);
    in_energy = comparison.energy();
    distance = with_own_errors(*fem, comparison.errors);
    // A coarse reference steers until the network is about as good as it is, since the bound costs far more.
    if (*distance <= options.tolerance ||
        leading(system, fem->errors) < std::max(options.tolerance, 2 * *distance))
      return distance;
  }
  Summary summary;
  if (is_bounded())
    find_bound(candidate, instants, in_energy, summary);
  return summary.bound.empty() ? distance : summary.bound["upper"];
}

void Judge::find_bound(const Candidate &candidate, Instants &instants, const double from_reference,
                       Summary &summary)
{
  const Stopwatch stopwatch(bound_seconds);
  bound = certifier->certify(candidate, instants, from_reference, summary);
}

Summary Judge::assess(const Candidate &candidate)
{
  Instants instants(system, candidate, true, RandomStream(options.seed).child(1000 + ++n_assessments));
  const Reference *fem = reference();
  Summary summary;
  summary.tolerance = options.tolerance;
  summary.notes = notes;
  summary.domain = describe(system.domain);

  // Each better kind of evidence replaces the one before.
  for (const auto &[name, allowance] : deciding_figures(system))
    summary.figures.push_back({name, allowance * options.tolerance});
  double in_energy = 0;
  if (fem != nullptr)
  {
    const Comparison distance = from_reference(candidate, *fem, true);
    in_energy = distance.energy();
    summary.reference_errors = reported(system, distance);
    summary.reference = {{"unknowns", fem->unknowns},
                         {"degree", fem->history.last()->degree},
                         {"estimated_error", fem->errors.at(summary.figures[0].name)}};
    for (Figure &figure : summary.figures)
      figure = Figure::from_reference(
          figure.name, distance.errors.at(figure.name),
          fem->errors.at(figure.name) + (figure.name == "energy" ? system.error_of_cuts : 0), figure.allowed);
  }
  if (certifier)
    find_bound(candidate, instants, in_energy, summary);
  if (Figure &energy = summary.figures[0]; is_bounded() && !summary.bound.empty())
    energy = {energy.name, energy.allowed, Evidence::bound, summary.bound["upper"]};
  else if (bound && !energy.falls_short())
    // A bound that exceeds the field itself says that the reference has missed something.
    energy = {energy.name, energy.allowed};
  if (!system.exact.empty())
  {
    Comparison exact = from_exact(candidate, instants);
    if (bound && !bound->confidence)
      require_within_bound(exact, *bound, options.tolerance);
    summary.exact_errors = reported(system, exact);
    for (Figure &figure : summary.figures)
    {
      const double error = exact.errors.at(figure.name), doubt = exact.doubts[figure.name];
      figure = {figure.name, figure.allowed, Evidence::exact, error, sampling_margin * doubt * error};
      if (system.domain.mesh() == nullptr)
        summary.exact_errors[figure.name + "_standard_error"] = summary.exact_errors.at(figure.name) * doubt;
    }
  }
  summary.decide();
  summary.note_doubt();
  constexpr double unsettled = 0.5;
  if (fem != nullptr && summary.figures[0].evidence == Evidence::none)
  {
    const double own = summary.reference["estimated_error"];
    summary.notes.push_back(
        std::format("The reference's own error, about {:.2g}, is too large to decide.{}", own,
                    own > unsettled && !system.has_energy && !system.has_multiplier()
                        ? " There may be a thin layer, or no solution at all, as at a resonance."
                        : ""));
  }
  if (!is_bounded() && system.domain.mesh() != nullptr && !(system.is_enclosed && candidate.is_enclosed))
    summary.notes.push_back(
        std::format("Enclosures could not cover all of the {}, so a very small feature may have been missed.",
                    system.is_enclosed ? "function" : "data"));

  add_readings(candidate, instants, summary);
  add_probes(candidate, instants, summary);
  if (system.has_infinite_energy)
    summary.notes.push_back(std::format("The {} on the boundary, so the true energy is infinite: only the L2 "
                                        "error is judged, and there is no bound.",
                                        system.lead().what_jumps()));
  summary.seconds = {{"reference", reference_seconds}, {"bound", bound_seconds}};
  return summary;
}

Numbers describe(const Domain &domain)
{
  Numbers numbers{{"dimension", domain.dimension()},
                  {"measure", domain.measure()},
                  {"boundary_measure", domain.boundary_measure()}};
  if (const Mesh *mesh = domain.mesh())
    numbers["cells"] = mesh->n_given_cells;
  return numbers;
}
} // namespace dealnn
