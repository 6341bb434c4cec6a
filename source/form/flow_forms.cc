// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/form/flow_forms.h>

namespace dealnn
{
namespace
{
/// Factors from 4 to 64 work; 1 is unstable.
constexpr double nitsche_factor = 16;

/// The factors of v on a velocity or slip boundary, and the mismatch e that the other factors need.
std::pair<Expressions, Expressions> boundary_factors(const FlowEquation &equation, const int part,
                                                     const FlowJet &u, const double nu,
                                                     const bool with_penalty)
{
  const int d = equation.d;
  const FlowEquation::Part &own = equation.parts[part];
  Expressions mismatch(d), stress(d), transposed(d), factors(d);
  for (int a = 0; a < d; ++a)
  {
    mismatch[a] = u.value(a) - own.value[a];
    stress[a] = nu * u.normal_slope(a) - u.pressure() / equation.density * normal(a);
    transposed[a] = nu * u.transposed_slope(a);
  }
  const Expression across = dot_normal(mismatch), normal_stress = dot_normal(stress),
                   data_across = dot_normal(own.value);
  const Expression inflow = (Expression::apply(Operation::abs, {data_across}) - data_across) / 2.;
  const Expression penalty = nitsche_factor * nu * local_degree * local_degree / local_length + inflow;
  for (int a = 0; a < d; ++a)
  {
    if (own.type == FlowBoundaryType::slip)
    {
      // Without shear, the tangential part of ν ∂u/∂n is minus that of ν∇uᵀn.
      mismatch[a] = across * normal(a);
      stress[a] = (normal_stress + dot_normal(transposed)) * normal(a) - transposed[a];
    }
    factors[a] =
        with_penalty ? penalty * mismatch[a] + equation.speed * across * normal(a) - stress[a] : -stress[a];
  }
  return {factors, mismatch};
}
} // namespace

WeakTerms galerkin_terms(const FlowEquation &equation, const double viscosity,
                         const std::optional<double> rate)
{
  const int d = equation.d;
  const FlowJet u(rate ? Channels{d, Channels::gradient} : equation.channels(Channels::gradient));
  WeakTerms terms;
  const auto factor = [&](const Place &place, const int component, const int channel) -> Expression &
  { return terms.try_emplace(place, u.columns.size()).first->second[u.column(component, channel)]; };
  factor({}, d, 0) = -u.divergence() / equation.density;
  const Expression isotropic =
      equation.speed * local_length / local_degree * u.divergence() - u.pressure() / equation.density;
  for (int a = 0; a < d; ++a)
  {
    const Expression given = Variable{Variable::given, a};
    factor({}, a, 0) = u.acceleration(a) - equation.source[a] + (rate ? *rate * u.value(a) + given : 0.);
    for (int axis = 0; axis < d; ++axis)
      factor({}, a, 1 + axis) = viscosity * u.slope(a, axis) + (axis == a ? isotropic : 0.);
    if (u.channels.has_time)
      factor(FlowEquation::initial_place, a, 0) = u.value(a) - given;
  }
  for (const int part : equation.used_parts)
  {
    const bool is_outflow = equation.parts[part].type == FlowBoundaryType::outflow;
    const auto [of_value, mismatch] = boundary_factors(equation, part, u, viscosity, true);
    for (int a = 0; a < d; ++a)
    {
      factor({0, part}, a, 0) = is_outflow ? -equation.parts[part].value[a] / equation.density : of_value[a];
      for (int axis = 0; axis < d && !is_outflow; ++axis)
        factor({0, part}, a, 1 + axis) = -viscosity * mismatch[a] * normal(axis);
    }
    factor({0, part}, d, 0) = is_outflow ? 0. : dot_normal(mismatch) / equation.density;
  }
  return terms;
}

Terms flow_residual_terms(const FlowEquation &equation, const double viscosity)
{
  const Expression resolution = Expression(local_length) / local_degree;
  // At the scale of the resolution, convection carries momentum as this viscosity would.
  const Expression effective = viscosity + equation.speed * resolution / 4.;
  const Expression of_mismatch = sqrt(effective * local_degree / resolution),
                   of_stress = sqrt(resolution / effective);
  const FlowJet inside(equation.channels(Channels::laplacian));
  Terms terms{{Place(), {Channels::laplacian, {sqrt(effective) * inside.divergence()}}}};
  for (const Expression &residual : equation.momentum_residual(inside, viscosity))
    terms[{}].squares.push_back(residual * resolution / sqrt(effective));

  for (const int part : equation.used_parts)
  {
    const bool is_velocity = equation.parts[part].type == FlowBoundaryType::velocity;
    Term &term = terms[{0, part}] = {is_velocity ? Channels::value : Channels::gradient};
    for (const Expression &residual :
         equation.boundary_residual(part, FlowJet(equation.channels(term.kind)), viscosity))
      term.squares.push_back(residual *
                             (is_velocity || term.squares.size() == equation.d ? of_mismatch : of_stress));
  }
  for (int a = 0; a < equation.d && equation.is_unsteady(); ++a)
    terms[FlowEquation::initial_place].squares.push_back(Variable{Variable::jet, a} -
                                                         Expression(Variable{Variable::given, a}));
  return terms;
}

Expressions traction(const FlowEquation &equation, const int part, const FlowJet &u, const bool is_galerkin)
{
  const FlowEquation::Part &own = equation.parts[part];
  const bool is_outflow = own.type == FlowBoundaryType::outflow;
  // Where the velocity is constant along a face, ∇uᵀn vanishes, and a network's value for it would only be
  // noise.
  const bool is_rigid = own.type == FlowBoundaryType::velocity &&
                        std::all_of(own.value.begin(), own.value.end(),
                                    [&](const Expression &g) { return equation.frozen(g, 1).constant(); });
  Expressions force = boundary_factors(equation, part, u, equation.viscosity, is_galerkin).first;
  for (int a = 0; a < equation.d; ++a)
    force[a] = (is_outflow ? -own.value[a] : equation.density * force[a]) -
               (is_rigid ? 0 : equation.density * equation.viscosity) * u.transposed_slope(a);
  return force;
}
} // namespace dealnn
