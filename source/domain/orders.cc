// SPDX-License-Identifier: LGPL-2.1-or-later
#include "orders.h"

#include <algorithm>

namespace dealnn
{
namespace
{
/// A grid sees all of a tame box if it has this many points in it along each axis.
constexpr double points_per_box = 3;
/// Where enclosures could not finish, the first so many nodes are kept, and fewer if their operations add up
/// to more than this.
constexpr double min_unfinished_nodes = 100, max_unfinished_nodes = 4000, max_unfinished_work = 4e6;
/// A box below this share of the whole gets a coarser grid, and one below that is a very thin layer.
constexpr double small_box_share = 1. / 20, thin_box_share = 1e-4;
constexpr int unresolved_order = 8;
constexpr int planar_points = 40; // Along each axis. Grids with more axes must make do with fewer.
constexpr double finest_fit = 1e-11, noise_of_fit = 1e-13; // Shares that rounding allows.

bool varies(const RoughTree::Look &look)
{
  return std::ranges::any_of(look.values, [](const Enclosure &own) { return own.axes != 0; });
}
} // namespace

Orders::Orders(const Subject &subject, const RoughTree &rough, const int n_spatial, const double accuracy)
  : tree(rough.tree[0].box, 1), subject(subject), rough(rough), n_spatial(n_spatial),
    accuracy(std::max(accuracy, finest_fit)), scale(std::sqrt(rough.variation(2))), below(rough.tree.size())
{
  int n_axes = 0;
  for (int axis = 0; axis < tree[0].box.dimension(); ++axis)
    n_axes += rough.is_flat(axis) ? 0 : 1;
  constexpr int in_4d = 14, with_time = 24, in_3d = 16;
  n_points = n_axes < 3 ? planar_points
                        : (n_axes == 4 ? in_4d : (tree[0].box.dimension() > n_spatial ? with_time : in_3d));
  survey();
  settle(0, 0);
}

bool Orders::is_end(const int source) const
{
  const Partition::Node &node = rough.tree[source];
  return node.is_leaf() ||
         (!rough.is_complete && node.children[0] > std::clamp(max_unfinished_work / subject.encloser.cost,
                                                              min_unfinished_nodes, max_unfinished_nodes));
}

void Orders::survey()
{
  const Array whole = tree[0].box.sides();
  for (int source = rough.tree.size() - 1; source >= 0; --source)
  {
    const Partition::Node &node = rough.tree[source];
    const RoughTree::Look &look = rough.looks[source];
    Below &own = below[source];
    if (node.is_leaf())
    {
      is_sharp =
          is_sharp || look.may_break || (node.box.sides() < thin_box_share * whole).head(n_spatial).any();
      is_tame = is_tame && rough.is_tame(source);
    }
    else
      is_sharp = is_sharp || (look.is_seam && node.axis < n_spatial);
    if (!is_end(source))
    {
      own.sides = below[node.children[0]].sides.min(below[node.children[1]].sides);
      own.has_seam = look.is_seam || below[node.children[0]].has_seam || below[node.children[1]].has_seam;
    }
    else if (varies(look))
      own.sides.head(whole.size()) = node.box.sides();
  }
}

/// `source` is -1 below the rough tree's leaves.
void Orders::settle(const int source, const int node)
{
  constexpr int small_grid_points = 12;
  constexpr int rough_order_in_2d = 6, rough_order = 4, rough_order_in_time = 3; // For what grids miss.
  constexpr double flat_spread = 1e-9;
  const Array sides = tree[node].box.sides();
  const bool is_small = (sides <= small_box_share * tree[0].box.sides()).all() ||
                        (source >= 0 && rough.looks[source].measure < std::pow(small_box_share, 3));
  if (source >= 0 && rough.looks[source].is_bounded)
    noise = noise_of_fit *
            std::ranges::fold_left(rough.looks[source].values, 0., [](const double most, const Enclosure &own)
                                   { return std::max(most, own.rough > 0 ? 0 : own.magnitude()); });
  // A grid has only one normal, and so misses how the subject varies with it.
  const bool has_many_normals = subject.uses_normal && rough.normals.longest_side() > flat_spread;
  if (source >= 0 && !is_end(source))
  {
    const bool may_join = !below[source].has_seam && !has_many_normals &&
                          (points_per_box * sides <= n_points * below[source].sides.head(sides.size())).all();
    if (!may_join || rough.looks[source].may_break || fit(node, n_points) >= 0)
      copy(source, node);
    return;
  }

  tree[node].order = 1;
  tree[node].degree = 1;
  if (source >= 0 && !varies(rough.looks[source]))
    return;
  const bool is_rough = source >= 0 && (rough.looks[source].may_break || !rough.is_tame(source));
  const int least =
      is_rough || has_many_normals ? (n_points == planar_points ? rough_order_in_2d : rough_order) : 1;
  const int axis = is_rough && is_small ? -1 : fit(node, is_small ? small_grid_points : n_points);
  tree[node].order = std::max(tree[node].order, least);
  tree[node].degree = std::max<double>(tree[node].degree, is_rough ? rough_order_in_time : 1);
  if (axis >= 0 && !is_rough && !is_small && n_spare_splits-- > 0)
    for (const int child : tree.split(node, axis, tree[node].box.centre()[axis]))
      settle(-1, child);
}

void Orders::copy(const int source, const int node)
{
  const Partition::Node &plane = rough.tree[source];
  if (rough.looks[source].is_seam)
    seams.insert(node);
  const std::array children = tree.split(node, plane.axis, plane.position);
  for (const int side : {0, 1})
    settle(plane.children.at(side), children.at(side));
}

int Orders::fit(const int node, const int n)
{
  const Box box = tree[node].box;
  const int d = box.dimension();
  Grid grid;
  std::vector<Matrix> analyses;
  double share = 1;
  for (int axis = 0; axis < d; ++axis)
  {
    const LineRule &rule = gauss_rule(rough.is_flat(axis) ? 1 : n);
    grid.emplace_back(box.lower[axis] + box.side(axis) * rule.points);
    analyses.emplace_back(
        (legendre_tables(static_cast<int>(rule.points.size()) - 1, rule.points, 0)[0].array().colwise() *
         rule.weights)
            .transpose());
    // All is measured by its share in the L² norm, so a small leaf may be rough unless its values are large.
    share *= rough.is_flat(axis) ? 1 : std::sqrt(box.side(axis) / tree[0].box.side(axis));
  }
  Points points(points_of(grid));
  if (subject.uses_normal)
    points.normals = rough.normals.centre().normalized().transpose().replicate(points.size(), 1);
  const Matrix values = subject.sample(points);
  tree[node].degree = tree[node].order = unresolved_order;
  int axis = 0;
  box.sides().maxCoeff(&axis);
  // Formulas need not have values outside the domain.
  if (!values.allFinite())
    return axis;

  const Array sizes = apply_tensor_product(analyses, values).cwiseAbs().rowwise().maxCoeff();
  if (sizes.size() > 1)
    scale = std::max(scale, share * sizes.tail(sizes.size() - 1).maxCoeff());
  // The highest degree along each axis whose Legendre coefficient matters.
  const double threshold = std::max({accuracy * scale / share, noise_of_fit * sizes.maxCoeff(), noise});
  constexpr int n_last = 4; // A grid resolves the subject if so many of its highest degrees do not matter.
  Eigen::ArrayXi degrees = Eigen::ArrayXi::Zero(d);
  Array tails = Array::Zero(d);
  for (Index i = 0; i < sizes.size(); ++i)
    for (Index a = 0, rest = i; a < d && sizes[i] > threshold; rest /= grid[a++].size())
    {
      const auto degree = static_cast<int>(rest % grid[a].size());
      degrees[a] = std::max(degrees[a], degree);
      tails[a] =
          std::max(tails[a], degree >= n - n_last ? sizes[i] * std::sqrt(box.side(static_cast<int>(a))) : 0);
    }
  const Eigen::ArrayXi orders = (degrees < n - n_last).select(degrees / 2 + 1, unresolved_order);
  tree[node].order = orders.head(n_spatial).maxCoeff();
  tree[node].degree = d > n_spatial ? orders[n_spatial] : 1;
  return tails.maxCoeff(&axis) > 0 ? axis : -1;
}
} // namespace dealnn
