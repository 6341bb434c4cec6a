// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/domain/cutting.h>
#include <dealnn/domain/triangulation.h>

#include <deal.II/grid/tria.h>
#include <deal.II/grid/tria_description.h>

#include <boost/pending/disjoint_sets.hpp>

namespace dealnn
{
namespace
{
/// For each axis, a row, and each cell: the axes that must be cut alike for the faces to match, as a number.
Eigen::MatrixXi strips_of(const Mesh &mesh)
{
  const int d = mesh.dimension();
  boost::disjoint_sets_with_storage<> sets(d * mesh.cells.size());
  for (const Side &side : mesh.topology->sides)
    for (int axis = 0; axis < d && side.neighbour >= 0; ++axis)
      if (axis != side.face / 2)
        sets.union_set(d * side.element + axis, d * side.neighbour + side.runs.at(axis).axis);
  Eigen::MatrixXi strips(d, mesh.cells.size());
  for (Index i = 0; i < strips.size(); ++i)
    strips(i) = static_cast<int>(sets.find_set(i));
  return strips;
}

/// The parts along each axis of each cell: powers of two. A strip that holds a stout cell is not cut.
Eigen::ArrayXXd parts_for(const Mesh &mesh)
{
  const int d = mesh.dimension();
  const Eigen::MatrixXi strips = strips_of(mesh);
  Array aspects = Array::Constant(strips.size(), INFINITY);
  for (Index cell = 0; cell < strips.cols(); ++cell)
  {
    Array lengths(d);
    for (int axis = 0; axis < d; ++axis)
      lengths[axis] = mesh.cells[cell].map(Grid(d, Array::Constant(1, 0.5)), axis).norm();
    aspects(strips.col(cell)) = aspects(strips.col(cell)).min(lengths / lengths.minCoeff());
  }
  constexpr double slack = 4, growth = 2; // A mild aspect is left, and the mesh may double.
  constexpr double spare_in_2d = 2048, spare_in_3d = 512;
  for (double aspect = 2;; aspect *= 2)
  {
    Eigen::ArrayXXd parts = strips.unaryExpr(
        [&](const int strip)
        { return aspects[strip] < slack * aspect ? 1 : std::exp2(std::ilogb(aspects[strip] / aspect)); });
    if (parts.colwise().prod().sum() <=
        growth * static_cast<double>(strips.cols()) + (d == 3 ? spare_in_3d : spare_in_2d))
      return parts;
  }
}

/// Cuts each axis of each cell into equal parts or, if its entry of `middles` is not ½, into two at that
/// share.
template<int dim>
Mesh cut_in(const Mesh &mesh, const Eigen::ArrayXXd &parts, const Eigen::ArrayXXd &middles,
            const Eigen::MatrixXi &corners)
{
  std::vector<dealii::Point<dim>> vertices;
  // A vertex is known by its weights on the old ones, which are exact.
  std::map<std::map<int, double>, unsigned int> numbers;
  std::vector<dealii::CellData<dim>> connections;
  std::vector<Cell> cells;
  std::vector<int> parents;
  for (int parent = 0; parent < mesh.cells.size(); ++parent)
  {
    const Cell &whole = mesh.cells[parent];
    Grid starts;
    for (const double n : parts.col(parent))
      starts.emplace_back(Array::LinSpaced(static_cast<Index>(n), 0, n - 1) / n);
    const Matrix all = points_of(starts);
    for (const auto &start : all.rowwise())
    {
      Patch patch;
      std::vector<Matrix> tables;
      for (int axis = 0; axis < dim; ++axis)
      {
        patch.upper.at(axis) = (patch.lower.at(axis) = start[axis]) + 1 / parts(axis, parent);
        tables.push_back(lagrange_table(1, Eigen::Array2d(patch.lower.at(axis), patch.upper.at(axis))));
        for (double *end : {&patch.lower.at(axis), &patch.upper.at(axis)})
          *end = *end == 0.5 ? middles(axis, parent) : *end;
      }
      const Matrix weights = tensor_product(tables), x = whole.map(patch.grid(dim, lobatto_points(1)));
      connections.emplace_back();
      for (Index i = 0; i < x.rows(); ++i)
      {
        std::map<int, double> key;
        for (Index j = 0; j < weights.cols(); ++j)
          if (weights(i, j) != 0)
            key[corners(j, parent)] = weights(i, j);
        const auto [entry, is_new] = numbers.emplace(key, vertices.size());
        if (is_new)
          Vector::Map(&vertices.emplace_back()[0], dim) = x.row(i);
        connections.back().vertices[i] = entry->second;
      }
      cells.push_back(
          {whole.degree, whole.map(patch.grid(dim, lobatto_points(whole.degree))), whole.material});
      parents.push_back(parent);
    }
  }

  const std::map boundary_ids = mesh.topology->ids_on_boundary();
  dealii::Triangulation<dim> triangulation;
  triangulation.create_triangulation(vertices, connections, {});
  for (const auto &cell : triangulation.active_cell_iterators())
    for (const unsigned int face : cell->face_indices())
      if (cell->at_boundary(face))
        cell->face(face)->set_boundary_id(boundary_ids.at({parents[cell->active_cell_index()], face}));

  return mesh.with_cells(std::move(cells), topology_of(triangulation));
}

/// Nothing if nodes hang.
std::optional<Mesh> cut_cubes(const Mesh &mesh, const Eigen::ArrayXXd &parts, const Eigen::ArrayXXd &middles)
{
  const Numbering corners = mesh.topology->number(1);
  if (corners.expansion.rows() != corners.expansion.cols())
    return std::nullopt;
  return std::array{cut_in<1>, cut_in<2>, cut_in<3>}.at(mesh.dimension() - 1)(mesh, parts, middles,
                                                                              corners.nodes);
}
} // namespace

Mesh with_stout_cells(Mesh mesh)
{
  if (mesh.unit().is_simplex)
    return mesh;
  const Eigen::ArrayXXd parts = parts_for(mesh);
  if (parts.maxCoeff() == 1)
    return mesh;
  return cut_cubes(mesh, parts, Eigen::ArrayXXd::Constant(parts.rows(), parts.cols(), 0.5))
      .value_or(std::move(mesh));
}

std::optional<Mesh> cut_at_plane(const Mesh &mesh, const int axis, const double position)
{
  Eigen::ArrayXXd parts = Eigen::ArrayXXd::Ones(mesh.dimension(), std::ssize(mesh.cells)),
                  middles = parts / 2;
  for (Index cell = 0; cell < parts.cols(); ++cell)
    for (int own = 0; own < parts.rows(); ++own)
    {
      const Matrix &nodes = mesh.cells[cell].nodes;
      const double start = nodes(0, axis), end = nodes(1 << own, axis), margin = mesh.box.resolution();
      if (std::min(start, end) + margin < position && position < std::max(start, end) - margin)
      {
        parts(own, cell) = 2;
        middles(own, cell) = (position - start) / (end - start);
      }
    }
  return cut_cubes(mesh, parts, middles);
}
} // namespace dealnn
