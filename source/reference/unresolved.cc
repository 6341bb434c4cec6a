// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/parallel.h>
#include <dealnn/algebra/remembered.h>
#include <dealnn/field/formula_field.h>
#include <dealnn/reference/unresolved.h>

namespace dealnn
{
namespace
{
bool is_large_beside(const Partition &rule, const Box &box, const double ratio)
{
  const auto is_smaller = [&](const int leaf)
  {
    return (ratio * (rule[leaf].box.upper - rule[leaf].box.lower).array() < (box.upper - box.lower).array())
        .any();
  };
  return std::ranges::any_of(rule.leaves_meeting(box), is_smaller);
}

/// Takes a function's moments to its orthonormal modes of the two highest degrees, but at least of degree 2.
const Matrix &to_highest_modes(const UnitCell unit, const int degree)
{
  return remembered(std::pair(unit, degree),
                    [&]
                    {
                      const UnitRule &rule = *UnitRule::whole(unit, -1, 2 * degree);
                      Matrix factor = rule.table(degree).transpose() *
                                      (rule.weights / unit.volume()).matrix().asDiagonal() *
                                      rule.table(degree);
                      factor_cholesky(factor);
                      Matrix modes = complement(factor.triangularView<Eigen::Lower>().transpose() *
                                                unit.degree_change(std::max(1, degree - 2), degree));
                      solve_triangular(factor, modes, Transpose::first);
                      return modes;
                    });
}

/// Nothing is returned where they are constant.
Expressions varying_loads(const System &system, const Place &place)
{
  const Expressions loads =
      system.loads(place) - Expressions(system.n_components(), system.lead().offset * system.mass(place));
  return std::ranges::all_of(loads, [](const Expression &load) { return load.constant().has_value(); })
             ? Expressions()
             : loads;
}

/// The energy that the loads cause beyond the elements' reach, times the conductance. An element that is
/// large beside a feature has all of its loads' variation counted. By symmetry, two degrees can agree on a
/// small one too; the source's highest modes then still show the error.
Vector from_loads(const System &system, const ElementMesh &mesh, const int degree, const Vector &volumes)
{
  constexpr double ratio = 4;
  std::map<Place, Program> programs;
  for (const Place &place : system.places)
    if (Expressions loads = varying_loads(system, place); !loads.empty())
    {
      loads.insert(loads.begin(), {1., squared_norm(loads)});
      programs.emplace(place, Program(loads));
    }
  Vector energies = Vector::Zero(mesh.size());
  const int n = system.n_components();
  const auto add = [&](const Index element, const int side)
  {
    const auto own = programs.find(side < 0 ? Place{mesh.region(element)} : mesh.place_of(side));
    if (own == programs.end())
      return;
    const Partition &partition = system.data_rule.at(own->first);
    Vector sums = Vector::Zero(2 + n);
    Matrix moments = Matrix::Zero(mesh.unit().n_nodes(degree), n);
    mesh.for_each_rule(element, side, partition, degree + 1,
                       [&](const ElementRule &rule)
                       {
                         const Matrix values =
                             rule.points.weights.asDiagonal() * rule.points.run(own->second);
                         sums += values.colwise().sum();
                         for (int component = 0; component < n && side < 0; ++component)
                           moments.col(component) += rule.moments(degree, values.col(2 + component));
                       });
    energies[element] += (to_highest_modes(mesh.unit(), degree).transpose() * moments).squaredNorm() *
                         std::pow(volumes[element], 2. / system.dimension() - 1) / (4 * degree * degree);
    const Box box = box_around(mesh.shape(element),
                               side < 0 ? Patch() : Patch().face_patch(mesh.topology->sides[side].face));
    if (partition.size() > 1 && is_large_beside(partition, box, ratio))
      energies[element] += std::pow(box.longest_side() / (2 * degree), side < 0 ? 2 : 1) *
                           std::max(0., sums[1] - sums.tail(n).squaredNorm() / sums[0]);
  };
  for_own_indices(programs.empty() ? 0 : mesh.size(),
                  [&](const Index element)
                  {
                    add(element, -1);
                    for (const int side : mesh.outer_sides(element))
                      add(element, side);
                  });
  sum_over_ranks(energies);
  return energies;
}

/// For each element that is large beside a feature of the conductance k, the share of its energy that may be
/// wrong: the product of the means of k and of 1/k, less one, in the worse direction.
Vector from_conductance(const System &system, const ElementMesh &mesh,
                        const std::vector<Program> &conductances)
{
  constexpr double ratio = 2; // Smaller elements count as resolving it.
  const Partition &partition = system.coefficient_rule.of(0);
  Vector shares = Vector::Zero(mesh.size());
  const auto measure = [&](const Index element)
  {
    if (!is_large_beside(partition, box_around(mesh.shape(element), {}), ratio))
      return;
    Vector sums = Vector::Zero(5);
    mesh.for_each_rule(
        element, -1, partition, 2, [&](const ElementRule &rule)
        { sums += rule.points.run(conductances[mesh.region(element)]).transpose() * rule.points.weights; });
    shares[element] = std::max(0., std::max(sums[0] * sums[2], sums[1] * sums[3]) / (sums[4] * sums[4]) - 1);
  };
  for_own_indices(mesh.size(), measure);
  sum_over_ranks(shares);
  return shares;
}

/// On each element's faces, the squares of what a solution misses of the held values and of their slopes
/// along the face, and the area.
Matrix misses_of(const System &system, const ElementField &solution, const bool holds_at_nodes)
{
  std::map<Place, Program> programs;
  for (const Place &place : system.places | std::views::filter(std::bind_front(&System::holds_all, &system)))
  {
    const State u = system.state(place, Channels::gradient), g(place, u.channels, system.held_values(place));
    Expression values, slopes;
    for (int c = 0; c < g.n_components(); ++c)
      if (const Expressions gap = g.gradient(c) - u.gradient(c); !holds_at_nodes || !g.value(c).constant())
      {
        values = values + pow(g.value(c) - u.value(c), 2.);
        if (!g.value(c).depends_on(Variable::normal) && !system.has_infinite_energy)
          slopes = slopes + squared_norm(gap) - pow(dot_normal(gap), 2.);
      }
    if (!values.is_zero())
      programs.emplace(place, Program({values, slopes, 1.}));
  }
  return solution.mesh.sums(
      3, system.extension_rule, 2 * solution.degree + 2, &solution, Channels::gradient,
      [&](Index /*element*/, const ElementRule &rule, const Matrix &jet)
      {
        const Matrix values = rule.points.run(programs.at(rule.points.place), jet);
        return Vector(values.array().isFinite().select(values, 0).transpose() * rule.points.weights);
      },
      [&](const Place &place) { return programs.contains(place); });
}

/// Coefficients and sources may also have peaks or jumps as functions of a scalar u, which the points of two
/// degrees both miss. Enclosures over each element's range of u bound that rough part, and so its energy.
Vector from_nonlinearity(const System &system, const ElementField &solution, const Vector &volumes,
                         const std::function<Vector()> &own_energies)
{
  const ElementMesh &mesh = solution.mesh;
  std::map<Place, Program> programs;
  for (const Place &place : system.places | std::views::filter(std::not_fn(&Place::is_interface)))
  {
    const State u = system.state(place, Channels::gradient);
    const Expression supply = place.is_interior() ? system.source(u, 0) : dot(system.condition(u).flux, {1.});
    programs.emplace(place, Program({system.conductance(u), system.least_conductance(u), supply}));
  }
  const Vector stiffnesses = own_energies();
  Vector energies = Vector::Zero(mesh.size());
  const auto add = [&](const Index element, const int side)
  {
    const ElementRule nodes = mesh.nodes(element, solution.degree, side);
    if (!programs.contains(nodes.points.place))
      return;
    const Matrix jet = solution.jet(element, nodes);
    const auto means = [](const Matrix &rows)
    { return Enclosures(std::from_range, rows.colwise().mean().eval()); };
    Enclosures u = means(jet);
    u[0] = Box::around(jet.leftCols(1)).coordinates()[0];
    const Enclosures data =
        programs.at(nodes.points.place)
            .enclose({means(nodes.points.x).data(), means(nodes.points.normals).data(), u.data()});
    const Matrix k = nodes.points.run(programs.at(nodes.points.place), jet).leftCols(2).colwise().minCoeff();
    const double size = std::pow(volumes[element], 1. / system.dimension()),
                 share = side < 0 ? std::min(1., std::max(data[0].rough / k(0), data[1].rough / k(1))) : 0;
    energies[element] +=
        share * share * stiffnesses[element] +
        std::pow(data[2].rough * (side < 0 ? size : 1), 2) * volumes[element] / (k(1) * solution.degree);
  };
  for_own_indices(mesh.size(),
                  [&](const Index element)
                  {
                    add(element, -1);
                    for (const int side : mesh.outer_sides(element))
                      add(element, side);
                  });
  sum_over_ranks(energies);
  return energies;
}
} // namespace

Unresolved::Unresolved(const System &system, const ElementField &solution, const bool holds_at_nodes,
                       const Vector &volumes, const std::function<Vector()> &own_energies)
  : energies(from_loads(system, solution.mesh, solution.degree, volumes))
{
  const ElementMesh &mesh = solution.mesh;
  std::vector<Program> conductances(system.domain.n_regions());
  for (int region = 0; region < conductances.size(); ++region)
  {
    const Expression most = system.conductance(system.rest_state({region})),
                     least = system.least_conductance(system.rest_state({region}));
    conductances[region] = Program({most, least, 1. / most, 1. / least, 1.});
  }
  const Matrix misses = misses_of(system, solution, holds_at_nodes);
  for (Index element = 0; element < mesh.size(); ++element)
  {
    const double square = misses(0, element), area = misses(2, element);
    if (energies[element] == 0 && area == 0)
      continue;
    const Matrix k = mesh.centre(element).run(conductances[mesh.region(element)]);
    energies[element] /= k(1);
    if (area == 0)
      continue;
    // The energy of an extension is the trace's H^½ norm, the geometric mean of its L² and H¹ norms.
    const double spacing =
        (system.dimension() == 1 ? volumes[element] : std::pow(area, 1. / (system.dimension() - 1))) /
        solution.degree;
    energies[element] += k(0) * std::max(square / spacing, std::sqrt(square * std::abs(misses(1, element))));
    l2 = std::hypot(l2, std::sqrt(square * spacing / solution.degree));
  }
  if (!system.has_energy && system.n_components() == 1)
    energies += from_nonlinearity(system, solution, volumes, own_energies);
  if (!system.has_smooth_conductance)
    energies += from_conductance(system, mesh, conductances).cwiseProduct(own_energies());
}
} // namespace dealnn
