// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/memory.h>
#include <dealnn/reference/element_galerkin.h>
#include <dealnn/reference/reference.h>
#include <dealnn/reference/unresolved.h>

namespace dealnn
{
namespace
{
/// Equal steps, of which the first few are cut into ones that grow from the step before. Without one, the
/// formula starts at first order, and so with a far smaller step.
std::vector<double> step_times(const System::Stretch &stretch, const int n_steps, const double step_before)
{
  constexpr double growth = 4. / 3; // Faster growth makes the third-order formula unstable.
  constexpr int n_graded = 4;
  const double step = (stretch.end - stretch.start) / n_steps;
  const int first_equal = step_before >= step / 2 ? 1 : std::min(n_graded, n_steps);
  std::vector<double> times;
  for (double time = first_equal * step / growth;
       first_equal > 1 && time > (step_before > 0 ? step_before : step / n_steps); time /= growth)
    times.insert(times.begin(), stretch.start + time);
  for (int i = first_equal; i < n_steps; ++i)
    times.push_back(stretch.start + i * step);
  times.push_back(stretch.end);
  return times;
}

/// A stretch's share of the steps. Data that are brief or that oscillate need more than their length says.
double share_of_steps(const System &system, const System::Stretch &stretch)
{
  constexpr double order_for_all = 8, least_share = 0.25;
  return std::max(
      {(stretch.end - stretch.start) / system.end_time, (stretch.order - 1) / order_for_all, least_share});
}

/// Third-order backward differences after a graded start, which is repeated after each switch of the data.
History march(const System &system, ElementGalerkin &galerkin, const int n_steps, const double accuracy)
{
  constexpr std::size_t order = 3;
  constexpr double slight_change = 0.02; // Of the rate, for which the last Jacobian will do.
  History history;
  history.n_steps = n_steps;
  std::vector<Vector> states{galerkin.interpolate(system.initial)};
  std::vector<double> times;
  double factored_rate = 0;
  for (const System::Stretch &stretch : system.stretches())
  {
    if (stretch.start == 0 || stretch.follows_switch)
    {
      history.breaks.insert(stretch.start);
      times = {stretch.start};
      states.erase(states.begin(), states.end() - 1);
    }
    for (const double time :
         step_times(stretch, static_cast<int>(std::ceil(n_steps * share_of_steps(system, stretch))),
                    times.size() > 1 ? times.back() - times.end()[-2] : 0))
    {
      const std::vector<double> extrapolation = lagrange_weights(times, time);
      times.push_back(time);
      const std::vector<double> slopes = lagrange_weights(times, time, true);
      Vector unknowns = Vector::Zero(galerkin.size()), past = unknowns;
      for (std::size_t i = 0; i < states.size(); ++i)
      {
        unknowns += extrapolation[i] * states[i];
        past += slopes[i] * states[i];
      }
      // The data are those from before a switch.
      galerkin.set_time_step(std::min(time, stretch.end - 1e-12 * system.end_time), slopes.back(), past);
      const bool keeps_jacobian = std::abs(slopes.back() - factored_rate) < slight_change * factored_rate;
      factored_rate = keeps_jacobian ? factored_rate : slopes.back();
      if (!newton(galerkin, unknowns, accuracy / n_steps, keeps_jacobian))
        throw std::domain_error(std::format("Newton's method failed at t = {:.4g}", time));
      history.steps[time] = galerkin.field_of(unknowns);
      states.push_back(unknowns);
      if (states.size() > order)
      {
        states.erase(states.begin());
        times.erase(times.begin());
      }
    }
  }
  return history;
}

/// Also adds up each element's sums, as Distance::add_reference gives them.
Comparison distance_between(const System &system, const History &rough, const History &fine,
                            Matrix &by_element)
{
  constexpr int least_times = 4;
  Distance distance(system);
  const LineRule times = system.rule_on(system.stretches(), least_times);
  by_element.setZero(3, fine.last()->mesh.size());
  for (const auto &[time, weight] : std::views::zip(times.points, times.weights))
    by_element += weight * distance.add_reference(*rough.at(time), Partition(system.domain.box(), 1),
                                                  *fine.at(time), time, weight);
  return distance.result();
}
} // namespace

History Elements::solve(const ElementMesh &mesh, const int degree, const int n_steps, const double tolerance,
                        const ElementField *guess) const
{
  constexpr double newton_share = 0.025, newton_rounding = 1e-11;
  // What conjugate gradients may leave: of the distance from a coarser solution, or of the tolerance.
  constexpr double share_from_guess = 0.02, share_from_zero = 0.005;
  ElementGalerkin galerkin(system, mesh, degree);
  const double accuracy = std::max(newton_share * tolerance, newton_rounding);
  if (system.is_unsteady())
    return march(system, galerkin, n_steps, accuracy);

  const Vector rest = galerkin.interpolate(Expressions(system.n_components(), system.lead().offset));
  Vector unknowns = guess != nullptr ? galerkin.interpolate(*guess) : rest;
  if (system.has_energy)
  {
    galerkin.iterative_accuracy =
        guess != nullptr ? share_from_guess : share_from_zero * std::min(tolerance, 0.1);
    galerkin.set_easing(1);
    if (!galerkin.step(unknowns, true))
      throw std::domain_error("the finite element matrix is not positive definite");
    if (system.lead().floats)
    {
      // The second step removes what the spring has changed.
      galerkin.step(unknowns, false);
      Integrands values;
      for (int region = 0; region < system.domain.n_regions(); ++region)
        values[{region}] = {system.state({}).value(0)};
      unknowns.array() -= galerkin.field_of(unknowns)
                              ->integrator(Partition(system.domain.box(), 1), degree)(values)
                              .values[0] /
                          system.domain.measure();
    }
  }
  else
  {
    // Factors of a large scalar problem cost far more than a few more steps with the Jacobian's symmetric
    // part. That fails for strong transport and for waves.
    galerkin.iterative_accuracy = system.has_multiplier() ? 0 : share_from_guess;
    galerkin.set_easing(1);
    if (galerkin.size() > galerkin.max_direct && !system.has_multiplier() &&
        newton(galerkin, unknowns, accuracy))
      return galerkin.field_of(unknowns);
    galerkin.iterative_accuracy = 0;
    const double reached =
        continue_to_solution(galerkin, unknowns, guess != nullptr ? 1 : INFINITY, rest,
                             system.discretisation.safe_easing, accuracy, [] { return false; });
    if (reached > 1)
      throw std::domain_error(system.why_diverged(reached));
  }
  return galerkin.field_of(unknowns);
}

Reference Elements::above(const History &lower, const double tolerance) const
{
  const ElementField &last = *lower.last();
  Reference reference;
  reference.history = solve(last.mesh, last.degree + 1, lower.n_steps, tolerance, &last);
  reference.unknowns = LagrangeSpace(last.mesh, degrees_for(system, last.degree + 1)).n_unknowns();
  Matrix sums;
  const Comparison in_space = distance_between(system, lower, reference.history, sums);
  for (const auto &[name, distance] : in_space.errors)
    reference.errors[name] = 2 * distance;
  Array energies = 4 * sums.row(0);
  if (!system.is_unsteady() && !system.has_multiplier())
  {
    const Unresolved missed(system, *reference.history.last(), false, sums.row(1),
                            [&] { return Vector(sums.row(2)); });
    energies += missed.energies.array();
    reference.errors["energy"] = std::sqrt(energies.sum()) / in_space.energy_size;
    reference.errors["l2"] = std::hypot(reference.errors["l2"], missed.l2 / in_space.l2_spread);
  }
  // In L² an error of the same energy counts with its extent.
  reference.indicators = energies * sums.row(1).transpose().array().pow(
                                        system.has_infinite_energy ? 2. / system.dimension() : 0);
  if (system.is_unsteady())
  {
    const Errors in_time =
        distance_between(system, solve(last.mesh, last.degree, lower.n_steps / 2, tolerance, nullptr), lower,
                         sums)
            .errors;
    for (auto &[name, error] : reference.errors)
      error += in_time.at(name) / 2;
    reference.error_in_time = leading(system, in_time) / 2;
  }
  return reference;
}

double Elements::cost(const int degree, const int n_steps) const
{
  // Three solves, and steps with a kept Jacobian, which cost little beside a factorisation.
  constexpr double for_factors = 2, steps_per_factor = 24;
  double n_rounds = 0;
  for (const System::Stretch &stretch :
       system.is_unsteady() ? system.stretches() : std::vector<System::Stretch>())
    n_rounds += share_of_steps(system, stretch);
  return system.n_components() * system.domain.mesh()->unit().unknowns_per_element(degree) *
         (system.is_unsteady() ? for_factors + n_rounds * n_steps / steps_per_factor : 1);
}

Index Elements::capacity(const int degree) const
{
  const UnitCell unit = system.domain.mesh()->unit();
  const auto n_local = static_cast<double>(system.n_components() * unit.n_nodes(degree));
  const double for_unknown = (system.has_energy ? bytes_per_definite_unknown
                                                : bytes_per_general_unknown)[unit.dimension < 3 ? 0 : 1];
  return static_cast<Index>(usable_memory() /
                            (sizeof(double) * n_local * n_local + for_unknown * Elements::cost(degree, 0)));
}

Effort Elements::effort(const bool is_needed) const
{
  // In the plane and in space: what takes some seconds. Without MPI a saddle point needs its whole factor.
  constexpr std::array definite{400000, 300000}, general{150000, 120000}, if_only_shown{50000, 13333};
  constexpr Index without_mpi = 40000;
  constexpr double reserve = 3;
  const bool is_solid = system.dimension() == 3;
  Effort allowed{Index(n_ranks()) *
                 (is_needed ? (system.has_energy ? definite : general) : if_only_shown)[is_solid ? 1 : 0]};
  if (is_solid && !system.has_energy && !has_mpi())
    allowed.max_unknowns = std::min(allowed.max_unknowns, without_mpi);
  allowed.reserve = is_needed && (system.has_energy || system.stretches().size() > 1) ? reserve : 1;
  return allowed;
}

int Elements::degree_for(const double tolerance, const int n_steps, const Effort &effort) const
{
  constexpr double room_to_refine = 3, most_excess = 4; // Beside the effort's unknowns.
  const Mesh &mesh = *system.domain.mesh();
  const bool is_solid = mesh.dimension() == 3;
  const double n_elements = std::max(mesh.n_refined_cells(), is_solid ? 8. : 16.),
               allowed = static_cast<double>(effort.max_unknowns);
  int degree = std::clamp(degree_for_digits(tolerance), is_solid ? 3 : 4, is_solid ? 4 : 8);
  // Quadratics are poor evidence, and so a last resort. A multiplier's degree would be too low.
  const auto is_too_large = [&]
  { return n_elements * cost(degree, n_steps) > most_excess * allowed || n_elements > capacity(degree); };
  while (degree > 3 ? n_elements * cost(degree, n_steps) > allowed / room_to_refine
                    : degree > 2 && !system.has_multiplier() && is_too_large())
    --degree;
  return is_too_large() ? 0 : degree;
}
} // namespace dealnn
