// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/algebra/polynomials.h>
#include <dealnn/reference/element_field.h>

namespace dealnn
{
ElementMesh::ElementMesh(std::shared_ptr<const Domain> the_domain,
                         std::shared_ptr<const Topology> the_topology)
  : domain(std::move(the_domain)), topology(std::move(the_topology))
{
  const std::vector<Cell> &cells = domain->mesh()->cells;
  if (topology == domain->mesh()->topology)
    shapes = {domain, &cells};
  else
  {
    std::vector<Cell> parts(size());
    for_each_index(size(), [&](const Index element) { parts[element] = topology->shape_of(element, cells); });
    shapes = std::make_shared<std::vector<Cell>>(std::move(parts));
  }
  std::vector<std::vector<int>> outer(size());
  for (int side = 0; side < topology->sides.size(); ++side)
    if (!place_of(side).is_interior())
      outer[topology->sides[side].element].push_back(side);
  all_outer_sides = std::make_shared<decltype(outer)>(std::move(outer));
}

bool ElementMesh::is_affine(const Index element) const
{
  const Cell &cell = shape(element);
  if (cell.degree > 1 || cell.is_simplex)
    return cell.degree == 1;
  const double margin = Box::around(cell.nodes).resolution();
  for (unsigned int corner = 3; corner < cell.nodes.rows(); ++corner)
    if (const unsigned int top = std::bit_floor(corner);
        (cell.nodes.row(corner) - cell.nodes.row(top) - cell.nodes.row(corner - top) + cell.nodes.row(0))
            .norm() > margin)
      return false;
  return true;
}

std::vector<bool> largest(const Vector &indicators, const double share)
{
  constexpr double alike_ratio = 0.99; // Elements that are alike by symmetry are treated alike.
  std::vector<double> sorted(indicators.begin(), indicators.end());
  std::sort(sorted.rbegin(), sorted.rend());
  const double wanted = share * indicators.sum();
  std::size_t last = 0;
  for (double taken = sorted[0]; taken < wanted && last + 1 < sorted.size();)
    taken += sorted[++last];
  std::vector<bool> flags(sorted.size());
  for (Index i = 0; i < indicators.size(); ++i)
    flags[i] = indicators[i] >= alike_ratio * sorted[last];
  return flags;
}

std::optional<ElementMesh> ElementMesh::refined(const Vector &indicators, const double share,
                                                const Index max_elements) const
{
  constexpr double full_share = 0.75, least_share = 0.3, retreat = 0.9; // A small step is not worth a solve.
  if (static_cast<double>(size()) > full_share * static_cast<double>(max_elements))
    return std::nullopt;
  std::vector<bool> flags = largest(indicators, share);
  for (double less = share;
       less > least_share &&
       size() + (std::count(flags.begin(), flags.end(), true) << domain->dimension()) > max_elements;)
    flags = largest(indicators, less *= retreat);
  constexpr double shortest = 1e3; // In resolutions. Smaller elements would have no digits left.
  for (Index element = 0; element < size(); ++element)
    flags[element] = flags[element] &&
                     Box::around(shape(element).nodes).longest_side() > shortest * domain->box().resolution();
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
    const Box box = box_around(shape(element), {});
    const Partition &partition = partitions.of(region(element));
    for (const int leaf : partition.leaves_meeting(box))
      flags[element] = flags[element] || box.longest_side() > ratio * partition[leaf].box.longest_side();
  }
  const Index n_flagged = std::count(flags.begin(), flags.end(), true);
  if (n_flagged == 0 || size() + (n_flagged << domain->dimension()) > max_elements)
    return *this;
  return refined(flags).resolving(partitions, ratio, max_elements);
}

ElementRule ElementMesh::nodes(const Index element, const int degree, const int side) const
{
  return {{shape(element), UnitRule::at_nodes(unit(), side < 0 ? -1 : topology->sides[side].face, degree)},
          side < 0 ? Place{region(element)} : place_of(side),
          side};
}

Points ElementMesh::centre(const Index element) const
{
  return Points(shape(element).at(unit().centre().head(unit().dimension).transpose()), {region(element)});
}

void ElementMesh::for_each_rule(const Index element, const int side, const Partition &partition,
                                const int degree, const std::function<void(ElementRule &&)> &use) const
{
  const Place place = side < 0 ? Place{region(element)} : place_of(side);
  const Patch whole = side < 0 ? Patch() : Patch().face_patch(topology->sides[side].face);
  for (const Piece &piece : pieces_of(shape(element), whole, partition, degree))
    use({{shape(element), piece}, place, side});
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
                        const Channels::Kind kind, const Visitor &visitor, const Filter &filter) const
{
  std::map<std::pair<int, int>, Partition> of_interfaces;
  for (const auto &[place, measure] : domain->places())
    if (place.is_interface())
      of_interfaces.emplace(std::pair(place.region, place.neighbour), partitions.on(place));
  const ElementField *own_field = made_of(*this, field);
  constexpr Index fewest_groups = 16, largest_group = 32, points_per_batch = 8192;
  const Index first = own_share(size()).first, last = own_share(size()).second,
              group = std::clamp<Index>((last - first) / fewest_groups, 1, largest_group);
  const auto visit_group = [&](const Index g)
  {
    Rules rules;
    Index n_points = 0;
    const auto flush = [&]
    {
      const std::vector<Matrix> jets =
          rules.empty() ? std::vector<Matrix>() : evaluate_together(*field, rules, kind);
      for (std::size_t i = 0; i < rules.size(); ++i)
        visitor(rules[i].first, rules[i].second, jets[i]);
      rules.clear();
      n_points = 0;
    };
    const auto add = [&](const Index element, const int side)
    {
      const Place place = side < 0 ? Place{region(element)} : place_of(side);
      if (filter && !filter(place))
        return;
      const auto use = [&](ElementRule &&rule)
      {
        if (field == nullptr || own_field != nullptr)
          return visitor(element, rule, field == nullptr ? Matrix() : own_field->jet(element, rule));
        n_points += rule.points.size();
        rules.emplace_back(element, std::move(rule));
        if (n_points > points_per_batch)
          flush();
      };
      for_each_rule(element, side,
                    place.is_interface() ? of_interfaces.at(std::minmax(place.region, place.neighbour))
                                         : partitions.at(place),
                    degree, use);
    };
    for (Index element = first + g * group; element < std::min(last, first + (g + 1) * group); ++element)
    {
      add(element, -1);
      for (const int side : outer_sides(element))
        add(element, side);
    }
    flush();
  };
  on_each_rank([&] { for_each_index((last - first + group - 1) / group, visit_group); });
}

Matrix ElementMesh::sums(const Index n, const Partitions &partitions, const int degree, const Field *field,
                         const Channels::Kind kind,
                         const std::function<Vector(Index, const ElementRule &, const Matrix &)> &visitor,
                         const Filter &filter) const
{
  Matrix columns = Matrix::Zero(n, size());
  visit(
      partitions, degree, field, kind,
      [&](const Index element, const ElementRule &rule, const Matrix &jet)
      {
        if (const Vector own = visitor(element, rule, jet); own.size() > 0)
          columns.col(element) += own;
      },
      filter);
  sum_over_ranks(columns);
  return columns;
}
} // namespace dealnn
