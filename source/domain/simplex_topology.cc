// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/domain/simplex_topology.h>
#include <dealnn/parameters/input_error.h>

#include <Eigen/LU>

#include <bit>
#include <format>
#include <numeric>
#include <ranges>

namespace dealnn
{
namespace
{
/// Numbers lists of vertices in the order in which they first come. A vertex starts only a few.
class Entities
{
public:
  explicit Entities(const std::size_t n_vertices) : latest(n_vertices, -1) {}

  int find(const int first, const int second, const int third = -1) const
  {
    int entry = latest[first];
    while (entry >= 0 && (entries[entry].second != second || entries[entry].third != third))
      entry = entries[entry].previous;
    return entry;
  }

  int add(const int first, const int second, const int third = -1)
  {
    entries.push_back({second, third, latest[first]});
    return latest[first] = static_cast<int>(entries.size()) - 1;
  }

private:
  struct Entry
  {
    int second, third, previous;
  };

  std::vector<int> latest;
  std::vector<Entry> entries;
};

struct Corner
{
  int vertex = std::numeric_limits<int>::max();
  UnitPoint point = UnitPoint::Zero();
  unsigned char support = 0;
};

/// In ascending order.
using CornerList = std::array<Corner, 4>;

Placement placement_of(const CornerList &corners, const int dimension)
{
  Placement placement{corners[0].point};
  for (int axis = 0; axis < dimension; ++axis)
    placement.axes.col(axis) = corners.at(1 + axis).point - placement.origin;
  return placement;
}

/// The plane through the new vertex and all corners but the edge's two. Its normal points towards `to`.
Cut cut_through(const CornerList &corners, const int dimension, const int from, const int to,
                const double share)
{
  const Placement placement = placement_of(corners, dimension);
  Eigen::Vector4d levels = Eigen::Vector4d::Zero();
  levels[from] = -share;
  levels[to] = 1 - share;
  const UnitPoint normal = placement.axes.inverse().transpose() *
                           unit_point((levels.segment(1, dimension).array() - levels[0]).matrix());
  return {normal, normal.dot(placement.origin) - levels[0]};
}
} // namespace

SimplexTopology::SimplexTopology(Cells given, const std::function<int(int, int)> &boundary_id)
  : Topology({given.dimension, true}), positions(given.positions),
    cells(std::make_shared<Cells>(std::move(given))),
    boundary_ids(std::make_shared<std::vector<std::array<int, 4>>>(cells->vertices.size()))
{
  divide_cells();
  list_edges();
  list_sides();
  for (Side &side : sides)
    if (side.neighbour < 0)
      (*boundary_ids)[side.element].at(UnitCell::vertex_opposite(side.face)) = side.boundary_id =
          boundary_id(side.element, side.face);
}

SimplexTopology::SimplexTopology(const SimplexTopology &coarse, const std::vector<Split> &further)
  : Topology(coarse.unit), positions(coarse.positions), cells(coarse.cells),
    boundary_ids(coarse.boundary_ids), splits(coarse.splits)
{
  splits.append_range(further);
  for (const auto &[from, to, share] : further)
    positions.emplace_back((positions[from] + share * (positions[to] - positions[from])).eval());
  divide_cells();
  list_edges();
  list_sides();
}

void SimplexTopology::divide_cells()
{
  const int d = unit.dimension;
  Entities split_edges(positions.size());
  for (const Split &split : splits)
    split_edges.add(std::min(split.from, split.to), std::max(split.from, split.to));

  all_cuts.resize(cells->vertices.size());
  std::vector<std::pair<int, CornerList>> open;
  for (const auto &[cell, given] : std::views::enumerate(cells->vertices))
  {
    CornerList whole;
    for (int i = 0; i <= d; ++i)
      whole.at(i) = {given.at(i), i == 0 ? UnitPoint::Zero().eval() : UnitPoint::Unit(i - 1).eval(),
                     static_cast<unsigned char>(1U << i)};
    for (open.emplace_back(cell, whole); !open.empty();)
    {
      const auto [node, corners] = open.back();
      open.pop_back();
      std::optional<std::pair<int, std::array<int, 2>>> earliest;
      for (const auto &ends : std::span(local_edges).first(n_local_edges()))
        if (const int found = split_edges.find(corners[ends[0]].vertex, corners[ends[1]].vertex);
            found >= 0 && (!earliest || found < earliest->first))
          earliest = {found, ends};
      if (!earliest)
      {
        all_cuts[node].element = static_cast<int>(elements.size());
        elements.push_back({static_cast<int>(cell)});
        placements.push_back(placement_of(corners, d));
        vertices.push_back({corners[0].vertex, corners[1].vertex, corners[2].vertex, corners[3].vertex});
        supports.push_back({corners[0].support, corners[1].support, corners[2].support, corners[3].support});
        continue;
      }
      const Split &split = splits[earliest->first];
      auto [from, to] = earliest->second;
      if (corners[from].vertex != split.from)
        std::swap(from, to);
      all_cuts[node] = cut_through(corners, d, from, to, split.share);
      const int first_child = all_cuts[node].first_child = static_cast<int>(all_cuts.size());
      all_cuts.resize(all_cuts.size() + 2);
      const Corner middle{static_cast<int>(cells->positions.size()) + earliest->first,
                          corners[from].point + split.share * (corners[to].point - corners[from].point),
                          static_cast<unsigned char>(corners[from].support | corners[to].support)};
      for (const int side : {1, 0})
      {
        CornerList half = corners;
        half[side == 0 ? to : from] = middle;
        std::ranges::sort(half, {}, &Corner::vertex);
        open.emplace_back(first_child + side, half);
      }
    }
  }
}

void SimplexTopology::list_edges()
{
  Entities known(positions.size());
  edges_of.resize(vertices.size());
  for (const auto &[own, numbers] : std::views::zip(vertices, edges_of))
    for (int i = 0; i < n_local_edges(); ++i)
    {
      const int from = own[local_edges[i][0]], to = own[local_edges[i][1]];
      numbers[i] = known.find(from, to);
      if (numbers[i] < 0)
      {
        numbers[i] = known.add(from, to);
        edges.push_back({from, to});
      }
    }
}

void SimplexTopology::list_sides()
{
  Entities known(positions.size());
  sides_of.resize(vertices.size());
  for (int element = 0; element < vertices.size(); ++element)
    for (const int face : unit.faces())
    {
      const int opposite = UnitCell::vertex_opposite(face);
      std::array<int, 3> own{-1, -1, -1};
      for (int i = 0; i < unit.dimension; ++i)
        own[i] = vertices[element][i < opposite ? i : i + 1];
      int &number = sides_of[element][opposite] = known.find(own[0], own[1], own[2]);
      if (number < 0)
      {
        number = known.add(own[0], own[1], own[2]);
        sides.push_back({element, face});
        continue;
      }
      if (sides[number].neighbour >= 0)
        throw InputError(std::format("more than two cells share a face at ({:n:g})",
                                     std::span(positions[own[0]].data(), unit.dimension)));
      sides[number].neighbour = element;
      sides[number].neighbour_face = face;
    }
  for (Side &side : sides)
  {
    if (side.neighbour >= 0)
      continue;
    unsigned int support = 0;
    for (int i = 0; i <= unit.dimension; ++i)
      support |= i == UnitCell::vertex_opposite(side.face) ? 0U : supports[side.element][i];
    const int opposite = std::countr_one(support);
    if (opposite > unit.dimension)
      throw InputError("the splits of the edges leave a gap");
    side.boundary_id = (*boundary_ids)[elements[side.element].cell].at(opposite);
    side.cell_face = opposite == 0 ? 1 : 2 * opposite - 2;
  }
}

Numbering SimplexTopology::number(const int degree) const
{
  // A node lies inside a vertex, an edge, a face or the element, and is known there by the powers that are
  // not zero.
  struct Home
  {
    int dimension, entity, place;
  };
  const int d = unit.dimension;
  std::vector<Home> homes;
  std::array<std::map<std::vector<int>, int>, 4> places;
  for (const auto &powers : unit.powers(degree).rowwise())
  {
    std::vector<int> corners, positive;
    for (int i = 0; i <= d; ++i)
      if (powers[i] > 0)
      {
        corners.push_back(i);
        positive.push_back(powers[i]);
      }
    Home &home = homes.emplace_back(static_cast<int>(corners.size()) - 1, corners[0]);
    auto &known = places.at(home.dimension);
    home.place = known.emplace(positive, known.size()).first->second;
    if (home.dimension == 1)
      home.entity = std::ranges::find(local_edges, std::array{corners[0], corners[1]}) - local_edges.begin();
    else if (home.dimension == 2)
      home.entity = 6 - std::reduce(corners.begin(), corners.end());
  }

  std::array firsts{std::vector(positions.size(), -1), std::vector(edges.size(), -1),
                    std::vector(d == 3 ? sides.size() : elements.size(), -1),
                    std::vector(elements.size(), -1)};
  Numbering numbering;
  numbering.nodes.resize(std::ssize(homes), std::ssize(elements));
  int n = 0;
  for (int element = 0; element < elements.size(); ++element)
    for (int i = 0; const auto &[dimension, entity, place] : homes)
    {
      const int *entities = dimension == 0
                                ? vertices[element].data()
                                : (dimension == 1 ? edges_of[element].data() : sides_of[element].data());
      int &first = firsts[dimension][dimension == d ? element : entities[entity]];
      if (first < 0)
        first = std::exchange(n, n + static_cast<int>(places[dimension].size()));
      numbering.nodes(i++, element) = first + place;
    }
  numbering.expansion.resize(n, n);
  numbering.expansion.setIdentity();
  numbering.own_node.assign_range(std::views::iota(0, n));
  return numbering;
}

Matrix SimplexTopology::record() const
{
  Matrix rows(splits.size(), 3);
  for (const auto &[i, split] : std::views::enumerate(splits))
    rows.row(i) << split.from, split.to, split.share;
  return rows;
}

std::shared_ptr<const Topology> SimplexTopology::restored(const Matrix &record) const
{
  std::vector<Split> further;
  for (const auto &row : record.rowwise())
  {
    require(row.size() == 3 && row.minCoeff() >= 0 && row[2] > 0 && row[2] < 1 &&
                row.maxCoeff() < static_cast<double>(positions.size() + further.size()),
            "an edge is split that does not exist");
    further.push_back({static_cast<int>(row[0]), static_cast<int>(row[1]), row[2]});
  }
  return std::make_shared<SimplexTopology>(*this, further);
}

std::shared_ptr<const Topology> SimplexTopology::scaled(const double factor) const
{
  const auto result = std::make_shared<SimplexTopology>(*this);
  const auto given = std::make_shared<std::remove_cvref_t<decltype(*cells)>>(*cells);
  for (std::vector<Eigen::Vector3d> *list : {&result->positions, &given->positions})
    for (Eigen::Vector3d &position : *list)
      position *= factor;
  result->cells = given;
  return result;
}
} // namespace dealnn
