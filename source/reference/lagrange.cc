// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/algebra/polynomials.h>
#include <dealnn/formula/program.h>
#include <dealnn/reference/lagrange.h>

namespace dealnn
{
namespace
{
using Row = Eigen::SparseMatrix<double, Eigen::RowMajor>::InnerIterator;

/// The cell, the level, and the position among the boxes of that level.
std::array<long long, 5> address(const int cell, const int level, const ConstVectorView &unit_point)
{
  std::array<long long, 5> key{cell, level};
  for (int axis = 0; axis < unit_point.size(); ++axis)
    key.at(2 + axis) =
        std::clamp(static_cast<long long>(std::ldexp(unit_point[axis], level)), 0LL, (1LL << level) - 1);
  return key;
}
} // namespace

LagrangeSpace::LagrangeSpace(const ElementMesh &mesh, const int degree)
  : mesh(mesh), degree(degree), numbering(mesh.topology->number(degree))
{
  const int d = mesh.domain->dimension();
  Matrix of_nodes(numbering.expansion.rows(), d);
  std::vector<Matrix> images(mesh.size());
  for_each_index(
      mesh.size(), [&](const Index element)
      { images[element] = mesh.cell(element).map(mesh.patch(element).grid(d, lobatto_points(degree))); });
  for (Index element = 0; element < mesh.size(); ++element)
    of_nodes(numbering.nodes.col(element), Eigen::all) = images[element];
  positions = of_nodes(numbering.own_node, Eigen::all);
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
}

Matrix LagrangeSpace::spread(const Vector &unknowns) const
{
  const Vector of_nodes = numbering.expansion * unknowns;
  return numbering.nodes.unaryExpr([&](const int node) { return of_nodes[node]; });
}

Vector LagrangeSpace::gather(const Matrix &local) const
{
  Vector of_nodes = Vector::Zero(numbering.expansion.rows());
  for (Index i = 0; i < local.size(); ++i)
    of_nodes[numbering.nodes(i)] += local(i);
  return numbering.expansion.transpose() * of_nodes;
}

LagrangeSpace::Dependence LagrangeSpace::dependence(const Index element) const
{
  Dependence result;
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
  const auto stride = static_cast<Index>(std::pow(degree + 1, own.face >> 1));
  std::vector<std::pair<int, Index>> found;
  for (Index i = 0, row = 0; i < n_local(); ++i)
    if (i / stride % (degree + 1) == Index(degree) * (own.face % 2))
    {
      for (Row entry(numbering.expansion, numbering.nodes(i, own.element)); entry; ++entry)
        if (std::abs(entry.value()) > 1e-9)
          found.emplace_back(entry.index(), row);
      ++row;
    }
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
    for (const int side : mesh.outer_sides[element])
    {
      const auto program = programs.find(mesh.domain->place_of(mesh.topology->sides[side], *mesh.topology));
      if (program == programs.end())
        continue;
      const Points nodes = mesh.grid(element, lobatto_points(degree), side).points;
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

Index ElementField::element_at(const Mesh::Location &location) const
{
  std::call_once(indexed,
                 [&]
                 {
                   for (Index element = 0; element < mesh.size(); ++element)
                   {
                     const Patch &patch = mesh.patch(element);
                     elements[address(patch.cell, -std::ilogb(patch.size(0)),
                                      Vector::Map(patch.lower.data(), mesh.domain->dimension()))] = element;
                   }
                 });
  for (int level = 0;; ++level)
    if (const auto found = elements.find(address(location.cell, level, location.unit_point));
        found != elements.end())
      return found->second;
}

Matrix ElementField::jet(const Index element, const ElementRule &rule) const
{
  const int d = rule.dimension();
  const auto n_local = static_cast<Index>(std::pow(degree + 1, d));
  Matrix result(rule.points.size(), values.rows() / n_local * (1 + d));
  for (Index component = 0; component * n_local < values.rows(); ++component)
    result.middleCols(component * (1 + d), 1 + d) =
        rule.jet(degree, values.col(element).segment(component * n_local, n_local));
  return result;
}

Matrix ElementField::evaluate(const Points &points, const Channels::Kind kind) const
{
  if (kind > Channels::gradient)
    throw std::logic_error("finite elements have no second derivatives");
  const int d = points.dimension();
  const auto n_local = static_cast<Index>(std::pow(degree + 1, d));
  Matrix result = Matrix::Constant(points.size(), values.rows() / n_local * Channels{d, kind}.size(), NAN);
  for_each_index(points.size(),
                 [&](const Index q)
                 {
                   const auto location = mesh.domain->mesh()->locate(points.x.row(q), 2e-3);
                   if (!location)
                     return;
                   const Index element = element_at(*location);
                   Patch at = mesh.patch(element);
                   std::array<std::array<double, 17>, 4> tables{{{1}, {1}, {1}}};
                   for (int axis = 0; axis < d; ++axis)
                   {
                     lagrange_basis(degree, (location->unit_point[axis] - at.lower.at(axis)) / at.size(axis),
                                    tables.at(axis).data(), tables[3].data());
                     at.lower.at(axis) = location->unit_point[axis];
                   }
                   if (kind == Channels::value)
                     for (Index component = 0, n = degree + 1; component < result.cols(); ++component)
                     {
                       result(q, component) = 0;
                       for (Index line = 0; line < n_local / n; ++line)
                         result(q, component) += tables[1][line % n] * tables[2][line / n] *
                                                 values.col(element)
                                                     .segment(component * n_local + line * n, n)
                                                     .dot(Vector::Map(tables[0].data(), n));
                     }
                   else
                     result.row(q) = jet(element, {MappedRule::at(mesh.cell(element), at, Array::Zero(1)),
                                                   mesh.patch(element), -1, points.place});
                 });
  return result;
}

Matrix degree_change(const int dimension, const int from, const int to)
{
  return tensor_product(std::vector(dimension, lagrange_table(from, lobatto_points(to))));
}
} // namespace dealnn
