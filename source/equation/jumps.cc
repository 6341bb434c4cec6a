// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/domain/jump_search.h>
#include <dealnn/equation/sections.h>
#include <dealnn/formula/program.h>

#include <ranges>

namespace dealnn
{
namespace
{
/// The data a little inside a face.
double value_on(const Program &program, const Cell &cell, const int face, const Matrix &unit_point)
{
  constexpr double inset = 2e-11; // A formula may switch on the very edge.
  const UnitCell unit = cell.unit();
  const Matrix centre = unit.from_face(face, unit.face_cell().centre().head(unit.dimension - 1).transpose());
  return MappedRule::at(cell, face, unit_point + inset * (centre - unit_point)).points.run(program)(0, 0);
}
} // namespace

std::set<int> parts_with_jumps(const Domain &domain, const std::map<Place, Expression> &data,
                               const double threshold)
{
  const Mesh &mesh = *domain.mesh();
  const int d = mesh.dimension();
  if (d == 1 || data.empty())
    return {};
  std::map<Place, Program> programs;
  std::set<Place> may_jump;
  for (const auto &[place, formula] : data)
    if (may_jump_in(programs.emplace(place, Program({formula})).first->second, mesh.box))
      may_jump.insert(place);
  constexpr int least_budget = 400, shared_budget = 8000; // Few cells are large, and need more boxes.
  const int budget = std::max(least_budget, static_cast<int>(shared_budget / mesh.cells.size()));
  // Faces are compared at their corners or, in three dimensions, at the middles of their edges.
  const Numbering numbering = mesh.topology->number(d - 1);
  const UnitCell unit = mesh.unit();
  const Matrix &unit_nodes = unit.nodes(d - 1);
  std::multimap<int, std::pair<double, int>> seen;
  std::set<int> parts;
  for (const Side &side : mesh.topology->sides)
  {
    const Place place = domain.place_of(side, *mesh.topology);
    if (data.count(place) == 0)
      continue;
    const auto value_at = [&](const Matrix &unit_point)
    { return value_on(programs.at(place), mesh.cells[side.element], side.face, unit_point); };
    for (const Index node : unit.nodes_on(side.face, d - 1))
      if (d == 2 || (unit.powers(2).row(node).array() == 1).any())
      {
        const double value = value_at(unit_nodes.row(node));
        const auto [first, last] = seen.equal_range(numbering.nodes(node, side.element));
        for (const auto &[other, part] : std::ranges::subrange(first, last) | std::views::values)
          if (std::abs(other - value) > threshold)
            parts.insert({part, place.part});
        seen.emplace(numbering.nodes(node, side.element), std::pair(value, place.part));
      }
    if (!parts.contains(place.part) && may_jump.contains(place) &&
        jumps_in(programs.at(place), mesh.cells[side.element], side.face, threshold, budget))
      parts.insert(place.part);
  }
  return parts;
}
} // namespace dealnn
