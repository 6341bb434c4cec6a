// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/domain/mesh.h>
#include <dealnn/parameters/input_error.h>

#include <boost/geometry/geometries/box.hpp>
#include <boost/geometry/geometries/point.hpp>
#include <boost/geometry/index/rtree.hpp>
#include <boost/geometry/strategies/strategies.hpp>

#include <algorithm>
#include <mutex>
#include <ranges>

namespace dealnn
{
namespace
{
using TreeCorner = boost::geometry::model::point<double, 3, boost::geometry::cs::cartesian>;
using TreeEntry = std::pair<boost::geometry::model::box<TreeCorner>, int>;

UnitPoint point_of(const TreeCorner &corner)
{
  return {corner.get<0>(), corner.get<1>(), corner.get<2>()};
}

TreeCorner corner_at(const Vector &x)
{
  return {x[0], x.size() > 1 ? x[1] : 0, x.size() > 2 ? x[2] : 0};
}
} // namespace

struct Mesh::Finder
{
  std::once_flag built;
  boost::geometry::index::rtree<TreeEntry, boost::geometry::index::quadratic<16>> tree;
};

Box box_around(const Cell &cell, const Patch &patch)
{
  constexpr int fine_degree = 8, coarse_degree = 4; // Of the nodes at which a curved cell is sampled.
  if (cell.is_simplex && patch.is_whole())
  {
    const int degree = cell.degree == 1 ? 1 : (cell.dimension() == 2 ? fine_degree : coarse_degree);
    return Box::around(UnitRule::at_nodes(cell.unit(), patch.face, degree)->values(cell.degree, cell.nodes));
  }
  return Box::around(
      cell.map(patch.grid(cell.dimension(), Array::LinSpaced(cell.degree == 1 ? 2 : fine_degree + 1, 0, 1))));
}

Mesh::Mesh(std::vector<Cell> all_cells, std::shared_ptr<const Topology> topology)
  : cells(std::move(all_cells)), topology(std::move(topology)), measures(cells.size()),
    box(Box::around(cells.at(0).nodes)), n_given_cells(static_cast<double>(cells.size())),
    finder(std::make_shared<Finder>())
{
  std::vector<Box> boxes(cells.size());
  for_each_index(static_cast<Index>(cells.size()),
                 [&](const Index i)
                 {
                   const int degree =
                       cells[i].is_simplex && cells[i].degree == 1 ? 0 : 3 * cells[i].degree + 2;
                   const MappedRule rule = MappedRule::whole(cells[i], -1, degree);
                   if (!(rule.determinant > 0).all())
                     throw InputError("the cell at " + rule.points.describe(rule.points.size() / 2) +
                                      " is inverted or has no volume");
                   measures[i] = rule.points.weights.sum();
                   boxes[i] = cells[i].degree == 1 ? Box::around(cells[i].nodes) : box_around(cells[i], {});
                 });
  for (std::size_t i = 0; i < cells.size(); ++i)
  {
    box = box.joined(boxes[i]);
    if (i == 0 || cells[i].material != cells[i - 1].material)
      material_names[std::to_string(cells[i].material)] = {cells[i].material};
  }
  for (const Side &side : this->topology->sides)
    if (side.neighbour < 0)
      boundary_names[std::to_string(side.boundary_id)] = {side.boundary_id};
}

bool Mesh::has_box_cells() const
{
  constexpr double rounding = 1e-9;
  const auto is_box = [](const auto &entry)
  {
    const auto &[cell, measure] = entry;
    return cell.degree == 1 && measure > (1 - rounding) * Box::around(cell.nodes).volume();
  };
  return !unit().is_simplex && std::ranges::all_of(std::views::zip(cells, measures), is_box);
}

Mesh Mesh::with_cells(std::vector<Cell> other_cells, std::shared_ptr<const Topology> other_topology) const
{
  Mesh result(std::move(other_cells), std::move(other_topology));
  result.boundary_names = boundary_names;
  result.material_names = material_names;
  result.n_given_cells = n_given_cells;
  return result;
}

std::optional<Mesh::Location> Mesh::locate(const Vector &x, const double slack, const int guess) const
{
  constexpr double straight_margin = 0.01, curved_margin = 0.2; // A curved cell bulges beyond its nodes.
  constexpr double rounding = 1e-12; // A cell that holds the point goes before one that is only near.
  if (guess >= 0)
    if (const auto unit_point = cells.at(guess).preimage(x, slack))
      return Location{guess, *unit_point};
  std::call_once(finder->built,
                 [&]
                 {
                   std::vector<TreeEntry> entries;
                   for (const Cell &cell : cells)
                   {
                     const Box around = Box::around(cell.nodes);
                     const double margin =
                         around.longest_side() * (cell.degree == 1 ? straight_margin : curved_margin);
                     entries.push_back({{corner_at(around.lower.array() - margin),
                                         corner_at(around.upper.array() + margin)},
                                        static_cast<int>(entries.size())});
                   }
                   finder->tree = decltype(finder->tree)(entries);
                 });
  std::vector<TreeEntry> near;
  finder->tree.query(boost::geometry::index::intersects(corner_at(x)), std::back_inserter(near));
  // The nearer the point is to the middle of a box, the likelier is its cell.
  const auto off_centre = [point = unit_point(x)](const TreeEntry &entry)
  {
    const UnitPoint lower = point_of(entry.first.min_corner()), upper = point_of(entry.first.max_corner());
    return (point - (lower + upper) / 2).squaredNorm() / (upper - lower).squaredNorm();
  };
  std::sort(near.begin(), near.end(),
            [&](const TreeEntry &a, const TreeEntry &b) { return off_centre(a) < off_centre(b); });
  for (const double allowed : {rounding, slack})
    for (const TreeEntry &entry : near)
      if (auto unit_point = cells[entry.second].preimage(x, allowed))
        return Location{entry.second, *unit_point};
  return std::nullopt;
}
} // namespace dealnn
