// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/memory.h>
#include <dealnn/algebra/polynomials.h>
#include <dealnn/field/formula_field.h>
#include <dealnn/reference/flow_reference.h>
#include <dealnn/reference/taylor_hood.h>

namespace dealnn
{
namespace
{
/// The Lagrange polynomials of some times, or their derivatives, at one more.
std::vector<double> lagrange_weights(const std::vector<double> &times, const double at,
                                     const bool differentiated = false)
{
  std::vector<double> weights;
  for (const double own : times)
  {
    double value = 1, slope = 0;
    for (const double other : times)
      if (other != own)
      {
        slope = (slope * (at - other) + value) / (own - other);
        value *= (at - other) / (own - other);
      }
    weights.push_back(differentiated ? slope : value);
  }
  return weights;
}

/// Equal steps, of which the first few are cut into ones that grow from the step before. Without one, the
/// formula starts at first order, and so with a far smaller step.
std::vector<double> step_times(const FlowEquation::Stretch &stretch, const int n_steps,
                               const double step_before)
{
  constexpr double growth = 4. / 3;
  const double step = (stretch.end - stretch.start) / n_steps;
  const int first_equal = step_before >= step / 2 ? 1 : std::min(4, n_steps);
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
double share_of_steps(const FlowEquation &equation, const FlowEquation::Stretch &stretch)
{
  return std::max({(stretch.end - stretch.start) / equation.end_time, (stretch.order - 1) / 8., 0.25});
}

void march(const FlowEquation &equation, TaylorHood &system, const int n_steps, const double accuracy,
           const Effort &effort, FlowHistory &history)
{
  Expressions start = equation.initial_velocity;
  start.emplace_back();
  std::vector<Vector> states{system.interpolate(FormulaField(start, equation.d, false))};
  std::vector<double> times;
  double factored_rate = 0;
  for (const FlowEquation::Stretch &stretch : equation.stretches())
  {
    if (stretch.start == 0 || stretch.follows_switch)
    {
      history.breaks.insert(stretch.start);
      times = {stretch.start};
      states.erase(states.begin(), states.end() - 1);
    }
    for (const double time :
         step_times(stretch, static_cast<int>(std::ceil(n_steps * share_of_steps(equation, stretch))),
                    times.size() > 1 ? times.back() - times.end()[-2] : 0))
    {
      if (effort.should_stop())
        throw Aborted();
      const std::vector<double> extrapolation = lagrange_weights(times, time);
      times.push_back(time);
      const std::vector<double> slopes = lagrange_weights(times, time, true);
      Vector unknowns = Vector::Zero(system.size()), past = unknowns;
      for (std::size_t i = 0; i < states.size(); ++i)
      {
        unknowns += extrapolation[i] * states[i];
        past += slopes[i] * states[i];
      }
      // The data are those from before a switch.
      system.set_time_step(std::min(time, stretch.end - 1e-12 * equation.end_time), slopes.back(), past);
      const bool keeps_jacobian = std::abs(slopes.back() - factored_rate) < 0.02 * factored_rate;
      factored_rate = keeps_jacobian ? factored_rate : slopes.back();
      if (!newton(system, unknowns, accuracy / n_steps, keeps_jacobian))
        throw std::domain_error(std::format("Newton's method failed at t = {:.4g}", time));
      history.steps[time] = system.nodal_values(unknowns);
      states.push_back(unknowns);
      if (states.size() > 3)
      {
        states.erase(states.begin());
        times.erase(times.begin());
      }
    }
  }
}

/// The two sides of a periodic face must stay alike, so boxes are refined in whole rows, and others
/// everywhere.
Vector alike_along_periods(const ElementMesh &mesh, const Vector &indicators)
{
  const Domain &domain = *mesh.domain;
  if (domain.periodic().empty())
    return indicators;
  const bool has_rows = domain.mesh()->has_box_cells();
  const auto row_of = [&](const Index element)
  {
    const Vector centre = mesh.centre(element).x.row(0).transpose() - domain.box().lower;
    std::vector<long long> rounded;
    for (int axis = 0; axis < centre.size() && has_rows; ++axis)
      if (!domain.periodic().contains(axis))
        rounded.push_back(std::llround(centre[axis] / domain.box().side(axis) * 1e8 + 0.137));
    return rounded;
  };
  std::map<std::vector<long long>, double> largest;
  for (Index element = 0; element < mesh.size(); ++element)
    largest[row_of(element)] = std::max(largest[row_of(element)], indicators[element]);
  return Vector::NullaryExpr(mesh.size(), [&](const Index element) { return largest.at(row_of(element)); });
}

/// Also adds each element's squared distance to the indicators.
FlowDistance distance_between(const FlowEquation &equation, const FlowHistory &rough, const FlowHistory &fine,
                              Vector &indicators)
{
  FlowDistance distance(equation);
  const LineRule times =
      equation.is_unsteady() ? FlowEquation::rule_on(equation.stretches(), 4) : gauss_rule(1);
  for (Index i = 0; i < times.points.size(); ++i)
  {
    const auto v = rough.at(times.points[i]), u = fine.at(times.points[i]);
    const Matrix sums = fine.mesh.sums(
        distance.n_sums(), Partition(equation.domain.box(), 1), 2 * fine.degree, nullptr, Channels::value,
        [&](const Index element, const ElementRule &rule, const Matrix & /*jet*/)
        {
          return rule.side < 0
                     ? distance.sums(rule.points.weights, v->jet(element, rule), u->jet(element, rule))
                     : Vector();
        });
    distance.add_instant(sums.rowwise().sum(), times.weights[i]);
    // In L² an error of the same energy counts with its extent.
    indicators.array() +=
        times.weights[i] * sums.row(FlowDistance::slope_error).array() *
        sums.row(FlowDistance::volume).array().pow(equation.has_infinite_energy ? 2. / equation.d : 0);
  }
  return distance;
}
} // namespace

std::unique_ptr<const ElementField> FlowHistory::at(const double time) const
{
  // Four steps of its stretch around the time.
  const auto later = breaks.lower_bound(std::max(time, 1e-300));
  const auto first = later == breaks.begin() ? steps.begin() : steps.upper_bound(*std::prev(later));
  const auto last = later == breaks.end() ? steps.end() : steps.upper_bound(*later);
  const Index n = std::distance(first, last), next = std::distance(first, steps.lower_bound(time));
  std::vector<double> times;
  for (auto step = std::next(first, std::max<Index>(0, std::min(next - 2, n - 4)));
       step != last && times.size() < 4; ++step)
    times.push_back(step->first);
  const std::vector<double> weights = lagrange_weights(times, time);
  Matrix values = weights[0] * steps.at(times[0]);
  for (std::size_t i = 1; i < times.size(); ++i)
    values += weights[i] * steps.at(times[i]);
  return std::make_unique<ElementField>(mesh, degree, std::move(values));
}

FlowHistory solve_taylor_hood(const FlowEquation &equation, const ElementMesh &mesh, const int degree,
                              const int n_steps, const double accuracy, const FlowHistory *guess,
                              const Effort &effort)
{
  TaylorHood system(equation, mesh, degree);
  FlowHistory history(mesh, degree);
  if (equation.is_unsteady())
  {
    march(equation, system, n_steps, accuracy, effort, history);
    return history;
  }
  Vector unknowns =
      guess != nullptr ? system.interpolate(*guess->at(0)) : Vector(Vector::Zero(system.size()));
  const double reached = continue_in_viscosity(
      system, unknowns, guess != nullptr ? equation.viscosity : INFINITY, equation.viscosity,
      equation.speed * equation.length, accuracy, [&] { return effort.should_stop(); });
  if (reached > equation.viscosity)
    throw std::domain_error(std::format("Newton's method only reached the viscosity {:.4g}", reached));
  history.steps[0] = system.nodal_values(unknowns);
  return history;
}

FlowReference solve_reference(const FlowEquation &equation, const double tolerance, const Effort &effort)
{
  const int d = equation.d;
  const double target = std::max(tolerance / 4, 1e-10),
               crossings = equation.end_time * equation.speed / equation.length;
  int n_steps = equation.is_unsteady()
                    ? static_cast<int>(std::clamp(std::max(1., crossings) * 0.8 / std::cbrt(target), 16.,
                                                  std::max(64., 16 * crossings))) /
                          2 * 2
                    : 0;
  ElementMesh mesh = first_elements(equation.domain);
  int degree =
      std::clamp(static_cast<int>(std::lround(1.4 - std::log10(tolerance))), d == 3 ? 3 : 4, d == 3 ? 4 : 8);
  double n_rounds = 0;
  for (const FlowEquation::Stretch &stretch :
       equation.is_unsteady() ? equation.stretches() : std::vector<FlowEquation::Stretch>())
    n_rounds += share_of_steps(equation, stretch);
  // Steps with a kept Jacobian cost little beside a factorisation.
  const auto cost = [&](const Index n_elements, const int steps)
  {
    return static_cast<double>(n_elements) * (d + 1) * mesh.unit().unknowns_per_element(degree) *
           (equation.is_unsteady() ? 2 + n_rounds * steps / 24. : 1);
  };
  const double first_budget =
      std::min(static_cast<double>(effort.max_unknowns), d == 3 && !has_mpi() ? 40000 : INFINITY * 1.);
  while (degree > 3 && cost(mesh.size(), n_steps) > first_budget / 3)
    --degree;
  if (cost(mesh.size(), n_steps) > std::min(4 * first_budget, memory_limit() / (d == 3 ? 25e3 : 12e3)))
    throw std::domain_error("the mesh or the time interval is too large");

  FlowReference reference;
  for (;;)
  {
    Vector indicators = Vector::Ones(mesh.size());
    bool refines_mesh = true, refines_step = equation.is_unsteady();
    std::string failure;
    double budget = first_budget;
    try
    {
      const Abortable abortable([&] { return reference.solution && effort.is_due(); });
      const FlowHistory rough = solve_taylor_hood(equation, mesh, degree - 1, n_steps, target / 10,
                                                  reference.solution.get(), effort);
      const auto fine = std::make_shared<FlowHistory>(
          solve_taylor_hood(equation, mesh, degree, n_steps, target / 10, &rough, effort));
      Vector unused = indicators.setZero();
      const FlowDistance in_space = distance_between(equation, rough, *fine, indicators);
      const FlowDistance in_time =
          distance_between(equation,
                           n_steps > 0 ? solve_taylor_hood(equation, mesh, degree - 1, n_steps / 2,
                                                           target / 10, nullptr, effort)
                                       : rough,
                           rough, unused);
      reference = {fine, static_cast<Index>(cost(mesh.size(), 0)),
                   2 * in_space.energy() + in_time.energy() / 2, 2 * in_space.l2() + in_time.l2() / 2,
                   2 * in_space.pressure() + in_time.pressure() / 2};
      const auto leading = [&](const FlowDistance &distance)
      {
        return equation.has_infinite_energy
                   ? distance.l2()
                   : std::max({distance.energy(), distance.l2(), distance.pressure() / 10});
      };
      if (2 * leading(in_space) + leading(in_time) / 2 <= target)
        break;
      // A reference that is nearly good enough as evidence is worth more work.
      if (const double error = 2 * leading(in_space) + leading(in_time) / 2;
          n_rounds > 1 && equation.exact.empty() && error > tolerance / 2 && error < 4 * tolerance)
        budget *= 3;
      refines_mesh = 2 * leading(in_space) > target / 2;
      refines_step = leading(in_time) > target;
    }
    catch (const std::domain_error &error)
    {
      failure = error.what();
    }
    const std::optional<ElementMesh> finer =
        !refines_mesh ? mesh
                      : mesh.refined(alike_along_periods(mesh, indicators), 0.9,
                                     static_cast<Index>(budget / cost(1, n_steps)));
    const int more_steps = refines_step ? 2 * n_steps : n_steps;
    if (!finer || cost(finer->size(), more_steps) > budget || !(refines_mesh || refines_step) ||
        effort.should_stop())
    {
      if (!reference.solution)
        throw std::domain_error(failure);
      break;
    }
    mesh = *finer;
    n_steps = more_steps;
  }
  const ElementMesh &last = reference.solution->mesh;
  reference.unknowns =
      d * LagrangeSpace(last, degree).n_unknowns() + LagrangeSpace(last, degree - 1).n_unknowns();
  return reference;
}
} // namespace dealnn
