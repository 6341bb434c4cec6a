// SPDX-License-Identifier: LGPL-2.1-or-later
#include <dealnn/domain/scan.h>
#include <dealnn/equation/flow.h>
#include <dealnn/field/formula_field.h>

#include <algorithm>

namespace dealnn
{
namespace
{
double largest(const Expression &formula, const Batches &batches, const Place &place)
{
  const Program program({formula});
  double result = 0;
  for (const Points &points : batches)
    result = points.place == place ? std::max(result, points.run(program).maxCoeff()) : result;
  return result;
}
} // namespace

void FlowEquation::scan_data(const double tolerance)
{
  Scan scan(domain, std::min(tolerance, Scan::loosest), end_time);
  const auto add = [&](const Expressions &vector, const Place &place, const bool is_load)
  {
    Subject subject = is_load ? Subject::load(vector, {place}, d) : Subject::of(vector, {place}, 2);
    subject.uses_time = std::ranges::any_of(vector, [&](const Expression &own)
                                            { return own.variables().contains({Variable::coordinate, d}); });
    scan.add(subject);
  };
  add(initial_velocity, {}, false);
  add(source, {}, true);
  for (const int part : used_parts)
    add(parts[part].value, {0, part}, parts[part].type == FlowBoundaryType::outflow);
  data_rule = scan.partition;
  rule_in_time = scan.in_time;
  switch_times = scan.switch_times;
}

std::vector<FlowEquation::Stretch> FlowEquation::stretches(const Partition *of_field) const
{
  const Partition both = of_field != nullptr ? rule_in_time.overlaid(*of_field) : rule_in_time;
  std::vector<Stretch> all;
  for (int node = 0; node < both.size(); ++node)
    if (both[node].is_leaf())
      all.push_back({both[node].box.lower[0], both[node].box.upper[0], both[node].order,
                     switch_times.contains(both[node].box.lower[0])});
  std::ranges::sort(all, {}, &Stretch::start);
  return all;
}

LineRule FlowEquation::rule_on(const std::vector<Stretch> &stretches, const int least_order)
{
  std::vector<double> times, weights;
  for (const auto &[start, end, order, follows_switch] : stretches)
  {
    const LineRule &unit = gauss_rule(std::clamp(order, least_order, max_gauss_points));
    times.append_range(start + (end - start) * unit.points);
    weights.append_range((end - start) * unit.weights);
  }
  return {Array::Map(times.data(), std::ssize(times)), Array::Map(weights.data(), std::ssize(weights))};
}

void FlowEquation::check(const FlowProblem &problem, const double tolerance)
{
  scan_data(tolerance);
  const std::vector<Stretch> all = stretches();
  const LineRule times = is_unsteady() ? rule_on(all, all.size() > 1 ? 2 : 5) : gauss_rule(1);
  const Batches in_space = domain.batches(Partition(domain.box(), 12).overlaid(data_rule));
  const Batches batches = extruded(in_space, times.points, times.weights / times.weights.sum()),
                at_start = extruded(in_space, Array::Zero(1), Array::Ones(1));
  for (const Points &points : in_space)
    if (points.place.part == parts.size())
      throw InputError("Boundary all", std::format("the faces around {} have no condition; name them in a "
                                                   "section, or add 'subsection Boundary all'",
                                                   points.describe(0)));
  for (const auto &entry : formulas)
    check_values(entry.first, Sign::any, batches,
                 [&](const Place &place) { return place.part == entry.second.value_or(-1); });

  speed = std::sqrt(largest(squared_norm(initial_velocity), at_start, {}));
  // A force per mass drives no more than viscosity, inertia and time allow.
  double push = std::sqrt(largest(squared_norm(source), batches, {})), impulse = is_unsteady() ? 0 : INFINITY;
  for (Index i = 0; i < times.points.size() && is_unsteady(); ++i)
    impulse += times.weights[i] *
               std::sqrt(largest(squared_norm(source),
                                 extruded(in_space, times.points.segment(i, 1), Array::Ones(1)), {}));
  Integrands flows{{Place(), {0., 0., 0.}}};
  for (const int part : used_parts)
  {
    const double size = std::sqrt(largest(squared_norm(parts[part].value), batches, {0, part}));
    if (parts[part].type == FlowBoundaryType::velocity)
    {
      const Expression out = dot_normal(parts[part].value), amount = Expression::apply(Operation::abs, {out});
      flows[{0, part}] = {(amount - out) / 2., (amount + out) / 2., size};
      speed = std::max(speed, size);
    }
    else
    {
      push = std::max(push, size / density / domain.box().longest_side());
      impulse = std::max(impulse, size / density / domain.box().longest_side() * end_time);
    }
  }
  speed = std::max(speed, std::min({push * length * length / (8 * viscosity), std::sqrt(2 * push * length),
                                    all.size() > 1 || !is_unsteady() ? impulse : push * end_time}));
  speed = speed > 0 ? speed : viscosity / length;

  for (const double time : times.points)
    if (const Vector sums = integrate(flows, extruded(in_space, Array::Constant(1, time), Array::Ones(1)));
        pressure_floats && std::abs(sums[0] - sums[1]) >
                               std::clamp(tolerance / 10, 1e-9, 1e-3) * (sums[0] + sums[1] + 0.01 * sums[2]))
      throw InputError("Boundary " + problem.boundaries[used_parts[0]].names,
                       std::format("there is no solution: the inflow, {:.6g}, and the outflow, {:.6g}, do "
                                   "not balance. Make a boundary an outflow, or make them equal",
                                   sums[0], sums[1]));

  for (const Stretch &stretch : all)
    for (int a = 0; a < d; ++a)
    {
      std::map<Place, Expression> velocities;
      for (const int part : used_parts)
        if (parts[part].type == FlowBoundaryType::velocity)
          velocities[{0, part}] = frozen(parts[part].value[a], std::lerp(stretch.start, stretch.end, 0.37));
      jumping_parts.merge(
          parts_with_jumps(domain, velocities, std::clamp(tolerance / 10, 1e-8, 1e-4) * speed));
    }
  has_infinite_energy = !jumping_parts.empty();

  if (!exact.empty())
    check_exact_solution(batches, at_start, tolerance);
}

void FlowEquation::check_exact_solution(const Batches &batches, const Batches &at_start,
                                        const double tolerance) const
{
  const FlowJet u(channels(Channels::laplacian), jet_of(exact, channels(Channels::laplacian)));
  const double stress = speed * (speed + viscosity / length);
  const auto require_small = [&](const Expressions &residual, const double size, const Place &place,
                                 const Batches &points, const std::string &what)
  {
    const double mean =
        std::sqrt(integrate({{place, {squared_norm(residual)}}}, points)[0] / domain.places().at(place));
    if (!(mean <= std::clamp(tolerance / 10, 1e-8, 1e-3) * size))
      throw InputError("Equation/Exact solution",
                       std::format("it fails {}: the residual has a root mean square of {:.3g}", what, mean));
  };
  require_small(momentum_residual(u, viscosity), stress / length, {}, batches, "the momentum equation");
  require_small({u.divergence()}, speed / length, {}, batches, "div u = 0");
  for (const int part : used_parts)
    require_small(boundary_residual(part, u, viscosity),
                  parts[part].type == FlowBoundaryType::outflow ? stress : speed, {0, part}, batches,
                  "the condition on '" + parts[part].names + "'");
  for (int a = 0; a < d && is_unsteady(); ++a)
    require_small({exact[a] - initial_velocity[a]}, speed, {}, at_start, "the initial velocity");
  for (const int axis : domain.periodic())
  {
    const Expression x = coordinate(axis), moved = x + domain.box().side(axis);
    const Expressions shifted =
        substitute(exact, [&](const Expression &node)
                   { return node.identity() == x.identity() ? std::optional(moved) : std::nullopt; });
    for (int a = 0; a <= d; ++a)
      require_small({shifted[a] - exact[a]}, a < d ? speed : density * stress, {}, batches, "to be periodic");
  }
}
} // namespace dealnn
