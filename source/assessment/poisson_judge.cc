// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/assessment/poisson_judge.h>
#include <dealnn/space/network.h>

namespace dealnn
{
namespace
{
constexpr Index unknowns_per_parameter = 12;

/// Throws an InputError if the bound on the true error refutes the solution that the user calls exact.
void require_within_bound(const Formula &exact, const Comparison &comparison, const Bound &bound,
                          const double tolerance)
{
  // Quadrature misses a share of a singular solution's error, and typed digits may miss the equation a
  // little.
  constexpr double for_quadrature = 1.5;
  const double slack = std::max(tolerance / 5, 1e-8) * comparison.energy_size,
               distance = comparison.energy_distance;
  if (distance > for_quadrature * bound.upper + slack || for_quadrature * distance + slack < bound.lower)
    throw InputError(
        exact.key,
        std::format(
            "it is not the solution: the network's energy error is between {:.2g} and {:.2g}, but its "
            "distance from this formula is {:.2g}",
            bound.lower / comparison.energy_size, bound.upper / comparison.energy_size, comparison.energy()));
}
} // namespace

PoissonJudge::PoissonJudge(const PoissonEquation &equation, JudgeOptions the_options)
  : equation(equation), options(with_clock(std::move(the_options))),
    probes(locate_probes(equation.domain, options.probes))
{
  options.use_bound = options.use_bound && !equation.has_infinite_energy && !equation.has_term();
}

Effort PoissonJudge::effort(const bool is_needed, const Index max_unknowns, const double share_of_time) const
{
  Effort result = options.effort(0, share_of_time);
  result.max_unknowns = max_unknowns / (equation.domain.dimension() == 3 ? 4 : 1) / (is_needed ? 1 : 4);
  // A lower-order term takes direct solves, which fill in fast.
  result.reserve = is_needed && !equation.has_term() ? 3 * n_ranks() : 1;
  return result;
}

void PoissonJudge::adopt(Reference solved, const double seconds)
{
  bounder.emplace(equation, effort(true, 400000), &solved);
  reference_seconds = seconds;
  solved_reference.emplace(options.use_reference ? std::optional(std::move(solved)) : std::nullopt);
}

const Reference *PoissonJudge::reference()
{
  if (!solved_reference)
  {
    const Stopwatch stopwatch(reference_seconds);
    solved_reference.emplace();
    try
    {
      if (options.use_reference && equation.domain.mesh() != nullptr)
      {
        *solved_reference = solve_reference(equation, options.tolerance,
                                            effort(!equation.exact, 400000, JudgeOptions::reference_share));
        if (!*solved_reference)
          notes.emplace_back("No FEM reference: the mesh does not fit in the memory.");
      }
    }
    catch (const std::domain_error &error)
    {
      notes.push_back(std::format("No FEM reference: {}.", error.what()));
    }
  }
  return *solved_reference ? &**solved_reference : nullptr;
}

Index PoissonJudge::n_samples(const bool is_final) const
{
  return (is_final ? 16384 : 4096) / (equation.domain.dimension() > 20 ? 2 : 1);
}

Integrator PoissonJudge::integrator(const Candidate &candidate, const bool is_final) const
{
  const Domain &domain = equation.domain;
  if (domain.mesh() == nullptr)
    return integrator_for(
        candidate.field,
        domain.samples(Quadrature::monte_carlo, n_samples(is_final), n_samples(is_final),
                       RandomStream(options.seed).child(1000 + (is_final ? n_assessments : 0))));
  const Partitions partitions =
      candidate.partitions.overlaid(equation.data_rule).overlaid(equation.exact_rule);
  if (const auto *of_elements = dynamic_cast<const ElementField *>(&candidate.field))
    return of_elements->integrator(partitions, 2 * of_elements->degree +
                                                   (equation.has_constant_data && !equation.exact ? 0 : 4));
  const Partitions finer = partitions.enriched(is_final ? 1.2 : 1, is_final ? 3 : 1);
  return integrator_for(candidate.field,
                        candidate.follows_cells ? domain.batches_by_cell(finer, 8) : domain.batches(finer));
}

std::optional<double> PoissonJudge::estimate(const Candidate &candidate)
{
  if (equation.exact)
  {
    const Comparison exact = compare_with_exact(equation, integrator(candidate, false));
    return leading(exact.energy() * (1 + sampling_margin * exact.energy_doubt),
                   exact.l2() * (1 + sampling_margin * exact.l2_doubt));
  }
  const Reference *fem = reference();
  std::optional<double> distance;
  double in_energy = 0;
  if (fem != nullptr)
  {
    const Comparison comparison =
        compare_with_reference(equation, candidate.field, candidate.partitions, *fem->solution);
    in_energy = comparison.energy();
    const auto with = [&](const double own_error) { return std::min(own_error, options.tolerance / 2); };
    // The bound decides the energy if there is one, and then the reference's own error does not count.
    distance = leading(options.use_bound ? 1.15 * comparison.energy()
                                         : comparison.energy() + with(fem->energy_error),
                       comparison.l2() + with(fem->l2_error));
    // A coarse reference steers until the network is about as good as it is, since the bound costs far more.
    if (*distance <= options.tolerance ||
        leading(fem->energy_error, fem->l2_error) < std::max(options.tolerance, 2 * *distance))
      return distance;
  }
  Summary summary;
  find_bound(candidate, integrator(candidate, false), n_samples(false), in_energy, summary);
  return summary.bound.empty() ? distance : summary.bound["upper"];
}

Limits PoissonJudge::solution_size()
{
  if (known_size)
    return *known_size;
  known_size.emplace();
  const Effort little = effort(false, 100000);
  if (const std::optional<Reference> coarse = solve_reference(equation, 0.2, little))
  {
    const ElementField &field = *coarse->solution;
    const Partition plain(equation.domain.box(), 1);
    if (const std::optional<Bound> error = MeshBounder(equation, little, &*coarse)(field, plain))
    {
      const double size = compare_with_reference(equation, field, plain, field).energy_size;
      known_size = {size - error->upper, size + error->upper};
    }
  }
  return *known_size;
}

void PoissonJudge::find_bound(const Candidate &candidate, const Integrator &of_field, const Index n_samples,
                              const double from_reference, Summary &summary)
{
  if (!options.use_bound)
    return;
  const Stopwatch stopwatch(bound_seconds);
  const Comparison sizes = measure_sizes(equation, of_field);
  if (equation.domain.mesh() == nullptr)
    bound = sampled_bound(equation, candidate.field, n_samples,
                          RandomStream(options.seed).child(2000 + n_assessments).child(n_samples));
  else
  {
    if (!bounder)
    {
      const Reference *fem = reference();
      // A far coarser solution guides the bound of a poor field just as well.
      const std::optional<Reference> coarser =
          fem != nullptr && equation.domain.dimension() == 3 && from_reference > 10 * options.tolerance &&
                  n_assessments > 0
              ? solve_reference(equation, std::min(from_reference, 0.5), effort(false, 400000))
              : std::nullopt;
      fem = coarser ? &*coarser : fem;
      const bool guides =
          fem != nullptr && fem->energy_error < (equation.domain.dimension() == 3 ? 3 : 0.5) * from_reference;
      Effort allowed = effort(!equation.exact, 400000);
      // Elements with fewer unknowns than a few times a network's parameters cannot resolve its error.
      if (const auto *network = dynamic_cast<const Network *>(&candidate.field))
        allowed.max_unknowns =
            std::max(allowed.max_unknowns, unknowns_per_parameter * network->parameters.size());
      bounder.emplace(equation, allowed, guides ? fem : nullptr);
    }
    bounder->negligible = sizes.is_constant
                              ? 1e-11 * (std::abs(equation.offset) + 1e-100)
                              : 1e-12 * sizes.energy_size * (1 + sizes.l2_size / sizes.l2_spread);
    bounder->goal = options.tolerance * sizes.energy_size / (1 + options.tolerance);
    bound = (*bounder)(candidate.field, candidate.partitions);
  }
  if (!bound)
  {
    summary.notes.push_back("No error bound: " +
                            (bounder ? bounder->obstacle
                                     : "without a mesh it needs a smooth network and diffusion, and one "
                                       "smooth formula for all Dirichlet data") +
                            ".");
    return;
  }

  // The solution's norm is within the error of the field's, which says little if the field is poor.
  const double size = sizes.is_constant ? 0 : sizes.energy_size,
               doubt = bound->upper + sampling_margin * sizes.size_doubt * size;
  const bool is_poor =
      doubt > 0.08 * size && equation.domain.mesh() != nullptr && !equation.has_constant_solution;
  const Limits known = is_poor ? solution_size() : Limits();
  if (equation.has_constant_solution)
    summary.bound = {{"upper", bound->upper}, {"lower", bound->lower}};
  else if (const double least = std::max(size - doubt, known.least); least > 0)
    summary.bound = {
        {"upper", bound->upper / least + equation.error_of_cuts},
        {"lower", std::max(0., bound->lower / std::min(size + doubt, known.most) - equation.error_of_cuts)}};
  else
    summary.notes.emplace_back(
        "No error bound: it is larger than the network itself, so it says nothing of the relative error.");
  if (bound->confidence && !summary.bound.empty())
    summary.bound["confidence"] = *bound->confidence;
  summary.bound_doubt = doubt_about(candidate);
}

std::string PoissonJudge::doubt_about(const Candidate &candidate) const
{
  // Above this, the cuts miss by more than a billionth.
  constexpr double slight_error_of_cuts = 1e-4;
  if (equation.domain.mesh() == nullptr)
    return "there is no mesh";
  if (!equation.is_enclosed)
    return "enclosures could not cover all of the data";
  if (!candidate.is_enclosed)
    return "enclosures could not cover all of the function";
  return equation.error_of_cuts > slight_error_of_cuts ? "the mesh follows a curved jump of k only closely"
                                                       : "";
}

void PoissonJudge::add_integrals(const Field &field, const Integrator &of_field, Summary &summary) const
{
  enum
  {
    energy,
    integral,
    interior,
    boundary,
    first_flux
  };
  const int d = equation.domain.dimension();
  const std::vector<Expression> v = unknown_jet({d, Channels::laplacian});
  Integrands integrands;
  for (const auto &[place, measure] : equation.domain.places())
  {
    std::vector<Expression> &own = integrands[place];
    own.resize(first_flux + equation.parts.size());
    own[energy] = equation.energy_density(place, v);
    if (place.is_boundary())
    {
      own[boundary] = pow(equation.boundary_residual(place, v), 2.);
      own[first_flux + place.part] = equation.normal_flux(place.region, v);
    }
    else if (place.is_interior())
    {

      own[integral] = v[0];
      own[interior] = field.is_smooth() ? pow(equation.interior_residual(place.region, v), 2.) : 0.;
    }
  }
  const Vector sums = of_field(integrands).values;
  summary.energy = sums[energy];
  summary.integral = sums[integral];
  summary.residuals["boundary"] = std::sqrt(sums[boundary]);
  if (field.is_smooth())
    summary.residuals["interior"] = std::sqrt(sums[interior]);
  for (int part = 0; part < equation.parts.size(); ++part)
    if (!equation.parts[part].names.empty())
    {
      Numbers &numbers = summary.boundaries[equation.parts[part].names].numbers = {
          {"measure", equation.domain.boundary_measure(part)}};
      if (equation.jumping_parts.contains(part))
      {
        summary.notes.push_back(
            std::format("The flux through '{}' is left out: it is infinite where the values jump.",
                        equation.parts[part].names));
        continue;
      }
      numbers["flux"] = numbers["network_flux"] = sums[first_flux + part];
      if (bound && bound->fluxes.contains(part))
        numbers["flux"] = numbers["balanced_flux"] = bound->fluxes.at(part);
      if (*solved_reference && (*solved_reference)->fluxes.count(part) != 0)
        numbers["reference_flux"] = (*solved_reference)->fluxes.at(part);
    }
}

Summary PoissonJudge::assess(const Candidate &candidate)
{
  ++n_assessments;
  const Integrator of_field = integrator(candidate, true);
  const Reference *fem = reference();
  const double tolerance = options.tolerance;
  Summary summary;
  summary.tolerance = tolerance;
  summary.notes = notes;
  summary.domain = describe(equation.domain);
  summary.probes = evaluate_probes(probes, candidate.field, fem != nullptr ? fem->solution.get() : nullptr);

  // Each better kind of evidence replaces the one before.
  Figure energy{"energy", tolerance}, l2{"l2", tolerance};
  if (fem != nullptr)
  {
    const Comparison distance = compare_with_reference(
        equation, candidate.field,
        candidate.partitions.enriched(1, made_of(fem->solution->mesh, &candidate.field) != nullptr ? 0 : 1),
        *fem->solution);
    summary.reference_errors = {{"l2", distance.plain_l2()}, {"energy", distance.energy()}};
    summary.reference = {
        {"unknowns", fem->unknowns},
        {"degree", fem->solution->degree},
        {"energy", fem->energy},
        {"integral", fem->integral},
        {"estimated_error", equation.has_infinite_energy ? fem->l2_error : fem->energy_error}};
    energy = Figure::from_reference("energy", distance.energy(), fem->energy_error + equation.error_of_cuts,
                                    tolerance);
    l2 = Figure::from_reference("l2", distance.l2(), fem->l2_error, tolerance);
  }
  find_bound(candidate, of_field, n_samples(true), fem != nullptr ? summary.reference_errors.at("energy") : 0,
             summary);
  if (!summary.bound.empty())
    energy = {"energy", tolerance, Evidence::bound, summary.bound["upper"]};
  else if (bound && !energy.falls_short())
    // A bound that exceeds the field itself says that the reference has missed something.
    energy = {"energy", tolerance};
  if (equation.exact)
  {
    const Comparison exact = compare_with_exact(equation, of_field);
    if (bound && !bound->confidence)
      require_within_bound(*equation.exact, exact, *bound, tolerance);
    summary.exact_errors = {{"l2", exact.plain_l2()}, {"energy", exact.energy()}};
    if (equation.domain.mesh() == nullptr)
      summary.exact_errors.insert({{"l2_standard_error", exact.plain_l2() * exact.l2_doubt},
                                   {"energy_standard_error", exact.energy() * exact.energy_doubt}});
    energy = {"energy", tolerance, Evidence::exact, exact.energy(),
              sampling_margin * exact.energy_doubt * exact.energy()};
    l2 = {"l2", tolerance, Evidence::exact, exact.l2(), sampling_margin * exact.l2_doubt * exact.l2()};
  }
  summary.figures = equation.has_infinite_energy ? std::vector{l2} : std::vector{energy, l2};
  summary.decide();
  summary.note_doubt();

  add_integrals(candidate.field, of_field, summary);
  if (equation.has_infinite_energy)
  {
    summary.notes.emplace_back("The Dirichlet data jump, so the true energy is infinite: only the L2 error "
                               "is judged, and there is no bound.");
    summary.exact_errors.erase("energy");
    summary.reference_errors.erase("energy");
  }
  summary.seconds = {{"reference", reference_seconds}, {"bound", bound_seconds}};
  return summary;
}
} // namespace dealnn
