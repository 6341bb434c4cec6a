// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/algebra/polynomials.h>
#include <dealnn/formula/program.h>
#include <dealnn/reference/lagrange.h>

#include <ranges>

namespace dealnn
{
namespace
{
using Row = Eigen::SparseMatrix<double, Eigen::RowMajor>::InnerIterator;
} // namespace

LagrangeSpace::LagrangeSpace(const ElementMesh &mesh, const int degree)
  : mesh(mesh), degree(degree), degrees{degree}, numbering(mesh.topology->number(degree))
{
  Matrix of_nodes(numbering.expansion.rows(), mesh.unit().dimension);
  const UnitRule &nodes = *UnitRule::at_nodes(mesh.unit(), -1, degree);
  for (Index element = 0; element < mesh.size(); ++element)
  {
    const Cell &shape = mesh.shape(element);
    of_nodes(numbering.nodes.col(element), Eigen::all) =
        (shape.is_simplex || shape.degree == 1 ? nodes.values(shape.degree, shape.nodes)
                                               : shape.map(Grid(shape.dimension(), lobatto_points(degree))));
  }
  positions = of_nodes(numbering.own_node, Eigen::all);
  join_periodic_faces();
}

LagrangeSpace::LagrangeSpace(const ElementMesh &mesh, const std::vector<int> &degrees)
  : mesh(mesh), degree(std::ranges::max(degrees)), degrees(degrees)
{
  std::map<int, LagrangeSpace> scalars;
  std::vector<Eigen::Triplet<double>> entries;
  int n_nodes = 0;
  for (const int own_degree : degrees)
  {
    const Numbering &own = scalars.try_emplace(own_degree, mesh, own_degree).first->second.numbering;
    numbering.nodes.conservativeResize(n_local() + own.nodes.rows(), mesh.size());
    numbering.nodes.bottomRows(own.nodes.rows()) = own.nodes.array() + n_nodes;
    for (int node = 0; node < own.expansion.rows(); ++node)
      for (Row entry(own.expansion, node); entry; ++entry)
        entries.emplace_back(n_nodes + node, numbering.own_node.size() + entry.index(), entry.value());
    for (const int node : own.own_node)
      numbering.own_node.push_back(n_nodes + node);
    n_nodes += static_cast<int>(own.expansion.rows());
  }
  numbering.expansion.resize(n_nodes, std::ssize(numbering.own_node));
  numbering.expansion.setFromTriplets(entries.begin(), entries.end());
}

Matrix LagrangeSpace::change_to(const std::vector<int> &other_degrees) const
{
  Matrix all;
  for (const auto &[from, to] : std::views::zip(degrees, other_degrees))
  {
    const Matrix own = mesh.unit().degree_change(from, to);
    all.conservativeResizeLike(Matrix::Zero(all.rows() + own.rows(), all.cols() + own.cols()));
    all.bottomRightCorner(own.rows(), own.cols()) = own;
  }
  return all;
}

void LagrangeSpace::join_periodic_faces()
{
  const Domain &domain = *mesh.domain;
  if (domain.periodic().empty())
    return;
  const double grain = 1e-7 * domain.box().longest_side();
  std::map<std::vector<long long>, int> numbers;
  std::vector<Eigen::Triplet<double>> entries;
  std::vector<int> kept;
  for (int unknown = 0; unknown < n_unknowns(); ++unknown)
  {
    std::vector<long long> key(domain.dimension() + 1);
    bool is_joined = false;
    for (int axis = 0; axis < domain.dimension(); ++axis)
    {
      const double offset = positions(unknown, axis) - domain.box().lower[axis];
      const bool is_at_end =
          domain.periodic().count(axis) != 0 && std::min(offset, domain.box().side(axis) - offset) < grain;
      key[axis] = is_at_end ? 0 : std::llround(offset / grain + 0.137);
      is_joined = is_joined || is_at_end;
    }
    key.back() = is_joined ? -1 : unknown;
    const auto [entry, is_new] = numbers.emplace(key, kept.size());
    if (is_new)
      kept.push_back(unknown);
    entries.emplace_back(unknown, entry->second, 1);
  }
  Eigen::SparseMatrix<double, Eigen::RowMajor> joining(n_unknowns(), static_cast<Index>(kept.size()));
  joining.setFromTriplets(entries.begin(), entries.end());
  numbering.expansion = numbering.expansion * joining;
  positions = Matrix(positions(kept, Eigen::all));
  for (int &unknown : kept)
    unknown = numbering.own_node[unknown];
  numbering.own_node = kept;
}

Matrix LagrangeSpace::spread(const Vector &unknowns) const
{
  const Vector of_nodes = is_plain() ? unknowns : numbering.expansion * unknowns;
  return numbering.nodes.unaryExpr([&](const int node) { return of_nodes[node]; });
}

Vector LagrangeSpace::gather(const Matrix &local) const
{
  Vector of_nodes = Vector::Zero(numbering.expansion.rows());
  for (Index i = 0; i < local.size(); ++i)
    of_nodes[numbering.nodes(i)] += local(i);
  return is_plain() ? of_nodes : numbering.expansion.transpose() * of_nodes;
}

Vector LagrangeSpace::unknowns_of(const Matrix &local) const
{
  Vector of_nodes(numbering.expansion.rows());
  of_nodes(numbering.nodes.reshaped()) = local.reshaped();
  return of_nodes(numbering.own_node);
}

LagrangeSpace::Dependence LagrangeSpace::dependence(const Index element) const
{
  Dependence result;
  if (is_plain())
  {
    result.unknowns.assign_range(numbering.nodes.col(element));
    return result;
  }
  for (const int node : numbering.nodes.col(element))
    for (Row entry(numbering.expansion, node); entry; ++entry)
      result.unknowns.push_back(entry.index());
  if (result.unknowns.size() == n_local())
    return result;
  std::sort(result.unknowns.begin(), result.unknowns.end());
  result.unknowns.erase(std::unique(result.unknowns.begin(), result.unknowns.end()), result.unknowns.end());
  result.expansion.setZero(n_local(), static_cast<Index>(result.unknowns.size()));
  for (Index i = 0; i < n_local(); ++i)
    for (Row entry(numbering.expansion, numbering.nodes(i, element)); entry; ++entry)
      result.expansion(i, std::lower_bound(result.unknowns.begin(), result.unknowns.end(), entry.index()) -
                              result.unknowns.begin()) = entry.value();
  return result;
}

std::vector<std::pair<int, Index>> LagrangeSpace::on_side(const int side) const
{
  const Side &own = mesh.topology->sides[side];
  std::vector<std::pair<int, Index>> found;
  for (const auto &[row, i] : std::views::enumerate(mesh.unit().nodes_on(own.face, degree)))
    for (Row entry(numbering.expansion, numbering.nodes(i, own.element)); entry; ++entry)
      if (std::abs(entry.value()) > 1e-9)
        found.emplace_back(entry.index(), row);
  return found;
}

std::map<int, double> LagrangeSpace::interpolate_on_boundary(
    const std::map<Place, Expression> &formulas) const
{
  std::map<Place, Program> programs;
  for (const auto &[place, formula] : formulas)
    programs.emplace(place, Program({formula}));
  std::map<int, std::pair<double, double>> sums;
  for (Index element = 0; element < mesh.size(); ++element)
    for (const int side : mesh.outer_sides(element))
    {
      const auto program = programs.find(mesh.place_of(side));
      if (program == programs.end())
        continue;
      const Points nodes = mesh.nodes(element, degree, side).points;
      std::vector<Index> unknowns, rows;
      for (const auto &[unknown, row] : on_side(side))
      {
        unknowns.push_back(unknown);
        rows.push_back(row);
      }
      Points points = nodes.subset(rows);
      points.x = positions(unknowns, Eigen::all);
      const Vector values = points.run(program->second);
      // Formulas such as sin(r)/r fail at single points.
      points.x = (1 - 1e-9) * points.x + 1e-9 * nodes.x.colwise().mean().replicate(points.size(), 1);
      const Vector finite =
          values.allFinite() ? values
                             : Vector(values.array().isFinite().select(values, points.run(program->second)));
      for (Index i = 0; i < finite.size(); ++i)
      {
        auto &[count, mean] = sums[static_cast<int>(unknowns[i])];
        mean += (finite[i] - mean) / ++count;
      }
    }
  std::map<int, double> result;
  for (const auto &[unknown, sum] : sums)
    result.emplace_hint(result.end(), unknown, sum.second);
  return result;
}

} // namespace dealnn
