// SPDX-License-Identifier: LGPL-2.1-or-later
#include <dealnn/algebra/parallel.h>
#include <dealnn/domain/cutting.h>
#include <dealnn/domain/simplex_topology.h>
#include <dealnn/field/formula_field.h>

#include <algorithm>
#include <ranges>

namespace dealnn
{
namespace
{
/// A cell may be bent once the formula strays from a plane by this share of its rise.
constexpr double most_stray = 0.1;
/// An edge is not cut this close to its end.
constexpr double least_edge_share = 1e-10;

const SimplexTopology &simplex_topology_of(const Mesh &mesh)
{
  return dynamic_cast<const SimplexTopology &>(*mesh.topology);
}

/// The elements of a refinement become cells.
Mesh flattened(const Mesh &mesh, const std::vector<Cell> &cells, const SimplexTopology &fine)
{
  std::vector<Cell> parts(fine.elements.size());
  for_each_index(std::ssize(parts), [&](const Index i) { parts[i] = fine.shape_of(i, cells); });
  const std::map ids = fine.ids_on_boundary();
  return mesh.with_cells(std::move(parts),
                         std::make_shared<SimplexTopology>(
                             SimplexTopology::Cells{mesh.dimension(), fine.positions, fine.vertices},
                             [&](const int cell, const int face) { return ids.at({cell, face}); }));
}

/// Bends the cells near the surface until the formula is affine in each one's unit cell, so that straight
/// cuts there follow it (Lehrenfeld 2016).
class Bending
{
public:
  Bending(const Mesh &mesh, const Expression &level, const int material)
    : cells(mesh.cells), is_too_coarse(cells.size()), mesh(mesh), topology(simplex_topology_of(mesh)),
      unit(mesh.unit()), d(unit.dimension), program(jet_of(level, {d, Channels::gradient})),
      at_vertices(topology.positions.size(), 1 + d)
  {
    const Box around = find_near(Program({level}), material);
    if (near.empty() || std::ranges::contains(is_too_coarse, true))
      return;
    for (Index cell = 0; cell < cells.size(); ++cell)
      at_vertices(vertices_of(cell), Eigen::all) = Points(cells[cell].at(unit.nodes(1))).run(program);
    size = around.longest_side();
    if (measure_misfit())
      return;
    is_too_coarse.assign(cells.size(), false);
    bend();
    measure_misfit();
  }

  std::vector<SimplexTopology::Split> splits() const
  {
    std::set<int> edges;
    for (const int cell : near)
      edges.insert_range(topology.edges_of[cell] | std::views::take(topology.n_local_edges()));
    std::vector<SimplexTopology::Split> all;
    for (const int edge : edges)
    {
      const auto [from, to] = topology.edges[edge];
      const double share = at_vertices(from, 0) / (at_vertices(from, 0) - at_vertices(to, 0));
      if (share > least_edge_share && share < 1 - least_edge_share)
        all.push_back({from, to, share});
    }
    return all;
  }

  std::vector<Cell> cells;
  std::vector<bool> is_too_coarse;
  double misfit = 0;

private:
  std::vector<int> vertices_of(const Index cell) const
  {
    return {std::from_range, topology.vertices[cell] | std::views::take(d + 1)};
  }

  Box find_near(const Program &level, const int material)
  {
    constexpr double growth = 1.02; // A curved cell's box is only sampled.
    std::optional<Box> around;
    for (int cell = 0; cell < cells.size(); ++cell)
    {
      if (cells[cell].material != material)
        continue;
      const Box box = box_around(cells[cell], {});
      const Enclosure own = level.enclose({box.coordinates(cells[cell].degree > 1 ? growth : 1).data()})[0];
      if (own.lower > 0 || own.upper < 0)
        continue;
      near.push_back(cell);
      around = box.joined(around.value_or(box));
      is_too_coarse[cell] = own.rough > 0 || own.remainder > most_stray * own.slopes.abs().sum();
    }
    return around.value_or(Box());
  }

  /// Flags the cells that miss the surface by too much. True if there are none.
  bool measure_misfit()
  {
    constexpr double misfit_in_2d = 1e-10, misfit_in_3d = 1e-6; // Lower degrees reach less.
    const Matrix &points = unit.nodes(degree() + 1);
    const Matrix hats = unit.basis(1, points);
    const double rounding = mesh.box.blur(),
                 allowed = (d == 2 ? misfit_in_2d : misfit_in_3d) * size + rounding;
    misfit = 0;
    for (const int cell : near)
    {
      const Matrix jet = Points(cells[cell].at(points)).run(program);
      const Array distances = (jet.col(0) - hats * at_vertices(vertices_of(cell), 0)).array().abs() /
                              jet.rightCols(d).rowwise().norm().array();
      is_too_coarse[cell] = is_too_coarse[cell] || !(distances <= allowed).all();
      misfit = std::max(misfit, (distances.maxCoeff() - rounding) / size);
    }
    return misfit * size + rounding <= allowed;
  }

  int degree() const { return d == 2 ? 8 : 4; }

  /// The direction in which each vertex of a near cell lets its surroundings move: along the gradient, but
  /// within the boundary and the interfaces. Zero where nothing may move.
  Matrix directions() const
  {
    constexpr int normals_degree = 6;
    constexpr double flat_spread = 1e-9, least_new_normal = 1e-8;
    constexpr double least_cosine = 0.3; // Along a wall that nearly follows the surface, moves would be long.
    std::map<int, std::vector<Vector>> walls;
    for (const int cell : near)
      for (const int vertex : vertices_of(cell))
        walls[vertex];
    std::set<int> pinned;
    for (const Side &side : topology.sides)
      for (const Index corner :
           side.neighbour < 0 || cells[side.element].material != cells[side.neighbour].material
               ? unit.nodes_on(side.face, 1)
               : std::vector<Index>())
        if (const auto own = walls.find(topology.vertices[side.element].at(corner)); own != walls.end())
        {
          const Matrix normals =
              MappedRule::whole(cells[side.element], side.face, normals_degree).points.normals;
          if (Box::around(normals).longest_side() > flat_spread)
            pinned.insert(own->first);
          if (const Vector rest = without(own->second, normals.row(0)); rest.norm() > least_new_normal)
            own->second.push_back(rest.normalized());
        }
    Matrix result = Matrix::Zero(at_vertices.rows(), d);
    for (const auto &[vertex, normals] : walls)
      if (const Vector along = without(normals, at_vertices.row(vertex).tail(d).normalized());
          !pinned.contains(vertex) && along.norm() > least_cosine)
        result.row(vertex) = along.normalized();
    return result;
  }

  static Vector without(const std::vector<Vector> &normals, Vector vector)
  {
    for (const Vector &normal : normals)
      vector -= normal.dot(vector) * normal;
    return vector;
  }

  void bend()
  {
    constexpr int n_newton_steps = 7;
    constexpr double least_stretch = 0.2; // Of the largest: below this a cell is close to folding.
    const Matrix moves = directions();
    const int own_degree = std::max(degree(), std::ranges::max(cells | std::views::transform(&Cell::degree)));
    const Matrix &nodes = unit.nodes(own_degree);
    const Matrix hats = unit.basis(1, nodes);
    for (Index number = 0; number < cells.size(); ++number)
    {
      const std::vector<int> vertices = vertices_of(number);
      Matrix guides = moves(vertices, Eigen::all);
      if (guides.isZero(0))
        continue;
      const Matrix move = hats * guides;
      for (Index i = 0; i <= d; ++i)
        if (guides.row(i).isZero(0))
          guides.row(i) = at_vertices.row(vertices[i]).tail(d).normalized();

      Cell &cell = cells[number];
      const Matrix x = cell.at(nodes), guide = hats * guides;
      const Array wanted = hats * at_vertices(vertices, 0);
      Array distance = Array::Zero(x.rows()), step = distance;
      for (int iteration = 0; iteration < n_newton_steps; ++iteration)
      {
        const Matrix jet = Points(x + distance.matrix().asDiagonal() * guide).run(program);
        step = (wanted - jet.col(0).array()) / jet.rightCols(d).cwiseProduct(guide).rowwise().sum().array();
        distance += step;
      }
      cell = {own_degree, x + distance.matrix().asDiagonal() * move, cell.material, true};
      const Array stretch = MappedRule::whole(cell, -1, 3 * own_degree + 2).determinant;
      is_too_coarse[number] =
          !(step.abs() <= mesh.box.blur()).all() || !(stretch > least_stretch * stretch.maxCoeff()).all();
    }
  }

  const Mesh &mesh;
  const SimplexTopology &topology;
  UnitCell unit;
  int d;
  Program program;
  /// The formula's value and gradient.
  Matrix at_vertices;
  /// The cells that the surface may cross, and their extent.
  std::vector<int> near;
  double size = 0;
};
} // namespace

std::optional<LevelCut> cut_at_zero(Mesh mesh, const Expression &level, const int material,
                                    const Index most_cells)
{
  constexpr int max_levels = 36;
  for (int i = 0; i < max_levels && std::ssize(mesh.cells) <= most_cells; ++i)
  {
    const Bending bending(mesh, level, material);
    if (!std::ranges::contains(bending.is_too_coarse, true))
      return LevelCut{flattened(mesh, bending.cells, {simplex_topology_of(mesh), bending.splits()}),
                      bending.misfit};
    mesh = flattened(mesh, mesh.cells,
                     dynamic_cast<const SimplexTopology &>(*mesh.topology->refined(bending.is_too_coarse)));
  }
  return std::nullopt;
}
} // namespace dealnn
