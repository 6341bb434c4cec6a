// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/form/poisson_forms.h>

namespace dealnn
{
namespace
{
/// The harmonic mean on an interface.
Expression diffusion_at(const PoissonEquation &equation, const Place &place)
{
  const Expression &k = equation.k(place.region);
  return place.is_interface() ? 2. / (1. / k + 1. / equation.k(place.neighbour)) : k;
}

Expression stiffness(const PoissonEquation &equation, const Place &place, const double penalty)
{
  return penalty * diffusion_at(equation, place) * local_degree * local_degree / local_length;
}

/// ½γe² − eq, written as a difference of squares.
Term nitsche_term(const Expression &mismatch, const Expression &flux, const Expression &gamma)
{
  return {Channels::gradient, {sqrt(gamma) * mismatch - flux / sqrt(gamma)}, {flux / sqrt(gamma)}};
}
} // namespace

Terms ritz_terms(const PoissonEquation &equation, const double penalty, const double strength)
{
  const Channels channels{equation.domain.dimension(), Channels::gradient};
  const std::vector<Expression> u = unknown_jet(channels), other = unknown_jet(channels, channels.size());
  Terms terms;
  for (const auto &[place, measure] : equation.domain.places())
  {
    Term &term = terms[place];
    const Expression gamma = stiffness(equation, place, penalty);
    if (place.is_interface())
    {
      const Expression slopes = equation.normal_flux(place.region, u) / equation.k(place.region) +
                                equation.normal_flux(place.neighbour, other) / equation.k(place.neighbour);
      term = nitsche_term(u[0] - other[0], diffusion_at(equation, place) * slopes / 2., gamma);
      continue;
    }
    if (equation.is_essential(place))
    {
      term = nitsche_term(u[0] - equation.g(place), equation.normal_flux(place.region, u), gamma);
      continue;
    }
    // Less a constant, so that a high level costs the loss no digits.
    const Expression rise = u[0] - equation.offset;
    term.linear = (equation.mass(place) * equation.offset - equation.load(place)) * rise;
    if (!equation.mass(place).is_zero())
      term.squares.push_back(sqrt(equation.mass(place)) * rise);
    if (!place.is_interior())
      continue;
    term.kind = Channels::gradient;
    term.load = strength * equation.lower_order(u);
    for (int axis = 0; axis < channels.dimension; ++axis)
      term.squares.push_back(sqrt(equation.k(place.region)) * u[1 + axis]);
    if (equation.floats)
      term.linear = term.linear - imbalance * rise;
  }
  return terms;
}

Terms residual_terms(const PoissonEquation &equation, const double penalty, const bool is_loss)
{
  const int d = equation.domain.dimension();
  const std::vector<Expression> u = unknown_jet({d, Channels::laplacian}),
                                other = unknown_jet({d, Channels::gradient}, 1 + d);
  const Expression resolution = Expression(local_length) / local_degree;
  Terms terms;
  for (const auto &[place, measure] : equation.domain.places())
  {
    const Expression &k = equation.k(place.region);
    const Expression gamma = stiffness(equation, place, penalty);
    if (place.is_interior())
      terms[place] = {Channels::laplacian,
                      {equation.interior_residual(place.region, u) /
                       sqrt(k / resolution / resolution + equation.c(place.region))}};
    else if (place.is_interface())
    {
      const Expression flux_jump =
          equation.normal_flux(place.region, u) - equation.normal_flux(place.neighbour, other);
      // A flux's error can escape through the better conductor, but a loss must also hold the poorer one.
      const Expression conductance =
          is_loss ? diffusion_at(equation, place) : k + equation.k(place.neighbour);
      terms[place] = {Channels::gradient,
                      {sqrt(gamma) * (u[0] - other[0]), flux_jump * sqrt(resolution / conductance)}};
    }
    else if (equation.is_essential(place))
      terms[place] = {Channels::value, {sqrt(gamma) * equation.boundary_residual(place, u)}};
    else
    {
      // The weight runs from that of a flux to that of a Dirichlet mismatch as β grows.
      const Expression &beta = equation.beta(place);
      terms[place] = {Channels::gradient,
                      {equation.boundary_residual(place, u) / sqrt(k / resolution + beta * beta / gamma)}};
    }
  }
  return terms;
}
} // namespace dealnn
