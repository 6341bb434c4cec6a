// SPDX-License-Identifier: LGPL-2.1-or-later
#include <dealnn/domain/jump_search.h>

#include <algorithm>

namespace dealnn
{
namespace
{
/// The search keeps this far from the edges, where a formula may switch, and ends at boxes of this size.
constexpr double jump_inset = 1e-7, least_jump_side = 1e-12;

/// Finds a jump in the unit box, which may be flat along one axis.
class JumpSearch
{
public:
  /// A bound on the jumps in a box, and the values at a grid.
  std::function<double(const Box &)> bound;
  std::function<Matrix(const Grid &)> values;

  FoundJump run(const Box &whole, const double threshold, int budget) const
  {
    // A dive starts from the largest bound and, among similar ones, from the largest box, so that dives end
    // far apart.
    std::multimap<std::pair<int, double>, Box, std::greater<>> open;
    const auto rank_of = [&](const Box &box)
    {
      --budget;
      constexpr double overlap_share = 0.4;  // So that rounding loses no jump between two boxes.
      constexpr double largest_ratio = 1e20; // Unbounded boxes all tie.
      const Vector overlap = overlap_share * least_jump_side * (box.upper - box.lower).cwiseSign();
      const double size = bound({box.lower - overlap, box.upper + overlap});
      return size > threshold ? std::ilogb(std::min(size / threshold, largest_ratio)) / 2 : -1;
    };
    if (const int rank = rank_of(whole); rank >= 0)
      open.emplace(std::pair(rank, 1.), whole);
    while (!open.empty() && budget > 0)
    {
      Box box = open.extract(open.begin()).mapped();
      int axis = 0, rank = 0;
      while (rank >= 0 && (box.upper - box.lower).maxCoeff(&axis) > least_jump_side)
      {
        const std::array halves{box.part(axis, box.centre()[axis], 0), box.part(axis, box.centre()[axis], 1)};
        const std::array ranks{rank_of(halves[0]), rank_of(halves[1])};
        // A tie is broken at random, since a jump may fade towards an edge.
        const int side = ranks[0] + RandomStream().uniform(std::abs(budget)) < ranks[1] + 0.5 ? 1 : 0;
        if (ranks.at(1 - side) >= 0)
          open.emplace(std::pair(ranks.at(1 - side), box.longest_side()), halves.at(1 - side));
        box = halves.at(side);
        rank = ranks.at(side);
      }
      // A root's change shrinks with the box, and a jump's does not.
      constexpr double near_growth = 3, far_growth = 3000, kept_share = 0.7;
      if (const double near = rank < 0 ? 0 : change(box, near_growth);
          near > threshold && near > kept_share * change(box, far_growth))
        return {box.centre()};
    }
    return {std::nullopt, !open.empty()};
  }

private:
  double change(const Box &box, const double growth) const
  {
    constexpr double below = -0.53, above = 0.47; // Uneven, so that a symmetric function changes too.
    Grid grid;
    for (int axis = 0; axis < box.dimension(); ++axis)
      grid.emplace_back(box.centre()[axis] + growth * box.side(axis) * Eigen::Array2d(below, above));
    const Matrix found = values(grid);
    return found.allFinite() ? (found.colwise().maxCoeff() - found.colwise().minCoeff()).maxCoeff() : 0;
  }
};

Box inner_unit_box(const int dimension)
{
  return {Vector::Constant(dimension, jump_inset), Vector::Constant(dimension, 1 - jump_inset)};
}

/// Each column, given on a grid of three points along each axis, as an affine form.
std::array<Enclosure, 3> forms_of(const Matrix &values, const int n_axes)
{
  const Matrix offsets = points_of(Grid(n_axes, Array::LinSpaced(3, -1, 1)));
  const Index middle = values.rows() / 2;
  std::array<Enclosure, 3> forms;
  for (Index i = 0; i < values.cols(); ++i)
  {
    Enclosure::Slopes slopes = Enclosure::Slopes::Zero();
    for (Index axis = 0, stride = 1; axis < n_axes; ++axis, stride *= 3)
      slopes[axis] = (values(middle + stride, i) - values(middle - stride, i)) / 2;
    const double stray =
        ((values.col(i) - offsets * slopes.head(n_axes).matrix()).array() - values(middle, i))
            .abs()
            .maxCoeff();
    forms.at(i) = Enclosure::affine(values(middle, i), slopes, 2 * stray);
  }
  return forms;
}

} // namespace

bool jumps_in(const Program &formula, const Cell &cell, const int face, const double threshold,
              const int budget)
{
  const int d = cell.dimension();
  Box whole = inner_unit_box(d);
  if (face >= 0)
    whole.lower[face / 2] = whole.upper[face / 2] = face % 2;
  const auto points_at = [&](const Grid &grid)
  { return MappedRule::at(cell, face, cell.unit().from_cube(points_of(grid))).points; };
  const auto bound = [&](const Box &box)
  {
    Grid grid;
    for (int axis = 0; axis < d; ++axis)
      grid.emplace_back(Array::LinSpaced(3, box.lower[axis], box.upper[axis]));
    const Points points = points_at(grid);
    const std::array x = forms_of(points.x, d), normal = face < 0 ? x : forms_of(points.normals, d);
    return formula.enclose({x.data(), normal.data()})[0].jump;
  };
  return JumpSearch{bound, [&](const Grid &grid) { return points_at(grid).run(formula); }}
      .run(whole, threshold, budget)
      .point.has_value();
}

bool may_jump_in(const Program &formula, const Box &box)
{
  const Enclosures normal(3, Enclosure::within(-1, 1, 1));
  return formula.enclose({box.coordinates().data(), normal.data()})[0].jump > 0;
}

FoundJump find_jump(const Field &field, const Domain &domain, const int region, const double threshold)
{
  const Encloser encloser = field.encloser(region, Channels::value).value();
  const Box &box = domain.region_box(region);
  constexpr double small_side = 1e-3; // The centre of so small a box tells its region.
  constexpr double work = 2e7, least_boxes = 400, most_boxes = 2e4; // A costly field gets fewer boxes.
  const Vector sides = box.upper - box.lower;
  const auto placed = [&](const Vector &share) -> Vector { return box.lower + sides.cwiseProduct(share); };
  const auto bound = [&](const Box &own)
  {
    const bool is_outside = own.longest_side() < small_side && domain.locate(placed(own.centre())) != region;
    double largest = 0;
    for (const Enclosure &value :
         is_outside ? Enclosures()
                    : encloser.on(Box{placed(own.lower), placed(own.upper)}.coordinates().data(), nullptr))
      largest = std::max(largest, value.jump);
    return largest;
  };
  const auto values = [&](const Grid &grid)
  {
    return field.evaluate(
        Points((points_of(grid) * sides.asDiagonal()).rowwise() + box.lower.transpose(), {region}),
        Channels::value);
  };
  const FoundJump found = JumpSearch{bound, values}.run(
      inner_unit_box(box.dimension()), threshold,
      static_cast<int>(std::clamp(work / encloser.cost, least_boxes, most_boxes)));
  return {found.point.transform(placed), found.has_given_up};
}
} // namespace dealnn
