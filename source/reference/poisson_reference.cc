// SPDX-License-Identifier: LGPL-2.1-or-later

#include "unresolved.h"

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/parallel.h>
#include <dealnn/algebra/remembered.h>
#include <dealnn/reference/grading.h>
#include <dealnn/reference/lower_order_solve.h>
#include <dealnn/reference/poisson_reference.h>

namespace dealnn
{
namespace
{
/// An iterative solve that starts from a coarser solution need only remove this much of their distance.
constexpr double accuracy_from_guess = 0.05;

/// Takes a function's moments to its orthonormal modes of the two highest degrees, but at least of degree 2.
const Matrix &to_highest_modes(const UnitCell unit, const int degree)
{
  return remembered(std::pair(unit, degree),
                    [&]
                    {
                      Matrix factor = UnitMatrices::of(unit, degree).mass() / unit.volume();
                      factor_cholesky(factor);
                      Matrix modes = complement(factor.triangularView<Eigen::Lower>().transpose() *
                                                unit.degree_change(std::max(1, degree - 2), degree));
                      solve_triangular(factor, modes, Transpose::first);
                      return modes;
                    });
}

/// The solution of one degree on one mesh.
class Level
{
public:
  Level(const PoissonEquation &equation, const ElementMesh &mesh, const int degree, const double tolerance,
        const ElementField *guess)
    : equation(equation), mesh(mesh), d(equation.domain.dimension()), degree(degree),
      shared_system(std::make_shared<EllipticSystem>(equation, mesh, degree)), system(*shared_system),
      loads(system.zero()), sources(loads), masses(loads)
  {
    const Residual data(equation, nullptr);
    const auto add = [&](const Index element, const ElementRule &rule, const Matrix &none)
    {
      Matrix values = data.at(rule.points, none);
      values.col(Residual::r) -= equation.offset * values.col(Residual::mass);
      system.add_load(rule, values, loads.col(element));
      if (rule.side < 0)
        sources.col(element) = loads.col(element);
      if (!values.col(Residual::mass).isZero(0))
        masses.col(element) +=
            rule.moments(degree, rule.points.weights.cwiseProduct(values.col(Residual::mass)));
    };
    mesh.visit(equation.data_rule, degree + 1, nullptr, Channels::value, add, [&](const Place &place)
               { return !equation.load(place).is_zero() || !equation.mass(place).is_zero(); });
    sum_over_ranks(loads, sources, masses);
    solve(tolerance, guess);
  }

  void estimate(const ElementField &lower, Reference &reference) const
  {
    const Matrix difference = rise.array() - (lower.values_on(mesh, degree).array() - equation.offset);
    const BoundaryMiss miss = boundary_miss(equation, *solution);
    Vector energies = 4 * system.energies(difference).cwiseMax(0) + unresolved_source() +
                      unresolved_loads(equation, mesh, degree) + miss.energies;
    if (!equation.has_smooth_diffusion)
      energies += unresolved_diffusion(equation, mesh).cwiseProduct(system.energies(rise));
    const Vector volumes = system.volumes.colwise().sum();
    const double mass = masses.sum(), mean = system.volumes.cwiseProduct(rise).sum() / volumes.sum();
    const double best_constant = mass > 0 ? masses.cwiseProduct(rise).sum() / mass : 0;
    const double spread = l2_norm(rise.array() - mean, volumes),
                 whole = std::hypot(spread, (mean + equation.offset) * std::sqrt(volumes.sum()));
    const bool is_constant = is_rounding(spread, whole);
    reference.energy_error = std::sqrt(
        energies.sum() / (is_constant ? 1
                                      : std::max(system.energies(rise.array() - best_constant).sum(),
                                                 std::pow(equation.least_energy_size, 2))));
    reference.l2_error = std::hypot(2 * l2_norm(difference, volumes), miss.l2) / divisor(spread, whole);
    // The L² error spreads far from its cause, whereas the energy times an element's size squared stays
    // there.
    const bool is_for_l2 = equation.has_infinite_energy || reference.l2_error > reference.energy_error;
    reference.indicators = energies.array() * volumes.array().pow(is_for_l2 ? 2. / d : 0);
  }

  void measure(Reference &reference) const
  {
    const double offset = equation.offset;
    const Matrix products = system.apply(rise);
    reference.unknowns = system.space.n_unknowns();
    reference.integral = system.volumes.cwiseProduct(solution->values).sum();
    reference.energy = products.cwiseProduct(rise).sum() / 2 - loads.cwiseProduct(rise).sum() -
                       offset * (loads.sum() + offset * masses.sum() / 2);
    reference.fluxes = fluxes(products + of_term - loads);
    reference.solution = solution;
    reference.system = equation.has_term() ? nullptr : shared_system;
  }

  std::shared_ptr<const ElementField> solution;

private:
  void solve(const double tolerance, const ElementField *guess)
  {
    Vector start = Vector::Zero(system.space.n_unknowns());
    if (guess != nullptr)
      start = system.space.unknowns_of(guess->values_on(mesh, degree)).array() - equation.offset;
    for (const auto &[unknown, value] : system.fixed)
      start[unknown] = value - equation.offset;
    rise = system.space.spread(start.array().isFinite().select(start, 0));
    // Without a guess, the start has a steep layer at the Dirichlet boundary.
    const double accuracy_from_zero = std::min(tolerance, 0.1) / (system.fixed.empty() ? 5 : 50);
    if (guess == nullptr || !equation.has_term())
      rise = system.solve(loads, rise, guess != nullptr ? accuracy_from_guess : accuracy_from_zero);
    if (equation.has_term())
      of_term = solve_with_term(equation, system, loads, rise, std::clamp(1e-4 * tolerance, 1e-12, 1e-6));
    solution = std::make_shared<ElementField>(mesh, degree, rise.array() + equation.offset);
  }

  /// As if each element were affine.
  double l2_norm(const Matrix &function, const Vector &volumes) const
  {
    Matrix products(function.rows(), function.cols());
    multiply(UnitMatrices::of(mesh.unit(), degree).mass(), function, products);
    return std::sqrt(std::abs(products.cwiseProduct(function).colwise().sum().dot(volumes)) /
                     mesh.unit().volume());
  }

  /// By symmetry two degrees can give one solution. The source's highest modes then still show the error.
  Vector unresolved_source() const
  {
    const Matrix &to_modes = to_highest_modes(mesh.unit(), degree);
    Matrix modes(to_modes.cols(), sources.cols());
    multiply(to_modes, sources, modes, Transpose::first);
    std::vector<Program> diffusions;
    diffusions.reserve(equation.laws.size());
    for (const auto &law : equation.laws)
      diffusions.emplace_back(std::vector{law.diffusion.expression});
    Vector squares = modes.colwise().squaredNorm();
    for_each_index(mesh.size(),
                   [&](const Index element)
                   {
                     if (squares[element] > 0)
                       squares[element] *= std::pow(system.volumes.col(element).sum(), 2. / d - 1) /
                                           (4 * degree * degree) /
                                           mesh.centre(element).run(diffusions[mesh.region(element)])(0, 0);
                   });
    return squares;
  }

  /// On Dirichlet faces the gradient's flux is corrected by the vertices' reactions, which makes it
  /// conservative.
  std::map<int, double> fluxes(const Matrix &residual) const
  {
    const Residual data(equation, nullptr);
    const LagrangeSpace hats(mesh, 1);
    Matrix unmet = UnitRule::at_nodes(mesh.unit(), -1, degree)->moments(1, residual);
    std::map<int, Matrix> areas;
    Vector sums = Vector::Zero(std::ssize(equation.parts));
    for (const auto &[place, condition] : equation.conditions)
      if (condition.is_essential)
        areas.try_emplace(place.part, Matrix::Zero(hats.n_local(), mesh.size()));
    const auto add = [&](const Index element, const ElementRule &rule)
    {
      const Place &place = rule.points.place;
      const Matrix values = rule.points.weights.asDiagonal() * data.at(rule.points, {}),
                   u = rule.jet(degree, rise.col(element));
      if (!equation.is_essential(place))
      {
        sums[place.part] += values.col(Residual::r).sum() -
                            values.col(Residual::mass).dot((u.col(0).array() + equation.offset).matrix());
        return;
      }
      const Vector flux = values.col(Residual::diffusion)
                              .cwiseProduct(u.rightCols(d).cwiseProduct(rule.points.normals).rowwise().sum());
      sums[place.part] += flux.sum();
      unmet.col(element) -= rule.moments(1, flux);
      areas.at(place.part).col(element) += rule.moments(1, rule.points.weights);
    };
    for (Index element = 0; element < mesh.size(); ++element)
      for (const int side : mesh.outer_sides(element))
        if (const Place place = mesh.place_of(side); equation.is_essential(place) ||
                                                     !equation.load(place).is_zero() ||
                                                     !equation.mass(place).is_zero())
          mesh.for_each_rule(element, side, equation.data_rule.at(place), degree + 1,
                             [&](const ElementRule &rule) { add(element, rule); });

    Array total = Array::Zero(hats.n_unknowns());
    for (const auto &entry : areas)
      total += hats.gather(entry.second).array();
    const Vector reactions = (total > 0).select(hats.gather(unmet).array() / total, 0);
    std::map<int, double> result;
    for (const auto &entry : equation.conditions)
    {
      const int part = entry.first.part;
      result[part] = sums[part] + (areas.contains(part) ? reactions.dot(hats.gather(areas.at(part))) : 0);
    }
    return result;
  }

  const PoissonEquation &equation;
  const ElementMesh &mesh;
  int d, degree;
  std::shared_ptr<EllipticSystem> shared_system;
  EllipticSystem &system;
  /// `rise` is the solution less the equation's offset, which would cost digits.
  Matrix loads, sources, masses, rise, of_term = system.zero();
};
} // namespace

std::shared_ptr<const ElementField> solve_on(const PoissonEquation &equation, const ElementMesh &mesh,
                                             const int degree, const double tolerance,
                                             const ElementField *guess)
{
  return Level(equation, mesh, degree, tolerance, guess).solution;
}

Reference reference_above(const PoissonEquation &equation, const ElementField &lower, const double tolerance)
{
  const Level level(equation, lower.mesh, lower.degree + 1, tolerance, &lower);
  Reference reference;
  level.estimate(lower, reference);
  level.measure(reference);
  return reference;
}

ElementMesh first_elements(const Domain &domain)
{
  ElementMesh mesh(domain, domain.mesh()->topology);
  for (int level = 0; level < domain.mesh()->refinements || mesh.size() < 8; ++level)
    mesh = mesh.refined(std::vector<bool>(mesh.size(), true));
  // On an element that spans a thin part, symmetry can give two degrees the same solution, and so hide the
  // error.
  std::vector<bool> spans(mesh.size());
  for (Index element = 0; element < mesh.size() && !mesh.unit().is_simplex; ++element)
  {
    std::array<int, 3> n_outer{};
    for (const int side : mesh.outer_sides(element))
      spans[element] = ++n_outer.at(mesh.topology->sides[side].face / 2) == 2 || spans[element];
  }
  return std::count(spans.begin(), spans.end(), true) > 0 ? mesh.refined(spans) : mesh;
}

std::optional<Reference> solve_reference(const PoissonEquation &equation, const double tolerance,
                                         const Effort &effort)
{
  const Mesh &cells = *equation.domain.mesh();
  const int d = cells.dimension();
  const double n_cells = std::ldexp(static_cast<double>(cells.cells.size()), d * cells.refinements);
  const auto unknowns = [&](const int degree) { return n_cells * cells.unit().unknowns_per_element(degree); };
  const auto most_elements = [&](const int degree)
  { return static_cast<double>(elements_in_memory(cells, degree, equation.has_term())); };
  int degree = std::clamp(static_cast<int>(std::lround(1.4 - std::log10(tolerance))), 3, d == 3 ? 5 : 8);
  // On a fine mesh a lower degree is enough, unless the solution is singular, where no degree is.
  while (degree > 3 && unknowns(degree) > 40000)
    --degree;
  while (degree > 2 &&
         (n_cells > most_elements(degree) ||
          unknowns(degree) > static_cast<double>(effort.max_unknowns) * (degree == 3 ? 1.3 : 0.5)))
    --degree;
  if (n_cells > most_elements(degree))
    return std::nullopt;

  ElementMesh mesh = first_elements(equation.domain);
  std::optional<Reference> last;
  for (;;)
  {
    double error = INFINITY;
    try
    {
      const Abortable abortable([&] { return last && effort.is_due(); });
      if (last)
        last->system.reset();
      last = reference_above(
          equation,
          *solve_on(equation, mesh, degree - 1, tolerance / 10, last ? last->solution.get() : nullptr),
          tolerance);
      error = std::max(equation.has_infinite_energy ? 0 : last->energy_error, last->l2_error);
    }
    catch (const std::domain_error &)
    {
      // Newton's method may only need a finer mesh.
      if (last)
        return last;
      if (!equation.has_term() || mesh.size() > 1000)
        throw;
    }
    if (error <= std::max(tolerance / 5, 1e-11) || effort.should_stop())
      return last;
    const double allowed = effort.limit(error > 2 * tolerance) / cells.unit().unknowns_per_element(degree);
    std::optional<ElementMesh> finer =
        graded(equation, mesh, last ? last->indicators : Vector::Ones(mesh.size()),
               std::clamp(1 - std::pow(tolerance / 7 / error, 2), 0.5, 0.95),
               static_cast<Index>(std::min(allowed, most_elements(degree))));
    if (!finer)
      return last;
    mesh = std::move(*finer);
  }
}
} // namespace dealnn
