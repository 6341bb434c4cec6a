// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/memory.h>
#include <dealnn/algebra/polynomials.h>
#include <dealnn/algebra/ranks.h>
#include <dealnn/bound/bound.h>
#include <dealnn/bound/equilibration.h>
#include <dealnn/bound/lifting.h>

namespace dealnn
{
namespace
{
/// The upper bound is sharp enough at this multiple of the lower one, with the mismatch counted.
constexpr double wanted_ratio = 1.25;
/// There each refinement costs much more.
constexpr double wanted_ratio_in_3d = 1.4;

/// One element's integrals.
struct Sums
{
  double flux = 0, potential = 0, lifting = 0, lifting_rest = 0;
  /// The norms of what the flux leaves unbalanced, squared: inside, and on each side with its largest area
  /// element.
  double unbalanced = 0;
  std::map<int, std::pair<double, double>> on_sides;
  double defect = 0;
  /// For the correction w: ℓ(w), a(w, w), and the distance of its flux from the equilibrated one.
  double load = 0, energy = 0, gap = 0;
  /// The squared residual inside and on faces, and of e, by the coarser and the finer rule.
  std::array<Eigen::Array3d, 2> residuals{Eigen::Array3d::Zero(), Eigen::Array3d::Zero()};
  /// The largest determinant, and the largest factor by which k|∇w|² must be multiplied to exceed it in the
  /// unit cube.
  double determinant = 0, stretch = 0, least_diffusion = INFINITY;
};

class Round
{
public:
  Round(const PoissonEquation &equation, const ElementMesh &mesh, const int degree, const Field &field,
        const bool may_be_strong)
    : equation(equation), mesh(mesh), d(equation.domain.dimension()), degree(degree),
      residual(equation, &field, may_be_strong), system(equation, mesh, degree + 1, 1e-4),
      lifting(equation, system, field), flux(equation, mesh, degree), sums(mesh.size()),
      outflows(mesh.topology->sides.size())
  {
  }

  /// The first rule gives the flux, and a finer one the bounds.
  void integrate(const Partitions &partitions)
  {
    Matrix loads = system.zero();
    mesh.visit(partitions, degree + 2, residual.field, residual.kind(),
               [&](const Index element, const ElementRule &rule, const Matrix &jet)
               {
                 const Matrix values = residual.at(rule.points, jet);
                 system.add_load(rule, values, loads.col(element));
                 flux.add(element, rule, values);
                 add_residuals(rule, values, sums[element].residuals[0]);
               });
    sum_over_ranks(loads);
    if (!loads.allFinite())
      throw std::domain_error("the network or the data are not finite everywhere");
    correction = system.solve(loads);
    flux.solve();
    mesh.visit(partitions.enriched(1, 1), 2 * degree + 4, residual.field, residual.kind(),
               [&](const Index element, const ElementRule &rule, const Matrix &jet)
               { add_integrals(element, rule, jet); });
  }

  /// Also sets the indicators for the next mesh.
  Bound finish()
  {
    const Index n = mesh.size();
    Vector squares = Vector::Zero(n), defects = squares, unsettled = squares, liftings = squares;
    indicators = squares;
    Sums total;
    double residuals = 0;
    for (auto [element, last] = own_share(n); element < last; ++element)
    {
      const Sums &own = sums[element];
      // The constants of Poincaré's and the trace inequality in the unit cube, 1/π² and 1/3, carried through
      // the map.
      const double stretch = own.stretch / own.least_diffusion,
                   poincare = stretch * own.determinant / (M_PI * M_PI);
      double oscillation = std::sqrt(poincare * own.unbalanced), trace = 0;
      for (const auto &[side, integral] : own.on_sides)
      {
        oscillation += std::sqrt(stretch * integral.second / 3 * integral.first);
        trace = std::max(trace, stretch * integral.second / 3);
      }
      const Eigen::Array3d factors(poincare, trace, 1);
      unsettled[element] = (factors * (own.residuals[0] - own.residuals[1]).abs()).sum();
      residuals += (factors * own.residuals[1]).sum();
      squares[element] = std::pow(std::sqrt(own.flux) + oscillation, 2) + own.potential;
      defects[element] = own.defect;
      indicators[element] = std::pow(std::sqrt(own.gap) + oscillation, 2) + 4 * own.lifting_rest +
                            stretch * own.defect * own.defect;
      liftings[element] = own.lifting;
      total.lifting_rest += own.lifting_rest;
      total.load += own.load;

      total.energy += own.energy;
    }

    sum_over_ranks(squares, defects, unsettled, liftings, indicators);
    for (double *sum : {&residuals, &total.lifting_rest, &total.load, &total.energy})
      sum_over_ranks(sum, 1);

    // The finer rule finds small means, which act on the whole domain.
    const Vector means = tensor_product(
        std::vector(d, Matrix(lagrange_table(degree + 1, gauss_rule(degree + 2).points).transpose() *
                              gauss_rule(degree + 2).weights.matrix())));
    const double from_means =
        1.5 * std::sqrt(std::abs(system.energies(system.solve(means * defects.transpose())).sum()));

    Bound bound;
    bound.mismatch = std::sqrt(liftings.sum());
    bound.upper = std::hypot(std::sqrt(squares.sum()) + from_means, bound.mismatch);
    bound.lower = total.energy > 0 ? std::abs(total.load) / std::sqrt(total.energy) : 0;
    is_settled =
        unsettled.sum() <= 0.1 * (residuals + bound.upper * bound.upper) && from_means <= 0.5 * bound.upper;
    is_sharp =
        is_settled && total.lifting_rest <= 0.05 * bound.upper * bound.upper &&
        bound.upper <= (d == 3 ? wanted_ratio_in_3d : wanted_ratio) * std::hypot(bound.lower, bound.mismatch);
    if (!is_settled)
      indicators += unsettled * (indicators.sum() / unsettled.sum());
    describe(squares + liftings, bound);
    return bound;
  }

  const PoissonEquation &equation;
  const ElementMesh &mesh;
  int d, degree;
  Residual residual;
  EllipticSystem system;
  Lifting lifting;
  Vector indicators;
  bool is_settled = false, is_sharp = false;

private:
  void add_residuals(const ElementRule &rule, const Matrix &values, Eigen::Array3d &squares) const
  {
    squares[rule.side < 0 ? 0 : 1] += rule.points.weights.dot(values.col(Residual::r).cwiseAbs2());
    if (values.cols() > Residual::e)
      squares[2] += rule.points.weights.dot(
          values.rightCols(d).rowwise().squaredNorm().cwiseQuotient(values.col(Residual::diffusion)));
  }

  void add_shape(const ElementRule &rule, Sums &own) const
  {
    // Gershgorin's bound on the largest singular value of the map, squared.
    for (int a = 0; a < d; ++a)
    {
      Array row = Array::Zero(rule.points.size());
      for (int b = 0; b < d; ++b)
        row += rule.tangents.at(a).cwiseProduct(rule.tangents.at(b)).rowwise().sum().array().abs();
      own.stretch = std::max(own.stretch, (row / rule.determinant).maxCoeff());
    }
    own.determinant = std::max(own.determinant, rule.determinant.maxCoeff());
  }

  void add_integrals(const Index element, const ElementRule &rule, const Matrix &jet)
  {
    const Array weights = rule.points.weights;
    if (rule.points.place.is_boundary())
      outflows[rule.side] += rule.points.weights.dot(residual.own_flux(rule.points, jet));
    if (equation.is_essential(rule.points.place))
      return;
    Sums &own = sums[element];
    const bool is_inside = rule.side < 0;
    const Matrix values = residual.at(rule.points, jet), w = rule.jet(degree + 1, correction.col(element));
    const Array k = values.col(Residual::diffusion), mass = values.col(Residual::mass);
    const auto energy = [&](const Matrix &z)
    {
      return (weights * (mass * z.col(0).array().square() +
                         (is_inside ? 1 : 0) * k * z.rightCols(d).rowwise().squaredNorm().array()))
          .sum();
    };
    add_residuals(rule, values, own.residuals[1]);
    add_shape(rule, own);
    own.least_diffusion = std::min(own.least_diffusion, k.minCoeff());
    own.energy += energy(w);
    own.load += rule.points.weights.dot(values.rightCols(values.cols() - Residual::r)
                                            .cwiseProduct(w.leftCols(values.cols() - Residual::r))
                                            .rowwise()
                                            .sum());
    if (is_inside || !mass.isZero(0))
    {
      const Matrix rest = lifting.rest(element, rule, jet);
      own.lifting += energy(lifting.interpolated(element, rule) + rest);
      own.lifting_rest += energy(rest);
    }

    Equilibration::Values balanced = flux.at(element, rule);
    const Array left =
        values.col(Residual::r).array() + balanced.supply.array() - mass * balanced.potential.array();
    own.defect += (weights * left).sum();
    own.potential += (weights * mass * balanced.potential.array().square()).sum();
    own.gap += (weights * mass * (balanced.potential - w.col(0)).array().square()).sum();
    if (!is_inside)
    {
      auto &[square, area] = own.on_sides[rule.side];
      square += (weights * left.square()).sum();
      area = std::max(area, (weights / rule.unit_weights).maxCoeff());
      return;
    }
    own.unbalanced += (weights * left.square()).sum();
    if (values.cols() > Residual::e)
      balanced.flux += values.rightCols(d);
    own.flux += (weights * balanced.flux.rowwise().squaredNorm().array() / k).sum();
    own.gap +=
        (weights *
         (balanced.flux - k.matrix().asDiagonal() * w.rightCols(d)).rowwise().squaredNorm().array() / k)
            .sum();
  }

  void describe(const Vector &squares, Bound &bound) const
  {
    Vector fluxes = Vector::Zero(static_cast<Index>(equation.parts.size()));
    for (auto [element, last] = own_share(mesh.size()); element < last; ++element)
      for (const int side : mesh.outer_sides[element])
        if (const Place place = equation.domain.place_of(mesh.topology->sides[side], *mesh.topology);
            place.is_boundary())
          fluxes[place.part] += outflows[side] + flux.outflow(side);
    sum_over_ranks(fluxes);
    for (const auto &entry : equation.conditions)
      bound.fluxes[entry.first.part] = fluxes[entry.first.part];
    const Matrix densities = squares.transpose().cwiseQuotient(system.volumes.colwise().sum()).cwiseSqrt();
    bound.indicator = std::make_shared<ElementField>(mesh, 1, densities.replicate(1 << d, 1));
  }

  Equilibration flux;
  Matrix correction;
  std::vector<Sums> sums;
  std::vector<double> outflows;
};
} // namespace

MeshBounder::MeshBounder(const PoissonEquation &equation, Effort the_effort, const ElementField *guide)
  : equation(equation), effort(std::move(the_effort)),
    mesh(equation.domain, guide != nullptr ? guide->mesh.topology : equation.domain.mesh()->topology),
    degree(guide != nullptr ? guide->degree - 1 : 0), is_guided(guide != nullptr)
{
}

std::optional<Bound> MeshBounder::operator()(const Field &field, const Partitions &partitions)
try
{
  const int d = equation.domain.dimension();
  if (degree == 0)
  {
    // The error of a network of high degree is itself of high degree.
    const Partition &first = partitions.of(0);
    degree = d == 3 ? 2 : std::clamp(static_cast<int>(first[first.size() - 1].degree) / 2, 3, 6);
    while (degree > 1 && static_cast<double>(mesh.size()) * std::pow(degree + 1, d) >
                             static_cast<double>(effort.max_unknowns) / 3)
      --degree;
  }
  const double per_element = std::pow(degree + 1, d);
  const auto max_elements = [&](const bool is_undecided)
  { return static_cast<Index>(effort.limit(is_undecided) / per_element); };
  obstacle = "the mesh is too large";
  if (static_cast<double>(mesh.size()) * per_element >
      std::min((d == 3 ? 3.5e5 : 1.5e6) * n_ranks(), memory_limit() / (d == 3 ? 2e4 : 3e3)))
    return std::nullopt;
  obstacle = "the Dirichlet data depend on the normal";
  for (const auto &[place, condition] : equation.conditions)
    if (condition.is_essential && equation.g(place).depends_on(Variable::normal))
      return std::nullopt;

  obstacle = "its integrals did not settle on the finest mesh that it may use";
  if (!is_guided)
    mesh = mesh.resolving(partitions, 2.1, max_elements(false) / 2);
  const Partitions with_data = partitions.overlaid(equation.data_rule);
  std::optional<Bound> best;
  for (int n_futile = 0; n_futile < 8;)
  {
    Round round(equation, mesh, degree, field, !is_guided);
    Vector indicators = round.lifting.is_too_coarse;
    if (indicators.isZero(0))
    {
      round.integrate(with_data);
      Bound bound = round.finish();
      const bool is_rounding = bound.upper < negligible;
      bound.upper += is_rounding ? negligible : negligible / 100;
      bound.lower = is_rounding ? 0 : std::max(0., bound.lower - negligible / 100);
      n_futile = best && bound.upper > 0.98 * best->upper ? n_futile + 3 : 0;
      if ((round.is_settled || is_rounding) && std::isfinite(bound.upper))
        best = bound;
      if (round.is_sharp || is_rounding)
        break;
      indicators = round.indicators.allFinite()
                       ? round.indicators
                       : Vector(1 - round.indicators.array().isFinite().cast<double>());
    }
    else
      ++n_futile;
    const Index most = max_elements(best && best->lower < 0.9 * goal && goal < best->upper);
    std::optional<ElementMesh> finer = mesh.refined(indicators, 0.85, most);
    if (!finer || effort.should_stop())
      break;
    mesh = std::move(*finer);
  }
  return best;
}
catch (const std::domain_error &error)
{
  obstacle = error.what();
  return std::nullopt;
}
} // namespace dealnn
