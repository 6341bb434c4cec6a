// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/field/formula_field.h>
#include <dealnn/field/snapshot.h>
#include <dealnn/reference/comparison.h>

namespace dealnn
{
namespace
{
/// The sums of a comparison. The last four are repeated for each component.
struct Sum
{
  enum
  {
    error_energy,
    volume,
    stiffness,
    slopes,
    mass,
    mass_first,
    mass_second,
    error_square,
    error,
    second,
    first,
    n_for_one
  };

  static int of(const int component, const int which)
  {
    return which + (n_for_one - error_square) * component;
  }
};

Vector sums_of_pair(const Program &program, const Points &points, const Matrix &v, const Matrix &u)
{
  Matrix both(v.rows(), v.cols() + u.cols());
  both << v, u;
  return points.run(program, both).transpose() * points.weights;
}
} // namespace

std::vector<std::pair<std::string, double>> deciding_figures(const System &system)
{
  if (system.has_infinite_energy)
    return {{"l2", 1}};
  std::vector<std::pair<std::string, double>> figures{{"energy", 1}, {"l2", 1}};
  for (const Unknown &unknown : system.unknowns | std::views::drop(1))
    figures.emplace_back(unknown.name, unknown.allowance);
  return figures;
}

double leading(const System &system, const Errors &errors)
{
  double worst = 0;
  for (const auto &[name, allowance] : deciding_figures(system))
    worst = std::isnan(errors.at(name)) ? INFINITY : std::max(worst, errors.at(name) / allowance);
  return worst;
}

Distance::Distance(const System &system)
  : system(system), totals(Vector::Zero(Sum::of(system.n_components(), Sum::error_square))),
    standard_errors(totals)
{
}

Integrands Distance::integrands(const State &v, const State &u) const
{
  State e = v, rise = u.less(system.by_component(&Unknown::offset));
  for (int component = 0; component < system.n_components(); ++component)
    for (int channel = 0; channel <= system.dimension(); ++channel)
      e.columns[e.column(component, channel)] =
          v.columns[v.column(component, channel)] - u.columns[u.column(component, channel)];
  // Coefficients that depend on the unknowns are taken at the solution.
  State error_slopes = e, solution = u;
  for (int component = 0; component < system.n_components(); ++component)
    error_slopes.columns[e.column(component, 0)] = u.value(component);
  const int n = system.lead().size;
  Integrands all;
  for (const Place &place : system.places)
  {
    const Expression mass = system.mass(place);
    if (!place.is_interior() && mass.is_zero())
      continue;
    Expressions &own = all[error_slopes.place = solution.place = place] = Expressions(totals.size());
    own[Sum::error_energy] = mass * squared_norm(e.values(0, n));
    own[Sum::mass] = n == 1 ? mass : 0.;
    own[Sum::mass_first] = mass * rise.value(0);
    own[Sum::mass_second] = mass * squared_norm(rise.values(0, n));
    if (!place.is_interior())
      continue;
    own[Sum::error_energy] = own[Sum::error_energy] + squared_norm(system.energy_roots(error_slopes));
    own[Sum::volume] = 1;
    own[Sum::stiffness] = squared_norm(system.energy_roots(solution));
    own[Sum::slopes] = squared_norm(system.leading_gradient(rise));
    for (int c = 0; c < system.n_components(); ++c)
      std::ranges::copy(
          std::array{e.value(c) * e.value(c), e.value(c), rise.value(c) * rise.value(c), rise.value(c)},
          &own[Sum::of(c, Sum::error_square)]);
  }
  return all;
}

Vector Distance::levels_of(const Field &field, const Points &point) const
{
  const Vector floats = system.by_component(&Unknown::floats);
  return floats.isZero() ? floats
                         : Vector(floats.cwiseProduct(field.evaluate(point, Channels::value).transpose()));
}

void Distance::add(const Integrals &integrals, const double weight)
{
  Vector own = integrals.values;
  const auto less_mean = [&](const int square, const int sum)
  {
    own[square] = std::abs(own[square] - own[sum] * own[sum] / own[Sum::volume]);
    own[sum] = 0;
  };
  for (const Unknown &unknown : system.unknowns)
    for (const int c : unknown.components())
    {
      if (unknown.floats)
        less_mean(Sum::of(c, Sum::error_square), Sum::of(c, Sum::error));
      if (unknown.first > 0)
        less_mean(Sum::of(c, Sum::second), Sum::of(c, Sum::first));
    }
  totals += weight * own;
  if (system.domain.mesh() == nullptr)
    standard_errors += weight * integrals.standard_errors;
}

void Distance::add_exact(const Field &field, const Integrator &of_field, const double time,
                         const double weight)
{
  const Points point = system.is_unsteady() ? at_time(system.anchor, time) : system.anchor;
  const FormulaField exact(system.exact, point.dimension(), system.is_unsteady());
  add(of_field(integrands(
          system.state({}).less(levels_of(field, point)),
          State({}, system.channels(Channels::gradient), system.exact).less(levels_of(exact, point)))),
      weight);
}

void Distance::add_itself(const Integrator &of_field)
{
  add(of_field(integrands(system.state({}), system.state({}))), 1);
}

std::map<Place, Program> Distance::for_pairs(const Field &field, const Field &solution,
                                             const double time) const
{
  const State v({}, {system.dimension(), Channels::gradient}, system.n_components());
  std::map<Place, Program> programs;
  for (const auto &[place, expressions] : integrands(v.less(levels_of(field, system.anchor)),
                                                     v.neighbour().less(levels_of(solution, system.anchor))))
    programs.emplace(place, Program(system.frozen(expressions, time)));
  return programs;
}

Matrix Distance::add_reference(const Field &field, const Partitions &partitions,
                               const ElementField &reference, const double time, const double weight)
{
  const std::map<Place, Program> programs = for_pairs(field, reference, time);
  // A net's partition adds two degrees or more, and on tetrahedra each further one is costly.
  const UnitCell unit = reference.mesh.unit();
  const bool saves = unit.is_simplex && unit.dimension == 3 && partitions.of(0)[0].order > 2;
  const Matrix sums = reference.mesh.sums(
      totals.size(), partitions, 2 * reference.degree - (saves ? 2 : 0), &field, Channels::gradient,
      [&](const Index element, const ElementRule &rule, const Matrix &jet)
      {
        return sums_of_pair(programs.at(rule.points.place), rule.points, jet, reference.jet(element, rule));
      },
      [&](const Place &place) { return programs.contains(place); });
  add({sums.rowwise().sum(), standard_errors}, weight);
  return sums.topRows(Sum::stiffness + 1);
}

void Distance::add_on(const Batches &batches, const Field &field, const Field &solution)
{
  const std::map<Place, Program> programs = for_pairs(field, solution, 0);
  const auto sums_of = [&](const Index i) -> Vector
  {
    const Points &own = batches[i];
    return programs.contains(own.place)
               ? sums_of_pair(programs.at(own.place), own, field.evaluate(own, Channels::gradient),
                              solution.evaluate(own, Channels::gradient))
               : Vector::Zero(totals.size());
  };
  add({sum_in_order(std::ssize(batches), totals.size(), sums_of), standard_errors}, 1);
}

Comparison Distance::result() const
{
  constexpr double lost_digits = 100; // Derivatives and multipliers have that much more rounding than values.
  constexpr double least_strain = 1e-6; // Beside the rotation. The thinnest parts bend with more.
  const Vector &s = totals;
  const auto root = [](const double square) { return std::sqrt(square < 0 ? 0 : square); };
  const auto of = [&](const Unknown &unknown, const int which)
  { return s(Eigen::seqN(Sum::of(unknown.first, which), unknown.size, Sum::of(1, 0))).eval(); };
  const Unknown &lead = system.lead();
  const Vector means = of(lead, Sum::first) / s[Sum::volume];
  const double rises = of(lead, Sum::second).sum(),
               spread = root(std::max(rises - means.squaredNorm() * s[Sum::volume], 1e-15 * rises)),
               whole = std::hypot(spread,
                                  (means.array() + lead.offset).matrix().norm() * std::sqrt(s[Sum::volume]));

  Comparison result;
  // The spread has only half the digits, so a constant is also recognised by its gradient.
  result.is_constant = is_rounding(spread, whole) ||
                       (system.least_energy_size == 0 &&
                        is_rounding(system.length * root(s[Sum::slopes]), lost_digits * root(rises)));
  result.energy_distance = std::sqrt(s[Sum::error_energy]);
  result.l2_distance = root(of(lead, Sum::error_square).sum());
  const double best_constant = s[Sum::mass] > 0 ? s[Sum::mass_first] * s[Sum::mass_first] / s[Sum::mass] : 0;
  result.energy_size =
      std::max(result.is_constant ? 1 : root(s[Sum::stiffness] + s[Sum::mass_second] - best_constant),
               system.least_energy_size);
  // A rigid rotation has no energy, and a small constant, as in metres, must not pass for zero.
  if (system.has_energy && lead.size > 1)
    result.energy_size =
        std::max(result.energy_size, least_strain * root(system.mean_conductance * s[Sum::slopes]));
  result.l2_spread = !result.is_constant ? spread : (lead.floats ? 1 : std::min(1., divisor(whole, 0)));
  result.l2_size = lead.floats ? result.l2_spread : divisor(whole, 0);
  result.errors = {{"energy", result.energy()}, {"l2", result.l2()}};
  for (const Unknown &unknown : system.unknowns | std::views::drop(1))
  {
    // A multiplier that hardly varies is measured against the rest of the flux.
    const double size = std::max(
        root(of(unknown, Sum::second).sum()),
        unknown.is_multiplier() ? system.mean_conductance * root(s[Sum::slopes]) / unknown.coupling : 0);
    result.errors[unknown.name] = root(of(unknown, Sum::error_square).sum()) /
                                  divisor(size, lost_digits * whole * unknown.scale / lead.scale);
  }

  const auto of_root = [&](const int sum, const double size)
  { return standard_errors[sum] / (2 * size * size + 1e-300); };
  result.size_doubt =
      of_root(Sum::stiffness, result.energy_size) + of_root(Sum::mass_second, result.energy_size);
  result.doubts = {
      {"energy", std::hypot(of_root(Sum::error_energy, result.energy_distance), result.size_doubt)},
      {"l2",
       std::hypot(of_root(Sum::error_square, result.l2_distance), of_root(Sum::second, result.l2_spread))}};
  return result;
}

Comparison compare_with_field(const System &system, const Field &field, const Field &solution,
                              const Batches &batches)
{
  Distance distance(system);
  distance.add_on(batches, field, solution);
  return distance.result();
}

Comparison measure_sizes(const System &system, const Integrator &of_field)
{
  Distance distance(system);
  distance.add_itself(of_field);
  return distance.result();
}
} // namespace dealnn
