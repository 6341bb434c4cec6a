// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/algebra/polynomials.h>
#include <dealnn/reference/element_rule.h>

#include <numeric>

namespace dealnn
{
ElementRule::ElementRule(MappedRule rule, const Patch &element, const int face, const Place &place)
  : MappedRule(std::move(rule))
{
  points.place = place;
  for (int axis = 0; axis < dimension(); ++axis)
  {
    const double size = element.size(axis);
    grid[axis] = (grid[axis] - element.lower.at(axis)) / size;
    tangents.at(axis) *= size;
    cotangents.at(axis) /= size;
    determinant *= size;
    unit_weights /= face >= 0 && face / 2 == axis ? 1 : size;
  }
}

std::vector<Matrix> ElementRule::lagrange_tables(const int degree, const int derivative_axis) const
{
  std::vector<Matrix> tables(dimension());
  for (int axis = 0; axis < dimension(); ++axis)
    tables[axis] = lagrange_table(degree, grid[axis], axis == derivative_axis);
  return tables;
}

Matrix ElementRule::jet(const int degree, const ConstVectorView &nodal_values) const
{
  Matrix result = Matrix::Zero(points.size(), 1 + dimension());
  const Vector rise = nodal_values.array() - nodal_values[0];
  result.col(0) = apply_tensor_product(lagrange_tables(degree), rise).array() + nodal_values[0];
  for (int axis = 0; axis < dimension(); ++axis)
    result.rightCols(dimension()) +=
        Vector(apply_tensor_product(lagrange_tables(degree, axis), rise)).asDiagonal() * cotangents.at(axis);
  return result;
}

Vector tensor_moments(std::vector<Matrix> tables, const Vector &factors)
{
  for (Matrix &table : tables)
    table.transposeInPlace();
  return apply_tensor_product(tables, factors);
}

Vector ElementRule::moments(const int degree, const Matrix &factors) const
{
  Vector result = tensor_moments(lagrange_tables(degree), factors.col(0));
  for (int axis = 0; axis < dimension() && factors.cols() > 1; ++axis)
    result +=
        tensor_moments(lagrange_tables(degree, axis),
                       factors.rightCols(dimension()).cwiseProduct(cotangents.at(axis)).rowwise().sum());
  return result;
}

std::vector<Matrix> ElementRule::basis(const int degree, const Channels::Kind kind) const
{
  std::vector<Matrix> result{tensor_product(lagrange_tables(degree))};
  if (kind == Channels::value)
    return result;
  result.resize(1 + dimension(), Matrix::Zero(result[0].rows(), result[0].cols()));
  for (int axis = 0; axis < dimension(); ++axis)
  {
    const Matrix along = tensor_product(lagrange_tables(degree, axis));
    for (int i = 0; i < dimension(); ++i)
      if (!cotangents.at(axis).col(i).isZero(0))
        result[1 + i] += cotangents.at(axis).col(i).asDiagonal() * along;
  }
  return result;
}

ElementMesh::ElementMesh(const Domain &domain, std::shared_ptr<const Topology> the_topology)
  : domain(&domain), topology(std::move(the_topology)), outer_sides(size())
{
  for (int side = 0; side < topology->sides.size(); ++side)
    if (!domain.place_of(topology->sides[side], *topology).is_interior())
      outer_sides[topology->sides[side].element].push_back(side);
}

std::vector<bool> largest(const Vector &indicators, const double share)
{
  std::vector<double> sorted(indicators.begin(), indicators.end());
  std::sort(sorted.rbegin(), sorted.rend());
  const double wanted = share * indicators.sum();
  std::size_t last = 0;
  for (double taken = sorted[0]; taken < wanted && last + 1 < sorted.size();)
    taken += sorted[++last];
  std::vector<bool> flags(sorted.size());
  for (Index i = 0; i < indicators.size(); ++i)
    flags[i] = indicators[i] >= 0.99 * sorted[last];
  return flags;
}

std::optional<ElementMesh> ElementMesh::refined(const Vector &indicators, const double share,
                                                const Index max_elements) const
{
  if (4 * size() > 3 * max_elements)
    return std::nullopt;
  std::vector<bool> flags = largest(indicators, share);
  for (double less = share;
       less > 0.3 &&
       size() + (std::count(flags.begin(), flags.end(), true) << domain->dimension()) > max_elements;)
    flags = largest(indicators, less *= 0.9);
  // Smaller elements would have no digits left.
  for (Index element = 0; element < size(); ++element)
    flags[element] = flags[element] && box_around(cell(element), patch(element)).longest_side() >
                                           1e3 * domain->box().resolution();
  ElementMesh finer = refined(flags);
  return finer.size() > size() && finer.size() <= max_elements ? std::optional(std::move(finer))
                                                               : std::nullopt;
}

ElementMesh ElementMesh::resolving(const Partitions &partitions, const double ratio,
                                   const Index max_elements) const
{
  std::vector<bool> flags(size());
  for (Index element = 0; element < size(); ++element)
  {
    const Box box = box_around(cell(element), patch(element));
    const Partition &partition = partitions.of(region(element));
    for (const int leaf : partition.leaves_meeting(box))
      flags[element] = flags[element] || box.longest_side() > ratio * partition[leaf].box.longest_side();
  }
  const Index n_flagged = std::count(flags.begin(), flags.end(), true);
  if (n_flagged == 0 || size() + (n_flagged << domain->dimension()) > max_elements)
    return *this;
  return refined(flags).resolving(partitions, ratio, max_elements);
}

ElementRule ElementMesh::grid(const Index element, const Array &line, const int side) const
{
  if (side < 0)
    return {MappedRule::at(cell(element), patch(element), line), patch(element), -1, {region(element)}};
  const Side &own = topology->sides[side];
  return {MappedRule::at(cell(element), patch(element).face_patch(own.face), line), patch(element), own.face,
          domain->place_of(own, *topology)};
}

namespace
{
using Rules = std::vector<std::pair<Index, ElementRule>>;

/// Fields are much faster on a few large batches than on many small ones.
std::vector<Matrix> evaluate_together(const Field &field, const Rules &rules, const Channels::Kind kind)
{
  std::map<Place, std::vector<std::size_t>> members;
  for (std::size_t i = 0; i < rules.size(); ++i)
    members[rules[i].second.points.place].push_back(i);
  std::vector<Matrix> jets(rules.size());
  for (const auto &[place, indices] : members)
  {
    Batches batches;
    for (const std::size_t i : indices)
      batches.emplace_back(rules[i].second.points.x, place);
    const Points all = concatenate(batches);
    Matrix jet = field.evaluate(all, place.is_interior() ? kind : Channels::gradient);
    if (place.is_interface())
    {
      jet.conservativeResize(Eigen::NoChange, 2 * jet.cols());
      jet.rightCols(jet.cols() / 2) = field.evaluate(all.opposite(), Channels::gradient);
    }
    Index row = 0;
    for (const std::size_t i : indices)
      row += (jets[i] = jet.middleRows(row, rules[i].second.points.size())).rows();
  }
  return jets;
}
} // namespace

void ElementMesh::visit(const Partitions &partitions, const int degree, const Field *field,
                        const Channels::Kind kind, const Visitor &visitor) const
{
  std::map<std::pair<int, int>, Partition> of_interfaces;
  for (const auto &[place, measure] : domain->places())
    if (place.is_interface())
      of_interfaces.emplace(std::pair(place.region, place.neighbour), partitions.on(place));
  const Index first = own_share(size()).first, last = own_share(size()).second,
              group = std::clamp<Index>((last - first) / 16, 1, 32);
  const auto visit_group = [&](const Index g)
  {
    Rules rules;
    Index n_points = 0;
    const auto flush = [&]
    {
      const std::vector<Matrix> jets =
          field != nullptr ? evaluate_together(*field, rules, kind) : std::vector<Matrix>(rules.size());
      for (std::size_t i = 0; i < rules.size(); ++i)
        visitor(rules[i].first, rules[i].second, jets[i]);
      rules.clear();
      n_points = 0;
    };
    const auto add = [&](const Index element, const int side)
    {
      const int face = side < 0 ? -1 : topology->sides[side].face;
      const Place place =
          side < 0 ? Place{region(element)} : domain->place_of(topology->sides[side], *topology);
      const Partition &partition = place.is_interface()
                                       ? of_interfaces.at(std::minmax(place.region, place.neighbour))
                                       : partitions.of(place.region);
      for (const Piece &piece : pieces_of(
               cell(element), side < 0 ? patch(element) : patch(element).face_patch(face), partition, degree))
      {
        rules.emplace_back(element, ElementRule(MappedRule(cell(element), piece.patch, piece.orders),
                                                patch(element), face, place));
        rules.back().second.side = side;
        if ((n_points += rules.back().second.points.size()) > 8192)
          flush();
      }
    };
    for (Index element = first + g * group; element < std::min(last, first + (g + 1) * group); ++element)
    {
      add(element, -1);
      for (const int side : outer_sides[element])
        add(element, side);
    }
    flush();
  };
  on_each_rank([&] { for_each_index((last - first + group - 1) / group, visit_group); });
}

Matrix ElementMesh::sums(
    const Index n, const Partitions &partitions, const int degree, const Field *field,
    const Channels::Kind kind,
    const std::function<Vector(Index, const ElementRule &, const Matrix &)> &visitor) const
{
  Matrix columns = Matrix::Zero(n, size());
  visit(partitions, degree, field, kind,
        [&](const Index element, const ElementRule &rule, const Matrix &jet)
        {
          if (const Vector own = visitor(element, rule, jet); own.size() > 0)
            columns.col(element) += own;
        });
  sum_over_ranks(columns);
  return columns;
}
} // namespace dealnn
