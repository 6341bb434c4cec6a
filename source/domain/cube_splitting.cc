// SPDX-License-Identifier: LGPL-2.1-or-later
#include <dealnn/domain/cutting.h>
#include <dealnn/domain/simplex_topology.h>

#include <algorithm>
#include <ranges>

namespace dealnn
{
namespace
{
/// The simplices of the unit cube around its centre, as nodes of degree 2.
std::vector<std::vector<int>> simplices_of_cube(const int d)
{
  const int centre = d == 2 ? 4 : 13;
  std::vector<std::vector<int>> all;
  std::vector strides{1, 3, 9};
  strides.resize(d);
  do
    for (int signs = 0; signs < 1 << (d - 1); ++signs)
    {
      std::vector<int> &nodes = all.emplace_back(1, centre);
      for (int step = 0; step < d - 1; ++step)
        nodes.push_back(nodes.back() + (((signs >> step) & 1) != 0 ? strides[step] : -strides[step]));
      nodes.push_back(nodes.back() + strides.back());
      nodes.end()[-2] -= strides.back();
    }
  while (std::ranges::next_permutation(strides).found);
  return all;
}
} // namespace

std::optional<Mesh> as_simplices(const Mesh &mesh)
{
  const int d = mesh.dimension();
  const Numbering numbering = mesh.topology->number(2);
  if (d == 1 || numbering.expansion.rows() != numbering.expansion.cols() ||
      (d == 3 && std::ranges::any_of(mesh.cells, [](const Cell &cell) { return cell.degree > 1; })))
    return std::nullopt;

  const UnitCell unit{d, true};
  const Matrix unit_nodes = mesh.unit().nodes(2);
  SimplexTopology::Cells connected{d, {}, {}};
  std::vector<int> vertex_of(numbering.expansion.rows(), -1);
  std::vector<Cell> cells;
  // Each simplex's cube, and the face of it that it lies on.
  std::vector<std::pair<int, int>> homes;
  const std::vector pattern = simplices_of_cube(d);
  for (const auto &[number, cube] : std::views::enumerate(mesh.cells))
    for (std::vector<int> nodes : pattern)
    {
      const auto vertex = [&](const int node) -> int & { return vertex_of[numbering.nodes(node, number)]; };
      for (const int node : nodes)
        if (vertex(node) < 0)
        {
          vertex(node) = static_cast<int>(connected.positions.size());
          connected.positions.push_back(unit_point(cube.at(unit_nodes.row(node)).transpose()));
        }
      const Vector outwards = unit_nodes(nodes, Eigen::all).bottomRows(d).colwise().mean().array() - 0.5;
      int axis = 0;
      outwards.cwiseAbs().maxCoeff(&axis);
      homes.emplace_back(number, 2 * axis + (outwards[axis] > 0 ? 1 : 0));

      std::ranges::sort(nodes, {}, vertex);
      std::ranges::transform(nodes, connected.vertices.emplace_back().begin(), vertex);
      const Cell inside{1, unit_nodes(nodes, Eigen::all), 0, true};
      cells.emplace_back(cube.degree, cube.at(inside.at(unit.nodes(cube.degree))), cube.material, true);
    }

  const std::map ids = mesh.topology->ids_on_boundary();
  Mesh result = mesh.with_cells(
      std::move(cells), std::make_shared<SimplexTopology>(std::move(connected), [&](const int cell, int)
                                                          { return ids.at(homes[cell]); }));
  constexpr double slack = 1e-8; // Warped faces have become flat, which shows in the volume.
  const auto volume = [](const Mesh &own) { return std::ranges::fold_left(own.measures, 0., std::plus()); };
  return std::abs(volume(result) / volume(mesh) - 1) < slack ? std::optional(std::move(result))
                                                             : std::nullopt;
}
} // namespace dealnn
