// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/domain/mesh_shape.h>
#include <dealnn/equation/system.h>
#include <dealnn/formula/derivative.h>

namespace dealnn
{
namespace
{
Condition padded(Condition condition, const int n_components)
{
  condition.mismatch.resize(n_components);
  condition.flux.resize(n_components);
  return condition;
}

/// The derivative along an axis of one of a state's variables, or of a coordinate.
Expression derivative_along(const State &u, const Variable &variable, const int axis)
{
  if (variable.kind != Variable::jet)
    return variable.kind == Variable::coordinate && variable.index == axis ? 1 : 0;
  const int component = variable.index / u.channels.size(), other = variable.index % u.channels.size() - 1,
            n_axes = u.channels.dimension, i = std::min(axis, other), j = std::max(axis, other);
  if (other < 0)
    return u.slope(component, axis);
  // All second derivatives have one factor then, so the first can stand for their sum.
  if (u.channels.kind == Channels::laplacian && j > 0)
    return 0;
  return u.columns[u.column(component, 1 + n_axes + i * n_axes - i * (i + 1) / 2 + j)];
}
} // namespace

Channels System::channels(const std::optional<Channels::Kind> kind) const
{
  return {dimension() + (is_unsteady() ? 1 : 0), kind.value_or(discretisation.second_derivatives),
          is_unsteady()};
}

State System::state(const Place &place, const std::optional<Channels::Kind> kind, const double easing) const
{
  State u(place, channels(kind), n_components());
  u.easing = easing;
  return u;
}

State System::level_state(const Place &place, const double level) const
{
  return {place, channels(Channels::gradient), Expressions(n_components(), level)};
}

bool System::has_kinks_or_corners() const
{
  return domain.n_regions() > 1 || (domain.mesh() != nullptr && has_reentrant_corner(*domain.mesh()));
}

Expressions System::leading_gradient(const State &u) const
{
  Expressions roots;
  for (const int component : lead().components())
    roots.append_range(u.gradient(component));
  return roots;
}

Expressions System::loads(const Place &place) const
{
  const State zero = level_state(place, 0);
  Expressions all = padded(place.is_boundary() ? condition(zero) : Condition(), n_components()).flux;
  for (int component = 0; component < all.size() && place.is_interior(); ++component)
    all[component] = source(zero, component);
  return all;
}

Expressions System::normal_flux(const State &u) const
{
  Expressions all(n_components());
  for (int component = 0; component < all.size(); ++component)
    all[component] = dot_normal(flux(u, component));
  return all;
}

Expressions System::interior_residual(const State &given) const
{
  const State u = state(given.place, {}, given.easing);
  Expressions residual(n_components());
  for (const Unknown &unknown : unknowns)
    for (const int component : unknown.components())
    {
      Expression &sum = residual[component] = source(u, component);
      for (int axis = 0; const Expression &along : flux(u, component))
      {
        sum = sum +
              derivatives({along}, [&](const Variable &own) { return derivative_along(u, own, axis); })[0];
        ++axis;
      }
      if (is_unsteady() && !unknown.is_multiplier())
        sum = sum - capacity(u) * u.slope(component, dimension());
    }
  return given.inserted_in(residual);
}

Expressions System::held_values(const Place &place) const
{
  return -1. * padded(condition(level_state(place, 0)), n_components()).mismatch;
}

Expressions System::held_part(const Place &place, const Expressions &vector) const
{
  const State u = state(place, Channels::gradient);
  return derivatives(padded(condition(u), n_components()).mismatch, [&](const Variable &own)
                     { return own.kind == Variable::jet ? vector[own.index / u.channels.size()] : 0.; });
}

Condition System::boundary_residual(const State &u) const
{
  Condition residual = padded(condition(u), n_components());
  residual.flux = residual.flux - normal_flux(u);
  for (const auto &[gap, held] : std::views::zip(residual.flux, held_part(u.place, residual.flux)))
    gap = gap.identity() == held.identity() ? 0 : gap - held;
  return residual;
}

Expressions System::boundary_flux(const State &u, const bool with_penalty) const
{
  const auto [mismatch, given] = padded(condition(u), n_components());
  // Where the source carries the held values into the domain, they must hold however little it conducts.
  const State inside = state({u.place.region}, Channels::gradient, u.easing);
  Expression inflow;
  for (int axis = 0; axis < dimension() && holds_all(u.place); ++axis)
    inflow = inflow + derivative(source(inside, 0), inside.slope(0, axis).variable()) * normal(axis);
  inflow = State(u.place, inside.channels, held_values(u.place)).inserted_in({inflow})[0];
  inflow = (inflow + call(Operation::abs, inflow)) / 2.;
  Expressions penalties =
      (discretisation.penalty * conductance(u) * local_degree * local_degree / local_length + inflow) *
      mismatch;
  for (const Unknown &unknown : unknowns)
    if (unknown.is_multiplier())
    {
      // What breaks the constraint is penalised at the speed of convection too.
      const State own = state(u.place, Channels::gradient);
      Expressions across = normal_flux(own);
      for (Expression &entry : across)
        entry = derivative(entry, own.value(unknown.first).variable()) / unknown.coupling;
      penalties = penalties + discretisation.speed * dot(across, mismatch) * across;
    }
  return given + held_part(u.place, normal_flux(u) - given) - (with_penalty ? 1. : 0.) * penalties;
}

Expression System::energy_density(const State &u) const
{
  const Expressions values = u.values(0, n_components());
  Expression density = mass(u.place) * squared_norm(values) / 2. - dot(loads(u.place), values);
  for (int component = 0; component < n_components() && u.place.is_interior(); ++component)
    density = density + dot(flux(level_state(u.place, 0), component), u.gradient(component));
  return u.place.is_interior() ? density + squared_norm(energy_roots(u)) / 2. : density;
}

Named System::readings(const State &u, const bool is_galerkin) const
{
  Named all;
  if (has_energy)
    all.push_back({"energy", {energy_density(u)}});
  if (u.place.is_interior() && lead().size == 1)
    all.push_back({"integral", {u.value(0)}});
  if (u.place.is_boundary())
  {
    all.emplace_back(lead().size == 1 ? "flux" : "force",
                     lead().size == 1 && !is_galerkin ? normal_flux(u) : boundary_flux(u, is_galerkin));
    all.back().second.resize(lead().size);
  }
  return all;
}

std::string System::why_diverged(double /*easing*/) const
{
  return "Newton's method did not converge. The equation may have no solution, or data that change too "
         "steeply with the unknown";
}
} // namespace dealnn
