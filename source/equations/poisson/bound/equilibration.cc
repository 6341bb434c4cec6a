// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/parallel.h>
#include <dealnn/equations/poisson/bound/equilibration.h>

#include <Eigen/LU>

#include <ranges>

namespace dealnn
{
namespace
{
/// The mean of the metric serves for the energy's matrix if the metric varies by less than this share. That
/// matrix only steers corrections, so its error costs no more sharpness than this share squared.
constexpr double steady_metric = 0.2;

Vector times(const ConstMatrixView &matrix, const ConstMatrixView &columns,
             const Transpose transpose = Transpose::none)
{
  Vector result(transpose == Transpose::first ? matrix.cols() : matrix.rows());
  multiply(matrix, Vector::Map(columns.data(), columns.size()), result, transpose);
  return result;
}

/// A flux in space from its components in the unit cell (Piola's map).
Matrix flux_at(const ElementRule &rule, const Matrix &in_unit)
{
  Matrix flux(in_unit.rows(), in_unit.cols());
  combine(rule.tangents, in_unit, flux);
  flux.array().colwise() *= Array(rule.determinant.abs().inverse());
  return flux;
}
} // namespace

bool Equilibration::Part::open(const double conductance)
{
  constexpr double least_mass = 1e-24; // Of the conductance. A weaker reaction takes nothing out.
  if (mass.size() == 0 || !(mass(0, 0) > least_mass * conductance))
    return false;
  // The first unknown is the total that is taken out, and the others leave that total as it is.
  from_unknowns = Matrix::Identity(mass.rows(), mass.rows());
  from_unknowns.row(0) = -mass.row(0) / mass(0, 0);
  from_unknowns /= mass(0, 0);
  return true;
}

Matrix Equilibration::Part::energy() const
{
  constexpr double ridge = 1e-10; // The coefficient may be zero on most of the part.
  return congruent(mass + ridge * mass(0, 0) * Matrix::Identity(mass.rows(), mass.rows()), from_unknowns);
}

Equilibration::Equilibration(const PoissonEquation &equation, const EllipticSystem &system)
  : equation(equation), system(system), mesh(system.space.mesh),
    basis(FluxBasis::of(mesh.unit(), system.space.degree - 1)), coefficients(equation, nullptr),
    d(equation.domain.dimension()), degree(system.space.degree),
    faces(
        mesh, basis,
        [&](const int side)
        {
          return equation.is_essential(mesh.place_of(side)) || !equation.mass(mesh.place_of(side)).is_zero();
        },
        [&](const Index element) { return !equation.c(mesh.region(element)).is_zero(); }),
    locals(mesh.size()), sides(mesh.topology->sides.size())
{
}

const FluxBasis::Polynomials &Equilibration::polynomials_on(const int side) const
{
  return side < 0 ? basis.potentials : basis.traces[basis.unit.face_index(mesh.topology->sides[side].face)];
}

Vector Equilibration::nearest_flux(const ElementRule &rule, const Matrix &field) const
{
  Matrix in_unit(field.rows(), d);
  project_on(rule.cotangents, field, in_unit);
  in_unit.array().colwise() *= rule.points.weights.array();
  return times(basis.projection, rule.unit->moments(degree, in_unit));
}

Vector Equilibration::products_with(const ElementRule &rule, const Matrix &field) const
{
  Matrix in_unit(field.rows(), d);
  project_on(rule.tangents, field, in_unit);
  in_unit.array().colwise() *= rule.unit->weights;
  return times(basis.nodal, rule.unit->moments(degree, in_unit), Transpose::first);
}

void Equilibration::add(const Index element, const ElementRule &rule, const Matrix &residual)
{
  const auto add_to = [](auto &sum, auto &&term) { sum = sum.size() == 0 ? term : (sum + term).eval(); };
  Local &local = locals[element];
  Part &part = rule.side < 0 ? local.inside : sides[rule.side];
  const Matrix &polynomials = polynomials_on(rule.side).nodal;
  const Vector &weights = rule.points.weights;
  add_to(part.load, times(polynomials, rule.moments(degree, weights.cwiseProduct(residual.col(Residual::r))),
                          Transpose::first));
  if (!residual.col(Residual::mass).isZero(0))
  {
    const Matrix table = rule.unit->values(degree, polynomials);
    if (part.mass.size() == 0)
      part.mass.setZero(table.cols(), table.cols());
    multiply(table, Vector(weights.cwiseProduct(residual.col(Residual::mass))).asDiagonal() * table,
             part.mass, Transpose::first, 1);
  }
  if (residual.cols() > Residual::e)
  {
    add_to(local.coefficients, nearest_flux(rule, -residual.rightCols(d)));
    add_to(local.gradient,
           products_with(rule,
                         coefficients.diffusion(rule.points, residual).inverse_times(residual.rightCols(d))));
  }
}

Matrix Equilibration::aim(const Index element, const Vector &whole)
{
  struct Sampled
  {
    ElementRule rule;
    Diffusion k;
    Matrix slopes, metric;
  };
  Local &local = locals[element];
  if (local.coefficients.size() == 0)
    local.coefficients = local.gradient = Vector::Zero(basis.size());
  const auto pairs = axis_pairs(d);
  std::vector<Sampled> all;
  Vector mean = Vector::Zero(std::ssize(pairs));
  mesh.for_each_rule(
      element, -1, equation.coefficient_rule.of(0), 2 * degree,
      [&](ElementRule &&rule)
      {
        Diffusion k = coefficients.diffusion(rule.points, coefficients.at(rule.points, {}));
        const Array factor = rule.determinant.abs().inverse();
        Matrix slopes = rule.jet(degree, whole).rightCols(d), metric(factor.size(), pairs.size());
        local.coefficients += nearest_flux(rule, k.times(slopes));
        for (Index a = 0; a < d; ++a)
        {
          Matrix products(factor.size(), d);
          project_on(rule.tangents, k.inverse_times(rule.tangents.at(a)), products);
          metric.middleCols(a * (a + 1) / 2, a + 1) = products.leftCols(a + 1).array().colwise() * factor;
        }
        mean += metric.transpose().lazyProduct(rule.unit->weights.matrix()) / basis.unit.volume();
        all.emplace_back(std::move(rule), std::move(k), std::move(slopes), std::move(metric));
      });

  // The metric's variation is measured in the mean's own terms, so that a flat element's thin axis counts
  // too.
  Eigen::Matrix3d tensor = Eigen::Matrix3d::Identity();
  const auto fill = [&](const auto &entries)
  {
    for (const auto &[term, pair] : std::views::enumerate(pairs))
      tensor(pair[0], pair[1]) = tensor(pair[1], pair[0]) = entries[term];
  };
  fill(mean);
  const Eigen::Matrix3d inverse = tensor.inverse();
  const bool is_constant = mesh.is_affine(element) && equation.constant_diffusion(mesh.region(element));
  double variation = 0;
  const Matrix nodal = times(basis.nodal, local.coefficients).reshaped(whole.size(), d);
  for (const auto &[rule, k, slopes, metric] : all)
  {
    local.gradient +=
        products_with(rule, k.inverse_times(flux_at(rule, rule.unit->values(degree, nodal))) - slopes);
    for (Index q = 0; q < slopes.rows() && !is_constant; ++q)
    {
      fill(metric.row(q));
      const Eigen::Matrix3d change = inverse * tensor - Eigen::Matrix3d::Identity();
      variation +=
          rule.unit->weights[q] * change.cwiseProduct(change.transpose()).sum() / (d * basis.unit.volume());
    }
  }
  Matrix energy = Matrix::Zero(basis.size(), basis.size());
  if (variation <= steady_metric * steady_metric)
  {
    multiply(basis.masses, mean, Vector::Map(energy.data(), energy.size()));
    return energy;
  }
  for (const auto &[rule, k, slopes, metric] : all)
  {
    Matrix table = rule.unit->values(degree, Matrix::Map(basis.nodal.data(), whole.size(), d * basis.size()));
    const Array roots = rule.points.weights.array().sqrt();
    for (Index j = 0; j < basis.size(); ++j)
      table.middleCols(j * d, d) =
          k.inverse_root_times(flux_at(rule, table.middleCols(j * d, d))).array().colwise() * roots;
    add_gram(Matrix::Map(table.data(), d * slopes.rows(), basis.size()), 1, energy);
  }
  return energy.selfadjointView<Eigen::Lower>();
}

void Equilibration::eliminate(const Index element, const Matrix &energy)
{
  Local &local = locals[element];
  FluxSystem::Element &result = faces.elements[element];
  const Index n_traces = basis.n_traces, n_free = n_traces + basis.n_bubbles,
              n_divergence = basis.size() - n_free;
  const bool reacts = local.inside.open(1 / energy(0, 0));

  // The divergence is given, unless a reaction's unknowns move it.
  const Vector supply = local.inside.supply(),
               change = supply.tail(n_divergence) - local.coefficients.tail(n_divergence);
  Vector gradient = local.gradient + times(energy.rightCols(n_divergence), change);
  result.demand = supply[0];
  result.constant = change.dot((gradient + local.gradient).tail(n_divergence));
  const Index n_outer = n_traces + (reacts ? 1 : 0);
  Matrix with_reaction;
  if (reacts)
  {
    // The unknowns are the outflows, the reaction's first and its others, and the bubbles.
    const Index n_potential = n_divergence + 1;
    Matrix to_flux = Matrix::Zero(basis.size(), basis.size() + 1);
    to_flux.topLeftCorner(n_traces, n_traces).setIdentity();
    to_flux.middleRows(n_traces, basis.n_bubbles).rightCols(basis.n_bubbles).setIdentity();
    to_flux.bottomRows(n_divergence).middleCols(n_traces, n_potential) =
        local.inside.mass.bottomRows(n_divergence) * local.inside.from_unknowns;
    with_reaction = congruent(energy, to_flux);
    with_reaction.block(n_traces, n_traces, n_potential, n_potential) += local.inside.energy();
    gradient = times(to_flux, gradient, Transpose::first);
  }
  const ConstMatrixView matrix =
      reacts ? ConstMatrixView(with_reaction) : ConstMatrixView(energy.topLeftCorner(n_free, n_free));
  const Index n_inner = matrix.rows() - n_outer;

  Matrix factor = matrix.bottomRightCorner(n_inner, n_inner), coupling(n_inner, n_outer + 1),
         rest(n_outer + 1, n_outer + 1);
  coupling.leftCols(n_outer) = -matrix.bottomLeftCorner(n_inner, n_outer);
  coupling.col(n_outer) = -gradient.segment(n_outer, n_inner);
  if (!factor_cholesky(factor))
    throw std::domain_error("an element is too distorted for the equilibrated flux");
  Matrix inverse = Matrix::Identity(n_inner, n_inner);
  solve_cholesky(factor, inverse);
  local.response.resize(n_inner, n_outer + 1);
  multiply(inverse, coupling, local.response);
  multiply(coupling, local.response, rest, Transpose::first);
  result.gradient = gradient.head(n_outer) - rest.col(n_outer).head(n_outer);
  result.constant -= rest(n_outer, n_outer);
  result.scale = energy(0, 0);
  result.matrix =
      ((matrix.topLeftCorner(n_outer, n_outer) - rest.topLeftCorner(n_outer, n_outer)) * (1 / result.scale))
          .cast<float>();
  constexpr float ridge = 1e-6F; // Rounding must leave it positive definite.
  result.matrix.diagonal() *= 1 + ridge;
  result.preferred = result.fixed = Vector::Zero(n_outer);
  result.preferred.head(n_traces) = local.coefficients.head(n_traces);
  local.gradient = Vector();
}

void Equilibration::connect(const Index element, const Vector &correction)
{
  FluxSystem::Element &result = faces.elements[element];
  for (const int side : mesh.outer_sides(element))
  {
    Part &part = sides[side];
    part.potential = polynomials_on(side).projection.lazyProduct(correction);
    result.fixed.segment(basis.unit.face_index(mesh.topology->sides[side].face) * basis.n_face,
                         basis.n_face) -= part.supply();
    if (equation.mass(mesh.place_of(side)).is_zero())
      continue;
    const Matrix zero = Matrix::Zero(basis.n_face, basis.n_face);
    faces.exchanges[side] =
        part.open(1 / result.scale)
            ? FluxSystem::Exchange{-part.mass.lazyProduct(part.from_unknowns), part.energy()}
            : FluxSystem::Exchange{zero, zero};
  }
}

void Equilibration::substitute(const Index element)
{
  Local &local = locals[element];
  const Vector outflows = faces.outflows(element);
  const Index n_outer = outflows.size();
  const Vector inner = local.response.leftCols(n_outer) * (outflows - faces.elements[element].preferred) +
                       local.response.col(n_outer);
  if (const Index n_potential = local.inside.from_unknowns.cols(); n_potential > 0)
    local.inside.potential +=
        local.inside.from_unknowns *
        (Vector(n_potential) << outflows.tail(1), inner.head(n_potential - 1)).finished();
  local.coefficients.head(basis.n_traces) = outflows.head(basis.n_traces);
  local.coefficients.segment(basis.n_traces, basis.n_bubbles) += inner.tail(basis.n_bubbles);
  const Vector supply = local.inside.supply();
  local.coefficients.tail(supply.size() - 1) = supply.tail(supply.size() - 1);
  for (const int side : mesh.outer_sides(element))
    if (sides[side].from_unknowns.size() > 0)
      sides[side].potential += sides[side].from_unknowns * faces.unknowns_on(side);
  local.response = Matrix();
  faces.elements[element] = {};
}

void Equilibration::solve(const Matrix &loads, const Matrix &correction, const Matrix &whole)
{
  const double excess = system.excess(loads);
  const Matrix products = system.apply(correction),
               unmet = UnitRule::at_nodes(mesh.unit(), -1, degree)
                           ->moments(1, products - loads + excess * system.volumes);
  for_own_indices(mesh.size(),
                  [&](const Index element)
                  {
                    Part &inside = locals[element].inside;
                    if (excess != 0)
                      inside.load -=
                          excess * basis.potentials.nodal.transpose() * system.volumes.col(element);
                    inside.potential = times(basis.potentials.projection, correction.col(element));
                    eliminate(element, aim(element, whole.col(element)));
                    connect(element, correction.col(element));
                    faces.elements[element].demand_shares = unmet.col(element);
                  });
  faces.solve(std::abs(products.cwiseProduct(correction).sum()));
  for_own_indices(mesh.size(), [&](const Index element) { substitute(element); });
}

Equilibration::Values Equilibration::at(const Index element, const ElementRule &rule) const
{
  const Local &local = locals[element];
  const bool is_inside = rule.side < 0;
  const Part &part = is_inside ? local.inside : sides[rule.side];
  const Matrix &polynomials = polynomials_on(rule.side).nodal;
  Matrix nodal(polynomials.rows(), is_inside ? 2 + d : 2), moments(polynomials.cols(), 2);
  moments << part.potential, part.supply();
  multiply(polynomials, moments, nodal.leftCols(2));
  if (is_inside)
    multiply(basis.nodal, local.coefficients, Vector::Map(&nodal(0, 2), d * nodal.rows()));
  const Matrix values = rule.unit->values(degree, nodal);
  const double measure = (is_inside ? basis.unit : basis.unit.face_cell()).volume();
  return {values.col(0), values.col(1).array() * rule.unit->weights / (measure * rule.points.weights.array()),
          is_inside ? flux_at(rule, values.rightCols(d)) : Matrix()};
}

double Equilibration::outflow(const int side) const
{
  const Side &own = mesh.topology->sides[side];
  return locals[own.element].coefficients[basis.unit.face_index(own.face) * basis.n_face];
}
} // namespace dealnn
