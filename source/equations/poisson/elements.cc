// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/memory.h>
#include <dealnn/equations/poisson/elements.h>
#include <dealnn/reference/unresolved.h>

namespace dealnn
{
namespace
{
/// An iterative solve that starts from a coarser solution need only remove this much of their distance.
constexpr double accuracy_from_guess = 0.05;

/// The solution of one degree on one mesh.
class Level
{
public:
  Level(const PoissonEquation &equation, const ElementMesh &mesh, const int degree, const double tolerance,
        const ElementField *guess)
    : equation(equation), mesh(mesh), d(equation.domain.dimension()), degree(degree),
      shared_system(std::make_shared<EllipticSystem>(equation, mesh, degree)), system(*shared_system),
      loads(system.zero()), masses(loads)
  {
    const Residual data(equation, nullptr);
    const auto add = [&](const Index element, const ElementRule &rule, const Matrix &none)
    {
      Matrix values = data.at(rule.points, none);
      values.col(Residual::r) -= equation.offset() * values.col(Residual::mass);
      system.add_load(rule, values, loads.col(element));
      if (!values.col(Residual::mass).isZero(0))
        masses.col(element) +=
            rule.moments(degree, rule.points.weights.cwiseProduct(values.col(Residual::mass)));
    };
    mesh.visit(equation.data_rule, degree + 1, nullptr, Channels::value, add, [&](const Place &place)
               { return !equation.load(place).is_zero() || !equation.mass(place).is_zero(); });
    sum_over_ranks(loads, masses);
    solve(tolerance, guess);
  }

  void estimate(const ElementField &lower, Reference &reference) const
  {
    const Matrix difference = rise.array() - (lower.values_on(mesh, degree).array() - equation.offset());
    const Vector volumes = system.volumes.colwise().sum();
    const Unresolved miss(equation, *solution, true, volumes, [&] { return system.energies(rise); });
    const Vector energies = 4 * system.energies(difference).cwiseMax(0) + miss.energies;
    const double mass = masses.sum(), mean = system.volumes.cwiseProduct(rise).sum() / volumes.sum();
    const double best_constant = mass > 0 ? masses.cwiseProduct(rise).sum() / mass : 0;
    const double spread = l2_norm(rise.array() - mean, volumes),
                 whole = std::hypot(spread, (mean + equation.offset()) * std::sqrt(volumes.sum()));
    const bool is_constant = is_rounding(spread, whole);
    reference.errors["energy"] = std::sqrt(
        energies.sum() / (is_constant ? 1
                                      : std::max(system.energies(rise.array() - best_constant).sum(),
                                                 std::pow(equation.least_energy_size, 2))));
    reference.errors["l2"] = std::hypot(2 * l2_norm(difference, volumes), miss.l2) / divisor(spread, whole);
    // The L² error spreads far from its cause, whereas the energy times an element's size squared stays
    // there.
    const bool is_for_l2 =
        equation.has_infinite_energy || reference.errors["l2"] > reference.errors["energy"];
    reference.indicators = energies.array() * volumes.array().pow(is_for_l2 ? 2. / d : 0);
  }

  void measure(Reference &reference) const
  {
    const double offset = equation.offset();
    const Matrix products = system.apply(rise);
    reference.unknowns = system.space.n_unknowns();
    reference.readings[{"integral", -1}] = {system.volumes.cwiseProduct(solution->values).sum()};
    reference.readings[{"energy", -1}] = {products.cwiseProduct(rise).sum() / 2 -
                                          loads.cwiseProduct(rise).sum() -
                                          offset * (loads.sum() + offset * masses.sum() / 2)};
    for (const auto &[part, flux] : fluxes(products - loads))
      reference.readings[{"flux", part}] = {flux};
    reference.history = solution;
    reference.matrix = shared_system;
  }

  std::shared_ptr<const ElementField> solution;

private:
  void solve(const double tolerance, const ElementField *guess)
  {
    Vector start = Vector::Zero(system.space.n_unknowns());
    if (guess != nullptr)
      start = system.space.unknowns_of(guess->values_on(mesh, degree)).array() - equation.offset();
    for (const auto &[unknown, value] : system.fixed)
      start[unknown] = value - equation.offset();
    rise = system.space.spread(start.array().isFinite().select(start, 0));
    // Without a guess, the start has a steep layer at the Dirichlet boundary.
    constexpr double share = 0.2, share_if_held = 0.02, loosest = 0.1;
    const double accuracy_from_zero =
        std::min(tolerance, loosest) * (system.fixed.empty() ? share : share_if_held);
    rise = system.solve(loads, rise, guess != nullptr ? accuracy_from_guess : accuracy_from_zero);
    solution = std::make_shared<ElementField>(mesh, degree, rise.array() + equation.offset());
  }

  /// As if each element were affine.
  double l2_norm(const Matrix &function, const Vector &volumes) const
  {
    Matrix products(function.rows(), function.cols());
    multiply(UnitMatrices::of(mesh.unit(), degree).mass(), function, products);
    return std::sqrt(std::abs(products.cwiseProduct(function).colwise().sum().dot(volumes)) /
                     mesh.unit().volume());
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
      const Matrix columns = data.at(rule.points, {}), values = rule.points.weights.asDiagonal() * columns,
                   u = rule.jet(degree, rise.col(element));
      if (!equation.is_essential(place))
      {
        sums[place.part] += values.col(Residual::r).sum() -
                            values.col(Residual::mass).dot((u.col(0).array() + equation.offset()).matrix());
        return;
      }
      const Vector flux = rule.points.weights.cwiseProduct(data.diffusion(rule.points, columns)
                                                               .times(u.rightCols(d))
                                                               .cwiseProduct(rule.points.normals)
                                                               .rowwise()
                                                               .sum());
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
  Matrix loads, masses, rise;
};
} // namespace

PoissonElements::PoissonElements(const PoissonEquation &equation) : Elements(equation), equation(equation)
{
  aim = 0.2; // These are cheap, and so can leave the network more of the tolerance.
}

std::shared_ptr<const Elements> PoissonEquation::elements() const
{
  return is_plain() ? std::make_shared<PoissonElements>(*this) : nullptr;
}

History PoissonElements::solve(const ElementMesh &mesh, const int degree, int /*n_steps*/,
                               const double tolerance, const ElementField *guess) const
{
  return Level(equation, mesh, degree, tolerance, guess).solution;
}

Reference PoissonElements::above(const History &lower, const double tolerance) const
{
  const ElementField &field = *lower.last();
  const Level level(equation, field.mesh, field.degree + 1, tolerance, &field);
  Reference reference;
  level.estimate(field, reference);
  level.measure(reference);
  return reference;
}

Index PoissonElements::capacity(const int degree) const
{
  const UnitCell unit = equation.domain.mesh()->unit();
  const auto n_nodes = static_cast<double>(unit.n_nodes(degree)),
             n_face = static_cast<double>(unit.face_cell().n_nodes(std::max(degree - 1, 1))),
             n_traces = n_face * static_cast<double>(unit.faces().size());
  // Each element has its stiffness, unless it is affine, and its flux's energy in single precision.
  const double replicated =
                   bytes_per_element + bytes_per_element_node * n_nodes + sizeof(float) * n_face * n_traces,
               own = sizeof(double) * n_nodes * n_nodes + sizeof(float) * n_traces * (n_traces + n_nodes),
               factor =
                   unit.unknowns_per_element(degree) * bytes_per_scalar_unknown[unit.dimension < 3 ? 0 : 1];
  return static_cast<Index>(usable_memory() / (n_ranks() * replicated + own + factor));
}

Effort PoissonElements::effort(const bool is_needed) const
{
  constexpr Index in_plane = 400000, in_space = 100000,
                  if_only_shown = 4; // What takes a few seconds, and a divisor.
  constexpr double reserve = 3;
  Effort allowed{(equation.dimension() == 3 ? in_space : in_plane) / (is_needed ? 1 : if_only_shown)};
  allowed.reserve = is_needed ? reserve * n_ranks() : 1;
  return allowed;
}

int PoissonElements::degree_for(const double tolerance, int /*n_steps*/, const Effort &effort) const
{
  // On a fine mesh a lower degree is enough, unless the solution is singular, where no degree is.
  constexpr double many_unknowns = 40000;
  constexpr double share_for_cubics = 1.3, share = 0.5; // Of the effort. Quadratics are poor evidence.
  const double n_cells = equation.domain.mesh()->n_refined_cells();
  int degree = std::clamp(degree_for_digits(tolerance), 3, equation.dimension() == 3 ? 5 : 8);
  while (degree > 3 && n_cells * cost(degree, 0) > many_unknowns)
    --degree;
  while (degree > 2 && (n_cells > capacity(degree) ||
                        n_cells * cost(degree, 0) > static_cast<double>(effort.max_unknowns) *
                                                        (degree == 3 ? share_for_cubics : share)))
    --degree;
  return n_cells > capacity(degree) ? 0 : degree;
}
} // namespace dealnn
