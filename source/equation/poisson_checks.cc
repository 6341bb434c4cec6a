// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/equation/poisson.h>
#include <dealnn/field/formula_field.h>

namespace dealnn
{
namespace
{

Expression absolute(const Expression &a)
{
  return Expression::apply(Operation::abs, {a});
}

} // namespace

void PoissonEquation::check_data(const Batches &batches) const
{
  for (int region = 0; region < laws.size(); ++region)
  {
    const auto inside = [&](const Place &place) { return place == Place{region}; };
    if (exact)
      check_values(*exact, Sign::any, batches, inside);
    check_values(laws[region].diffusion, Sign::positive, batches,
                 [&](const Place &place) { return place.region == region; });
    check_values(laws[region].reaction, Sign::not_negative, batches, inside);
    check_values(laws[region].source, Sign::any, batches, inside);
  }
  for (const auto &entry : conditions)
  {
    const auto there = [&](const Place &place) { return place == entry.first; };
    check_values(entry.second.coefficient, Sign::not_negative, batches, there);
    check_values(entry.second.value, Sign::any, batches, there);
  }
}

void PoissonEquation::check_anchors(const Batches &batches)
{
  std::set<Place> anchors;
  for (const auto &[place, measure] : domain.places())
    if (is_essential(place) ||
        (!mass(place).is_zero() && integrate({{place, {mass(place)}}}, batches)[0] > 0))
      anchors.insert(place);
  floats = anchors.empty();
  if (domain.mesh() == nullptr)
    return;

  const Mesh &mesh = *domain.mesh();
  const std::vector<int> pieces = connected_pieces(mesh);
  std::set<int> loose(pieces.begin(), pieces.end());
  if (loose.size() == 1)
    return;
  require_no_contact(pieces);
  for (const Side &side : mesh.topology->sides)
    if (anchors.count(domain.place_of(side, *mesh.topology)) +
            anchors.count({domain.region_of(side.element)}) >
        0)
      loose.erase(pieces[side.element]);
  if (!loose.empty())
    throw InputError(
        "Domain/Mesh file",
        "the mesh falls into pieces that share no face, and nothing fixes the level of u on the piece at " +
            Points(mesh.cells[*loose.begin()].nodes).describe(0) +
            ". Join the pieces, or give each a Dirichlet or Robin boundary");
}

void PoissonEquation::balance(const Batches &batches, const double tolerance)
{
  Integrands integrands;
  for (const auto &[place, measure] : domain.places())
    integrands[place] = {place.is_interior() ? load(place) : 0., place.is_interior() ? 0. : load(place),
                         absolute(load(place))};
  const Vector sums = integrate(integrands, batches);
  // The last digits of the sums are those of the quadrature.
  const Vector again =
      integrate(integrands, domain.mesh() != nullptr
                                ? domain.batches(Partitions(Partition(domain.box(), 19)).overlaid(data_rule))
                                : domain.survey(23));
  const double doubt =
      10 * (sums - again).head(2).cwiseAbs().sum() +
      (domain.mesh() != nullptr ? std::max(1e-10, std::min(tolerance, 1e-2) / 10) : 0.03) * sums[2];
  if (std::abs(sums[0] + sums[1]) > doubt)
    throw InputError(
        laws[0].source.key,
        std::format(
            "there is no solution: nothing fixes the level of u, and the source, {:.6g} in all, and the "
            "inflow through the "
            "boundary, {:.6g}, do not balance. Add a Dirichlet or Robin boundary, or make them sum to zero",
            sums[0], sums[1]));
  // What little is left, as from typed digits or a faceted circle, is spread over the domain.
  for (Law &law : laws)
    law.source.expression =
        law.source.expression - (domain.mesh() != nullptr ? (again[0] + again[1]) / domain.measure() : 0.);
}

void PoissonEquation::estimate_size(const Batches &batches)
{
  Integrands integrands;
  for (const auto &[place, measure] : domain.places())
    integrands[place] = is_essential(place) ? std::vector<Expression>{1., g(place), 0., 0.}
                                            : std::vector<Expression>{0., 0., mass(place), load(place)};
  const Vector sums = integrate(integrands, batches);
  offset = sums[0] > 0 ? sums[1] / sums[0] : (floats ? 0 : sums[3] / sums[2]);
  std::vector<Expression> level(1 + domain.dimension());
  level[0] = offset;

  const double length = domain.dimension() * domain.measure() / domain.boundary_measure();
  for (const auto &[place, measure] : domain.places())
  {
    const Expression stiffness =
        k(place.region) * (place.is_interior() ? 4. * domain.dimension() / length / length : 2 / length) +
        mass(place);
    const Expression response =
        is_essential(place)
            ? g(place) - offset
            : (load(place) - mass(place) * offset - (place.is_interior() ? lower_order(level) : 0.)) /
                  stiffness;
    integrands[place] = {response * response /
                         (place.is_interior() ? domain.measure() : domain.boundary_measure())};
  }
  scale = std::sqrt(integrate(integrands, batches)[0]);
  if (has_term() && !std::isfinite(scale))
    throw InputError("Equation", std::format("the term '{:.200}' is not finite everywhere for u = {:.6g}",
                                             term_text, offset));
  has_constant_solution = !(scale > 1e-13 * std::abs(offset));
  if (has_constant_solution)
    scale = 1e-13 * std::abs(offset) + 1e-30;
}

void PoissonEquation::check_exact_solution(const Batches &batches, const double tolerance) const
{
  const std::vector<Expression> u = exact_jet(*exact);
  Expression slope;
  for (int axis = 0; axis < domain.dimension(); ++axis)
    slope = slope + u[1 + axis] * u[1 + axis];
  const double length = domain.dimension() * domain.measure() / domain.boundary_measure();
  Integrands sizes, supplies;
  for (int region = 0; region < laws.size(); ++region)
    sizes[{region}] = {(has_infinite_energy ? scale * scale / length / length : slope) / domain.measure()};
  const double variation = length * std::sqrt(integrate(sizes, batches)[0]) + 1e-6 * std::abs(offset);

  for (const auto &[place, measure] : domain.places())
  {
    const Expression flux = k(place.region) * variation / length;
    // On a cut along a jump of k, a formula cannot tell the two sides apart.
    if (place.is_interface() && origins[place.region] == origins[place.neighbour])
      continue;
    Expression residual, size;
    std::string what;
    if (place.is_interior())
      std::tie(residual, size, what) = std::tuple(interior_residual(place.region, u),
                                                  absolute(load(place)) + flux / length, "the equation");
    else if (place.is_interface())
      std::tie(residual, size, what) =
          std::tuple(normal_flux(place.region, u) - normal_flux(place.neighbour, u), flux,
                     "the continuity of the flux between materials");
    else
      std::tie(residual, size, what) = std::tuple(
          boundary_residual(place, u), is_essential(place) ? variation : flux + beta(place) * variation,
          std::format("the condition {} on {}", parts[place.part].description,
                      parts[place.part].names.empty() ? "the unnamed faces"
                                                      : "'" + parts[place.part].names + "'"));
    const Vector squares = integrate({{place, {residual * residual, size * size}}}, batches);
    if (!(squares[0] <= std::pow(std::clamp(tolerance / 10, 1e-8, 1e-3), 2) * squares[1]))
      throw InputError(exact->key, std::format("it fails {}: the residual has a root mean square of {:.3g}",
                                               what, std::sqrt(squares[0] / measure)));
    const Expression supply = place.is_interior() ? f(place.region) - c(place.region) * u[0] - lower_order(u)
                                                  : (place.is_boundary() ? normal_flux(place.region, u) : 0.);
    supplies[place] = {supply, absolute(supply) + (place.is_boundary() ? flux : 0.)};
  }
  // A kink or a pole solves the equation almost everywhere, but hides a source.
  if (const Vector sums = integrate(supplies, batches);
      domain.mesh() != nullptr && !has_infinite_energy && std::abs(sums[0]) > 0.02 * sums[1])
    throw InputError(exact->key, std::format("its flux through the boundary misses the source by {:.3g}: it "
                                             "has a kink or a pole that the equation does not have",
                                             std::abs(sums[0])));
}
} // namespace dealnn
