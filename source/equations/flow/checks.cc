// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/equations/flow/equation.h>
#include <dealnn/formula/program.h>

namespace dealnn
{
namespace
{
double largest_norm(const Expressions &vector, const Batches &batches, const Place &place)
{
  const Program program({squared_norm(vector)});
  double square = 0;
  for (const Points &points : batches)
    square = points.place == place ? std::max(square, points.run(program).maxCoeff()) : square;
  return std::sqrt(square);
}
} // namespace

void FlowEquation::weigh(const Survey &survey, const double tolerance)
{
  double &speed = discretisation.speed = largest_norm(initial, survey.at_start, {});
  // A force per mass drives no more than viscosity, inertia and time allow.
  double push = largest_norm(force, survey.all, {}), impulse = is_unsteady() ? 0 : INFINITY;
  for (Index i = 0; i < survey.times.points.size() && is_unsteady(); ++i)
    impulse +=
        survey.times.weights[i] *
        largest_norm(force, extruded(survey.in_space, survey.times.points.segment(i, 1), Array::Ones(1)), {});
  for (const auto &[part, boundary] : std::views::enumerate(boundaries))
    if (const double size = largest_norm(boundary.second, survey.all, {0, static_cast<int>(part)});
        boundary.first == FlowBoundaryType::velocity)
      speed = std::max(speed, size);
    else
    {
      push = std::max(push, size / density / domain.box().longest_side());
      impulse = std::max(impulse, size / density / domain.box().longest_side() * end_time);
    }
  speed = std::max(speed, std::min({push * length * length / (8 * viscosity), std::sqrt(2 * push * length),
                                    stretches().size() > 1 || !is_unsteady() ? impulse : push * end_time}));
  speed = speed > 0 ? speed : viscosity / length;

  discretisation.safe_easing = speed * length / viscosity;
  unknowns[0].scale = speed / 2;
  unknowns[1].scale = density * speed * (speed / 4 + 4 * viscosity / length);
  if (unknowns[1].floats)
    require_balance(survey, tolerance);
}

void FlowEquation::require_balance(const Survey &survey, const double tolerance) const
{
  constexpr double tangential_share =
      0.01; // A wall that moves along itself leaks a little where it is faceted.
  Integrands flows{{Place(), {0., 0., 0.}}};
  for (const Place &place : places)
    if (place.is_boundary() && boundaries[place.part].first == FlowBoundaryType::velocity)
    {
      const Expressions &velocity = boundaries[place.part].second;
      const Expression out = dot_normal(velocity), amount = call(Operation::abs, out);
      flows[place] = {(amount - out) / 2., (amount + out) / 2., largest_norm(velocity, survey.all, place)};
    }
  for (const double time : survey.times.points)
    if (const Vector sums =
            integrate(flows, extruded(survey.in_space, Array::Constant(1, time), Array::Ones(1)));
        std::abs(sums[0] - sums[1]) >
        typing_slack(tolerance) * (sums[0] + sums[1] + tangential_share * sums[2]))
      throw InputError("Boundary " + parts[std::next(flows.begin())->first.part].names,
                       std::format("there is no solution: the inflow, {:.6g}, and the outflow, {:.6g}, do "
                                   "not balance. Make a boundary an outflow, or make them equal",
                                   sums[0], sums[1]));
}
} // namespace dealnn
