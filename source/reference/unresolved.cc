// SPDX-License-Identifier: LGPL-2.1-or-later
#include "unresolved.h"

#include <dealnn/algebra/parallel.h>
#include <dealnn/field/formula_field.h>

#include <algorithm>

namespace dealnn
{
Vector unresolved_diffusion(const PoissonEquation &equation, const ElementMesh &mesh)
{
  const Partition &rule = equation.coefficient_rule.of(0);
  std::vector<Program> programs;
  programs.reserve(equation.laws.size());
  for (int region = 0; region < equation.laws.size(); ++region)
    programs.emplace_back(std::vector<Expression>{1., equation.k(region), 1. / equation.k(region)});
  Vector shares = Vector::Zero(mesh.size());
  const auto measure = [&](const Index element)
  {
    const Box box = box_around(mesh.shape(element), {});
    const auto is_smaller = [&](const int leaf)
    {
      return (2 * (rule[leaf].box.upper - rule[leaf].box.lower).array() < (box.upper - box.lower).array())
          .any();
    };
    if (std::ranges::none_of(rule.leaves_meeting(box), is_smaller))
      return;
    Vector sums = Vector::Zero(3);
    mesh.for_each_rule(
        element, -1, rule, 0, [&](const ElementRule &own)
        { sums += own.points.run(programs[mesh.region(element)]).transpose() * own.points.weights; });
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
