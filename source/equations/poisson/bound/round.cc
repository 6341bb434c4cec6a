// SPDX-License-Identifier: LGPL-2.1-or-later

#include "round.h"

#include "evaluated_twice.h"

namespace dealnn
{
namespace
{
/// The correction only gives the lower bound and the flux's aim, so an iterative solve may be rough.
constexpr double correction_accuracy = 1e-2;

/// The squares of the constants by which ‖∇w‖ in the unit cell bounds ‖w − mean‖ there and on a face.
/// docs/verdict.md derives them.
std::pair<double, double> poincare_and_trace(const UnitCell unit)
{
  if (!unit.is_simplex)
    return {1 / (M_PI * M_PI), 1. / 3};
  const double poincare = M_SQRT2 / M_PI;
  return {poincare * poincare, poincare * (unit.dimension * poincare + 2 * M_SQRT2)};
}
} // namespace

Round::Round(const PoissonEquation &equation, const EllipticSystem &system, const Field &field,
             const bool may_be_strong)
  : lifting(equation, system, field), equation(equation), system(system), mesh(system.space.mesh),
    d(equation.domain.dimension()), degree(system.space.degree), residual(equation, &field, may_be_strong),
    own_field(made_of(mesh, &field)),
    is_polynomial(own_field != nullptr && own_field->degree < degree && equation.has_constant_data),
    flux(equation, system), sums(mesh.size()), outflows(mesh.topology->sides.size())
{
}

// The flux and the norms come from the same rule, so that what is left unbalanced has the mean zero.
void Round::integrate(const Partitions &partitions, const ElementField *solution)
{
  if (!is_polynomial)
    mesh.visit(partitions, degree + 1, residual.field, residual.kind(),
               [&](const Index element, const ElementRule &rule, const Matrix &jet)
               { add_residuals(rule, residual.at(rule.points, jet), sums[element].residuals[0]); });
  // The partition adds two degrees or more, and on tetrahedra each further one is costly.
  const int rule_degree =
      2 * degree + (is_polynomial || (d == 3 && mesh.unit().is_simplex && own_field == nullptr) ? 0 : 2);
  const EvaluatedTwice remembering(*residual.field);
  const auto visit = [&](const ElementMesh::Visitor &visitor)
  {
    mesh.visit(is_polynomial ? partitions : partitions.enriched(1, 1), rule_degree,
               own_field == nullptr && d == 3 ? &remembering : residual.field, residual.kind(), visitor);
  };

  Matrix loads = system.zero();
  visit(
      [&](const Index element, const ElementRule &rule, const Matrix &jet)
      {
        const Matrix values = residual.at(rule.points, jet);
        system.add_load(rule, values, loads.col(element));
        flux.add(element, rule, own_field != nullptr ? Matrix(values.leftCols(Residual::e)) : values);
      });
  sum_over_ranks(loads);
  if (!loads.allFinite())
    throw std::domain_error("the network or the data are not finite everywhere");

  const Matrix field_values = own_field != nullptr ? own_field->values_on(mesh, degree) : system.zero();
  const bool is_solved = own_field != nullptr && lifting.is_zero && made_of(mesh, solution) != nullptr;
  correction = is_solved ? system.solve(loads, solution->values - field_values, 1)
                         : system.solve(loads, system.zero(), correction_accuracy);
  flux.solve(loads, correction, field_values + correction);
  visit([&](const Index element, const ElementRule &rule, const Matrix &jet)
        { add_integrals(element, rule, jet); });
}

Bound Round::bound(const Partitions &partitions, const ElementField *solution)
{
  integrate(partitions, solution);
  constexpr double lifting_weight = 4; // What interpolation misses may take only a small share of the bound.
  const Index n = mesh.size();
  Vector squares = Vector::Zero(n), unsettled = squares, liftings = squares;
  indicators = squares;
  Sums total;
  double residuals = 0, from_oscillation = 0;
  const auto [unit_poincare, unit_trace] = poincare_and_trace(mesh.unit());
  for (auto [element, last] = own_share(n); element < last; ++element)
  {
    const Sums &own = sums[element];
    // What is unbalanced counts either by Poincaré's or the trace inequality, or in the potential.
    const double flux_norm = std::sqrt(own.flux);
    double oscillation = 0, potential = 0, absorbed = 0;
    Eigen::Array3d factors(0, 0, 1);
    for (const auto &[side, balance] : own.balances)
    {
      const double constant = own.stretch / own.least_diffusion * balance.density *
                              (side < 0 ? unit_poincare : unit_trace),
                   added = std::sqrt(constant * balance.unbalanced);
      factors[side < 0 ? 0 : 1] = std::max(factors[side < 0 ? 0 : 1], constant);
      const bool absorbs = balance.absorbing - balance.potential < added * (added + 2 * flux_norm);
      oscillation += absorbs ? 0 : added;
      absorbed += absorbs ? std::abs(balance.absorbing - balance.potential) : 0;
      potential += absorbs ? balance.absorbing : balance.potential;
    }
    unsettled[element] = (factors * (own.residuals[0] - own.residuals[1]).abs()).sum();
    residuals += (factors * own.residuals[1]).sum();
    squares[element] = std::pow(flux_norm + oscillation, 2) + potential;
    from_oscillation += oscillation * (oscillation + 2 * flux_norm);
    indicators[element] =
        std::pow(std::sqrt(own.gap) + oscillation, 2) + absorbed + lifting_weight * own.lifting_rest;
    liftings[element] = own.lifting;
    total.lifting_rest += own.lifting_rest;
    total.load += own.load;
    total.energy += own.energy;
  }
  sum_over_ranks(squares, unsettled, liftings, indicators);
  for (double *sum : {&residuals, &from_oscillation, &total.lifting_rest, &total.load, &total.energy})
    sum_over_ranks(sum, 1);

  Bound bound;
  bound.mismatch = std::sqrt(liftings.sum());
  bound.upper = std::hypot(std::sqrt(squares.sum()), bound.mismatch);
  bound.lower = total.energy > 0 ? std::abs(total.load) / std::sqrt(total.energy) : 0;
  constexpr double settled_share = 0.1, lifted_share = 0.05, balanced_share = 0.15; // Of the squared bound.
  is_settled = unsettled.sum() <= settled_share * (residuals + bound.upper * bound.upper);
  is_lifted = total.lifting_rest <= lifted_share * bound.upper * bound.upper;
  is_balanced = from_oscillation <= balanced_share * bound.upper * bound.upper;
  if (!is_settled)
    indicators += unsettled * (indicators.sum() / unsettled.sum());
  describe(squares + liftings, bound);
  return bound;
}

void Round::add_residuals(const ElementRule &rule, const Matrix &values, Eigen::Array3d &squares) const
{
  squares[rule.side < 0 ? 0 : 1] += rule.points.weights.dot(values.col(Residual::r).cwiseAbs2());
  if (values.cols() > Residual::e)
    squares[2] += rule.points.weights.dot(
        residual.diffusion(rule.points, values).inverse_energy(values.rightCols(d)).matrix());
}

void Round::add_shape(const Index element, const ElementRule &rule, Sums &own) const
{
  for (Index q = 0; q < (mesh.is_affine(element) ? 1 : rule.points.size()); ++q)
  {
    Eigen::Matrix3d jacobian = Eigen::Matrix3d::Zero();
    for (int a = 0; a < d; ++a)
      for (int i = 0; i < d; ++i)
        jacobian(i, a) = rule.tangents[a](q, i);
    // Gershgorin's bound on the largest singular value of the map, squared.
    const double largest = (jacobian.transpose() * jacobian).cwiseAbs().rowwise().sum().maxCoeff();
    own.stretch = std::max(own.stretch, largest / std::abs(rule.determinant[q]));
  }
}

void Round::add_integrals(const Index element, const ElementRule &rule, const Matrix &jet)
{
  const Array weights = rule.points.weights;
  if (rule.points.place.is_boundary() && residual.is_strong)
    outflows[rule.side] += rule.points.weights.dot(residual.own_flux(rule.points, jet));
  if (equation.is_essential(rule.points.place))
    return;
  Sums &own = sums[element];
  const bool is_inside = rule.side < 0;
  const Matrix values = residual.at(rule.points, jet), w = rule.jet(degree, correction.col(element));
  const Array mass = values.col(Residual::mass);
  const Diffusion k = residual.diffusion(rule.points, values);
  const auto energy = [&](const Matrix &z)
  {
    return (weights * mass * z.col(0).array().square()).sum() +
           (is_inside ? (weights * k.energy(z.rightCols(d))).sum() : 0);
  };
  if (!is_polynomial)
    add_residuals(rule, values, own.residuals[1]);
  add_shape(element, rule, own);
  own.least_diffusion = std::min(own.least_diffusion, k.least.minCoeff());
  own.energy += energy(w);
  for (Index channel = 0; channel < values.cols() - Residual::r; ++channel)
    own.load += (weights * values.col(Residual::r + channel).array() * w.col(channel).array()).sum();
  if (!lifting.is_zero && (is_inside || !mass.isZero(0)))
  {
    const Matrix rest = lifting.rest(element, rule, jet);
    own.lifting += energy(lifting.interpolated(element, rule) + rest);
    own.lifting_rest += energy(rest);
  }

  Equilibration::Values balanced = flux.at(element, rule);
  const Array left =
      values.col(Residual::r).array() + balanced.supply.array() - mass * balanced.potential.array();
  Balance &balance = own.balances[rule.side];
  balance.unbalanced += (weights * left.square()).sum();
  balance.potential += (weights * mass * balanced.potential.array().square()).sum();
  balance.absorbing += (mass > 0).all()
                           ? (weights * (mass * balanced.potential.array() + left).square() / mass).sum()
                           : INFINITY;
  balance.density = std::max(balance.density, (weights / rule.unit->weights).maxCoeff());
  own.gap += (weights * mass * (balanced.potential - w.col(0)).array().square()).sum();
  if (!is_inside)
    return;
  if (values.cols() > Residual::e)
    balanced.flux += values.rightCols(d);
  own.flux += (weights * k.inverse_energy(balanced.flux)).sum();
  own.gap += (weights * k.inverse_energy(balanced.flux - k.times(w.rightCols(d)))).sum();
}

void Round::describe(const Vector &squares, Bound &bound) const
{
  Vector fluxes = Vector::Zero(static_cast<Index>(equation.parts.size()));
  for (auto [element, last] = own_share(mesh.size()); element < last; ++element)
    for (const int side : mesh.outer_sides(element))
      if (const Place place = mesh.place_of(side); place.is_boundary())
        fluxes[place.part] += outflows[side] + flux.outflow(side);
  sum_over_ranks(fluxes);
  for (const auto &entry : equation.conditions)
    bound.fluxes[entry.first.part] = fluxes[entry.first.part];
  const Matrix densities = squares.transpose().cwiseQuotient(system.volumes.colwise().sum()).cwiseSqrt();
  bound.indicator = std::make_shared<ElementField>(mesh, 1, densities.replicate(mesh.unit().n_nodes(1), 1));
  bound.squares = squares;
}
} // namespace dealnn
