// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/domain/mesh.h>
#include <dealnn/domain/pieces.h>

namespace dealnn
{
namespace
{
class Cutter
{
  using Node = Partition::Node;

public:
  Cutter(const Cell &cell, const Patch &whole, const Partition &partition, const int degree)
    : cell(cell), whole(whole), partition(partition), degree(degree), d(cell.dimension()),
      margin(partition[0].box.resolution())
  {
  }

  void cut(const Patch &patch, int node)
  {
    const Matrix corners = cell.map(Patch{0, patch.lower, patch.upper}.grid(d, lobatto_points(1)));
    const Box box = cell.degree == 1 ? Box::around(corners) : box_around(cell, patch);
    // How far each axis of the patch, a row, runs along each axis of space.
    Matrix spans = Matrix::Zero(d, d);
    for (int axis = 0; axis < d; ++axis)
      for (int corner = 0; corner < corners.rows(); ++corner)
        spans.row(axis) =
            spans.row(axis).cwiseMax((corners.row(corner ^ (1 << axis)) - corners.row(corner)).cwiseAbs());

    while (!partition[node].is_leaf())
    {
      const Node &plane = partition[node];
      const bool above = box.upper[plane.axis] > plane.position + margin;
      if (above && box.lower[plane.axis] < plane.position - margin)
        break;
      node = plane.children.at(above ? 1 : 0);
    }
    if (partition[node].is_leaf())
      return add(patch, box, spans, {node});

    const Node &plane = partition[node];
    int axis = 0;
    const double run = spans.col(plane.axis).maxCoeff(&axis);
    if (cell.degree == 1 && spans.col(plane.axis).sum() - run <= margin)
    {
      const double start = corners(0, plane.axis), end = corners(1 << axis, plane.axis);
      const double share = (plane.position - start) / (end - start);
      if (share > 0 && share < 1)
        return halve(patch, axis, share, node);
    }

    // Gauss rules cope with a seam through a piece that is small beside the leaves.
    constexpr double small_in_2d = 0.71, small_in_3d = 1.01; // Just above √½ and 1, to break ties.
    const std::vector<int> leaves = partition.leaves_meeting(box);
    const double length = spans.rowwise().norm().maxCoeff(&axis);
    const auto is_large_beside = [&](const int leaf)
    { return length > partition[leaf].box.longest_side() * (d == 3 ? small_in_3d : small_in_2d); };
    if (std::any_of(leaves.begin(), leaves.end(), is_large_beside))
      halve(patch, axis, 0.5, node);
    else
      add(patch, box, spans, leaves);
  }

  std::vector<Piece> pieces;

private:
  void halve(const Patch &patch, const int axis, const double share, const int node)
  {
    for (const int side : {0, 1})
      cut(patch.part(axis, patch.lower.at(axis) + share * patch.size(axis), side), node);
  }

  /// Among many tetrahedra, each needs only its share of a leaf's points, even if it spans a thin part.
  int enough_among_many(const Patch &patch, const Node &leaf) const
  {
    if (!cell.is_simplex || d < 3 || !patch.is_whole())
      return max_gauss_points;
    const double points = leaf.order * std::cbrt(Box::around(cell.nodes).volume() / leaf.box.volume());
    constexpr double face_factor = 1.5; // Faces are few, and their penalties magnify an error.
    return static_cast<int>(std::ceil(patch.face < 0 ? points + 1 : face_factor * points + 2));
  }

  void add(const Patch &patch, const Box &around, const Matrix &spans, const std::vector<int> &leaves)
  {
    constexpr double most_waves = 2;
    constexpr int high_order = 10, least_inner = 3; // High orders get a second spare point.
    Piece piece{patch, {}};
    for (int axis = 0; axis < d; ++axis)
    {
      if (patch.is_flat(axis))
        continue;
      int order = 1;
      for (const int leaf : leaves)
      {
        const Box &box = partition[leaf].box;
        const Array sides = box.upper - box.lower, shares = spans.row(axis).transpose().array() / sides;
        // Polynomials oscillate more slowly away from a leaf's faces, which saves most of the points in three
        // dimensions.
        const Array reach =
            2 * (around.upper - box.centre()).cwiseMax(box.centre() - around.lower).array() / sides;
        const double waves = shares.sqrt().min(shares / (1 - reach.square()).max(1e-12).sqrt()).maxCoeff();
        int along = 0;
        const double share = shares.maxCoeff(&along), thinning = partition[leaf].thinning.at(along);
        const auto own = static_cast<int>(std::ceil(thinning * partition[leaf].order));
        const int full =
            std::min(partition[leaf].order_for(std::min(share, Node::largest_share)),
                     static_cast<int>(std::ceil(own * std::max(1., share - Node::share_rounding))));
        const int inner =
            static_cast<int>(std::ceil(own * std::min(waves, most_waves))) + (own > high_order ? 2 : 1);
        const int needed = d == 3 && leaves.size() == 1 ? std::min(full, std::max(least_inner, inner)) : full;
        order = std::max(order, std::min(needed, enough_among_many(patch, partition[leaf])));
      }
      const double root = std::sqrt(patch.size(axis) / whole.size(axis));
      const int for_polynomial = std::min(degree / 2 + 1, static_cast<int>(degree * root / 2) + 3);
      const int for_map = static_cast<int>(std::ceil((cell.degree - 1) * std::sqrt(patch.size(axis)) / 2));
      const int both = std::max({order, 2, order / 2 + for_polynomial});
      piece.degrees.at(axis) = 2 * std::min(both + for_map, max_gauss_points) - 1;
    }
    pieces.push_back(piece);
  }

  const Cell &cell;
  const Patch &whole;
  const Partition &partition;
  int degree, d;
  double margin;
};
} // namespace

std::vector<Piece> pieces_of(const Cell &cell, const Patch &patch, const Partition &partition,
                             const int degree)
{
  // Nothing to follow, as for constant data: the most frequent case by far.
  if (cell.is_simplex && partition.size() == 1 && partition[0].order <= 2)
  {
    const int total = degree + 2 * (partition[0].order - 1) + (cell.dimension() - 1) * (cell.degree - 1);
    return {{patch, {total, total, total}}};
  }
  Cutter cutter(cell, patch, partition, degree);
  cutter.cut(patch, 0);
  return std::move(cutter.pieces);
}
} // namespace dealnn
