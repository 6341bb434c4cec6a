// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/form/forms.h>
#include <dealnn/formula/derivative.h>

namespace dealnn
{
namespace
{
/// What Nitsche's terms need on a face: the jump or mismatch, the flux that acts on it, and the conductance.
struct Coupling
{
  /// On an interface, the weights follow the conductances, and theirs is the harmonic mean.
  Coupling(const System &system, const State &u)
    : fluxes(system.normal_flux(u)), conductance(system.conductance(u))
  {
    if (u.place.is_boundary())
    {
      gaps = system.boundary_residual(u).mismatch;
      fluxes = system.held_part(u.place, fluxes);
      return;
    }
    const State other = u.neighbour();
    const Expression own_k = conductance, other_k = system.conductance(other);
    conductance = 2. / (1. / own_k + 1. / other_k);
    const Expressions other_fluxes = system.normal_flux(other);
    for (const Unknown &unknown : system.unknowns)
      for (const int c : unknown.components())
      {
        gaps.push_back(unknown.is_multiplier() ? 0. : u.value(c) - other.value(c));
        fluxes[c] = conductance * (fluxes[c] / own_k + other_fluxes[c] / other_k) / 2.;
      }
  }

  Expressions gaps, fluxes;
  Expression conductance;
};

Expression penalty_for(const Expression &conductance, const double factor)
{
  return factor * conductance * local_degree * local_degree / local_length;
}

/// Drops the squares that are zero, and the channels that nothing needs.
Term finished(Expressions squares, const Expressions &negative, const Expression &linear,
              const Channels &written)
{
  std::erase_if(squares, std::mem_fn(&Expression::is_zero));
  const auto n_positive = std::ssize(squares);
  squares.append_range(negative);
  squares.push_back(linear);
  const Channels::Kind kind = narrow(squares, written);
  return {kind,
          {squares.begin(), squares.begin() + n_positive},
          {squares.begin() + n_positive, squares.end() - 1},
          squares.back()};
}
} // namespace

Terms ritz_terms(const System &system, const double penalty)
{
  const int n = system.n_components();
  Terms terms;
  for (const Place &place : system.places)
  {
    const State u = system.state(place, Channels::gradient);
    // Less a constant, so that a high level costs the loss no digits.
    const Expressions rise = u.less(system.by_component(&Unknown::offset)).values(0, n),
                      loads = system.loads(place);
    Expressions squares = sqrt(system.mass(place)) * rise, negative;
    Expression linear;
    for (int c = 0; c < n; ++c)
      linear = linear + (system.mass(place) * system.lead().offset - loads[c]) * rise[c];
    if (place.is_interior())
    {
      squares.append_range(system.energy_roots(u));
      for (int c = 0; c < n; ++c)
        linear = linear + dot(system.flux(State(place, u.channels, Expressions(n)), c), u.gradient(c));
      linear = linear - (system.lead().floats ? imbalance * rise[0] : 0.);
    }
    else
    {
      // ½γe² − eq, written as a difference of squares.
      const Coupling coupling(system, u);
      const Expression root = sqrt(penalty_for(coupling.conductance, penalty));
      for (const auto &[gap, flux] : std::views::zip(coupling.gaps, coupling.fluxes))
        if (!gap.is_zero())
          squares.push_back(root * gap - negative.emplace_back(flux / root));
    }
    terms[place] = finished(squares, negative, linear, u.channels);
  }
  return terms;
}

Terms residual_terms(const System &system, const double penalty, const bool is_loss, const double easing)
{
  const Expression resolution = Expression(local_length) / local_degree;
  // At the scale of the resolution, convection carries as much as this conductance would.
  const Expression convection = system.discretisation.speed * resolution / 4.;
  Terms terms;
  for (const Place &place : system.places)
  {
    const State u = system.state(place, {}, easing);
    const Expression k = system.conductance(u) + convection, mass = system.mass(place);
    Expressions squares;
    if (place.is_interior())
    {
      squares = system.interior_residual(u);
      for (const Unknown &unknown : system.unknowns)
        for (const int c : unknown.components())
          squares[c] = unknown.is_multiplier() ? squares[c] * (sqrt(k) / unknown.coupling)
                                               : squares[c] / sqrt(k / resolution / resolution + mass);
    }
    else if (place.is_interface())
    {
      const Coupling coupling(system, u);
      const Expression mean = coupling.conductance + convection;
      squares = sqrt(penalty_for(mean, penalty)) * coupling.gaps;
      // A flux's error can escape through the better conductor, but a loss must also hold the poorer one.
      const Expression weight = sqrt(resolution / (is_loss ? mean : k + system.conductance(u.neighbour())));
      squares.append_range(weight * (system.normal_flux(u) - system.normal_flux(u.neighbour())));
    }
    else
    {
      const Condition residual = system.boundary_residual(u);
      const Expression gamma = penalty_for(k, penalty);
      squares = sqrt(gamma) * residual.mismatch;
      // The weight runs from that of a flux to that of a mismatch as the mass grows.
      squares.append_range(1. / sqrt(k / resolution + mass * mass / gamma) * residual.flux);
    }
    terms[place] = finished(squares, {}, 0, u.channels);
  }
  for (const Unknown &unknown : system.unknowns)
    for (const int c : unknown.components())
      if (system.is_unsteady() && !unknown.is_multiplier())
        terms[System::initial_place].squares.push_back(
            sqrt(system.mean_capacity) *
            (Variable{Variable::jet, c} - Expression(Variable{Variable::given, c})));
  return terms;
}

WeakTerms galerkin_terms(const System &system, const double easing, const std::optional<double> rate)
{
  const int d = system.dimension(), n = system.n_components();
  WeakTerms terms;
  for (const Place &place : system.places)
  {
    State u(place, rate ? Channels{d, Channels::gradient} : system.channels(Channels::gradient), n);
    u.easing = easing;
    Expressions &factors = terms[place] = Expressions((place.is_interface() ? 2 : 1) * u.columns.size());
    // Adds a factor of what an expression's change is for the test function.
    const auto add_tested = [&](const Expression &factor, const Expression &tested)
    {
      for (const Variable &variable : tested.variables())
        if (variable.kind == Variable::jet)
          factors[variable.index] = factors[variable.index] + factor * derivative(tested, variable);
    };
    if (!place.is_interior())
    {
      const Coupling coupling(system, u);
      const Expressions outer = place.is_boundary() ? system.boundary_flux(u, true) : Expressions();
      for (int c = 0; c < n; ++c)
      {
        add_tested(-coupling.gaps[c], coupling.fluxes[c]);
        if (place.is_boundary())
          add_tested(-outer[c], u.value(c));
        else
          add_tested(penalty_for(coupling.conductance, system.discretisation.penalty) * coupling.gaps[c] -
                         coupling.fluxes[c],
                     coupling.gaps[c]);
      }
      continue;
    }
    for (const Unknown &unknown : system.unknowns)
      for (const int c : unknown.components())
      {
        const Expression source = system.source(u, c), given = Variable{Variable::given, c};
        add_tested(-source, u.value(c));
        for (const auto &[flux, slope] : std::views::zip(system.flux(u, c), u.gradient(c)))
          add_tested(flux, slope);
        if (unknown.is_multiplier())
          add_tested(system.discretisation.speed * local_length / local_degree * source / unknown.coupling,
                     source / unknown.coupling);
        else if (system.is_unsteady())
          add_tested(system.capacity(u) * (rate ? *rate * u.value(c) + given : u.slope(c, d)), u.value(c));
        if (u.channels.has_time && !unknown.is_multiplier())
          terms.try_emplace(System::initial_place, u.columns.size()).first->second[u.column(c, 0)] =
              system.capacity(u) * (u.value(c) - given);
      }
  }
  return terms;
}
} // namespace dealnn
