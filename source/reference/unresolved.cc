// SPDX-License-Identifier: LGPL-2.1-or-later
#include "unresolved.h"

#include <dealnn/algebra/parallel.h>
#include <dealnn/field/formula_field.h>

#include <algorithm>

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

/// The integrals of a program's outputs over an element or one of its sides.
Vector integrals(const Program &program, const ElementMesh &mesh, const Index element, const int side,
                 const Partition &rule)
{
  Vector sums = Vector::Zero(3);
  mesh.for_each_rule(element, side, rule, 2, [&](const ElementRule &own)
                     { sums += own.points.run(program).transpose() * own.points.weights; });
  return sums;
}
} // namespace

Vector unresolved_loads(const PoissonEquation &equation, const ElementMesh &mesh, const int degree)
{
  constexpr double ratio = 4; // In smaller elements, the source's highest modes show what is missed.
  std::map<Place, std::pair<Program, Program>> programs;
  for (const auto &[place, measure] : equation.domain.places())
    if (const Expression load = equation.load(place) - equation.offset * equation.mass(place);
        !load.constant() && equation.data_rule.at(place).size() > 1)
      programs.try_emplace(place, std::vector<Expression>{1., load, load * load},
                           std::vector{equation.k(place.region)});
  Vector energies = Vector::Zero(mesh.size());
  const auto add = [&](const Index element, const int side)
  {
    const Place place = side < 0 ? Place{mesh.region(element)} : mesh.place_of(side);
    const auto own = programs.find(place);
    if (own == programs.end())
      return;
    const Box box = box_around(mesh.shape(element),
                               side < 0 ? Patch() : Patch().face_patch(mesh.topology->sides[side].face));
    if (!is_large_beside(equation.data_rule.at(place), box, ratio))
      return;
    const Vector sums = integrals(own->second.first, mesh, element, side, equation.data_rule.at(place));
    energies[element] += std::pow(box.longest_side() / (2 * degree), side < 0 ? 2 : 1) *
                         std::max(0., sums[2] - sums[1] * sums[1] / sums[0]) /
                         mesh.centre(element).run(own->second.second)(0, 0);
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

Vector unresolved_diffusion(const PoissonEquation &equation, const ElementMesh &mesh)
{
  constexpr double ratio = 2; // Smaller elements count as resolving the diffusion.
  const Partition &rule = equation.coefficient_rule.of(0);
  std::vector<Program> programs;
  programs.reserve(equation.laws.size());
  for (int region = 0; region < equation.laws.size(); ++region)
    programs.emplace_back(std::vector<Expression>{1., equation.k(region), 1. / equation.k(region)});
  Vector shares = Vector::Zero(mesh.size());
  const auto measure = [&](const Index element)
  {
    if (!is_large_beside(rule, box_around(mesh.shape(element), {}), ratio))
      return;
    const Vector sums = integrals(programs[mesh.region(element)], mesh, element, -1, rule);
    shares[element] = std::max(0., sums[1] * sums[2] / (sums[0] * sums[0]) - 1);
  };
  for_own_indices(mesh.size(), measure);
  sum_over_ranks(shares);
  return shares;
}

BoundaryMiss boundary_miss(const PoissonEquation &equation, const ElementField &solution)
{
  const ElementMesh &mesh = solution.mesh;
  const int d = mesh.unit().dimension;
  const std::vector<Expression> u = unknown_jet({d, Channels::gradient});
  std::map<Place, Program> programs;
  for (const auto &[place, data] : equation.dirichlet_data())
    if (!data.constant())
    {
      const std::vector<Expression> g = jet_of(data, {d, Channels::gradient});
      Expression slopes, across;
      for (int axis = 0; axis < d && !data.depends_on(Variable::normal) && !equation.has_infinite_energy;
           ++axis)
      {
        slopes = slopes + pow(g[1 + axis] - u[1 + axis], 2.);
        across = across + (g[1 + axis] - u[1 + axis]) * normal(axis);
      }
      programs.emplace(
          place, Program({pow(g[0] - u[0], 2.), slopes - across * across, equation.k(place.region), 1.}));
    }
  BoundaryMiss miss{Vector::Zero(mesh.size())};
  if (programs.empty() || d == 1)
    return miss;

  const Matrix sums = mesh.sums(
      4, equation.bound_rule, 2 * solution.degree + 2, &solution, Channels::gradient,
      [&](Index /*element*/, const ElementRule &rule, const Matrix &jet)
      {
        const Matrix values = rule.points.run(programs.at(rule.points.place), jet);
        return Vector(values.array().isFinite().select(values, 0).transpose() * rule.points.weights);
      },
      [&](const Place &place) { return programs.contains(place); });
  for (Index element = 0; element < mesh.size(); ++element)
    if (const double area = sums(3, element), square = sums(0, element); area > 0)
    {
      // The energy of an extension is the trace's H^½ norm, the geometric mean of its L² and H¹ norms.
      const double spacing = std::pow(area, 1. / (d - 1)) / solution.degree;
      miss.energies[element] = sums(2, element) / area *
                               std::max(square / spacing, std::sqrt(square * std::abs(sums(1, element))));
      miss.l2 = std::hypot(miss.l2, std::sqrt(square * spacing / solution.degree));
    }
  return miss;
}
} // namespace dealnn
