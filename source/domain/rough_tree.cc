// SPDX-License-Identifier: LGPL-2.1-or-later
#include "rough_tree.h"

#include <dealnn/algebra/parallel.h>

#include <algorithm>
#include <ranges>

namespace dealnn
{
namespace
{
/// A feature whose norm is the tolerance must fill this many leaves, and so get thousands of points.
constexpr double leaves_per_feature = 30;
/// Once that holds, a few more splits try to make the mass this much smaller, which points and planes allow.
constexpr double polished_share = 1e-6;
constexpr std::size_t polishing_splits = 200;
/// Limits on the operations, on the nodes, and on the leaves that hold a kink or a jump.
constexpr double max_rough_work = 1.5e8, max_rough_nodes = 1e5;
constexpr std::size_t max_broken_leaves = 5000;
/// Leaves are not split below this multiple of the rounding errors, nor around a pole below this measure.
constexpr double least_rough_side = 300, least_pole_measure = 1e-16;

Box hull_of(const RoughTree::Supports &supports, const Box RoughTree::Support::*which)
{
  Box hull = *supports[0].*which;
  for (const auto &support : supports)
    hull = hull.joined(*support.*which);
  return hull;
}

double weighted_median(std::vector<std::pair<double, double>> values)
{
  std::ranges::sort(values);
  double left = std::ranges::fold_left(values | std::views::values, 0., std::plus()) / 2;
  for (const auto &[value, weight] : values)
  {
    left -= weight;
    if (left <= 0)
      return value;
  }
  return 0;
}
} // namespace

RoughTree::Support::Support(const Mesh &mesh, const Patch &patch, const bool with_normals) : patch(patch)
{
  const Cell &cell = mesh.cells[patch.cell];
  box = cell.degree == 1 && patch.face < 0 && patch.is_whole() ? Box::around(cell.nodes)
                                                               : box_around(cell, patch);
  if (!with_normals)
    return;
  constexpr int degree = 5;
  constexpr double widening = 0.3; // Gauss points stop short of the edges.
  normals = Box::around(MappedRule(cell, Piece{patch, {degree, degree, degree}}).points.normals);
  const Vector beyond = widening * (normals.upper - normals.lower);
  normals = {normals.lower - beyond, normals.upper + beyond};
}

RoughTree::RoughTree(const Subject &subject, Supports supports, const Setting &setting)
  : looks(1), subject(subject), setting(setting)
{
  Box box = hull_of(supports, &Support::box);
  normals = hull_of(supports, &Support::normals);
  if (setting.end_time > 0)
    box = box.times_interval(0, setting.end_time);
  tree = Partition(box, 1);
  looks[0].supports = std::move(supports);
  look_at(0);

  const auto budget =
      static_cast<std::size_t>(std::min(max_rough_nodes, max_rough_work / subject.encloser.cost));
  const auto n_leaves = [&](const auto &counts)
  {
    return static_cast<std::size_t>(
        std::ranges::count_if(std::views::iota(0, tree.size()),
                              [&](const int node) { return tree[node].is_leaf() && counts(looks[node]); }));
  };
  constexpr double least_tolerance = 1e-10;
  constexpr std::size_t most_poles = max_broken_leaves / 4;
  for (bool goes_on = looks[0].mass > 0; goes_on;)
  {
    threshold =
        std::pow(std::max(setting.tolerance, least_tolerance), subject.power * (subject.is_squared ? 2 : 1)) /
        leaves_per_feature * variation(subject.power);
    // A pole along a curve never ends, and must not starve the other features.
    const bool has_few_poles = n_leaves([](const Look &look) { return !look.is_bounded; }) < most_poles;
    is_complete = looks.size() < budget &&
                  n_leaves([](const Look &look) { return look.may_break; }) < max_broken_leaves;
    goes_on = is_complete && split_worst(threshold, (budget - looks.size()) / 2 + 1, has_few_poles);
  }
  is_complete = 0 == n_leaves([&](const Look &look)
                              { return look.is_bounded ? look.mass > threshold : look.axis >= 0; });

  // What is merely steep soon becomes tame.
  const bool is_steep = n_leaves([](const Look &look) { return look.may_break; }) == 0;
  const std::size_t end = looks.size() + 2 * std::max(polishing_splits, is_steep ? looks.size() / 2 : 0);
  while (is_complete && looks.size() < end &&
         split_worst(polished_share * threshold, (end - looks.size()) / 2 + 1, true))
    ;
}

double RoughTree::margin(const int axis) const
{
  constexpr double safety = 4, of_time = 1e-13; // The resolution of time is relative, as is that of a box.
  return safety *
         (axis < setting.mesh.dimension() ? setting.mesh.box.resolution() : of_time * setting.end_time);
}

bool RoughTree::is_tame(const int leaf) const
{
  return looks[leaf].is_bounded && looks[leaf].mass <= polished_share * threshold;
}

double RoughTree::variation(const double power) const
{
  constexpr double share_of_level = 1e-4; // An offset this large may hide the rest.
  std::vector<const Look *> leaves;
  for (int node = 0; node < tree.size(); ++node)
    if (tree[node].is_leaf() && looks[node].is_bounded && !looks[node].values.empty())
      leaves.push_back(&looks[node]);
  double sum = 0;
  for (std::size_t i = 0; i < looks[0].values.size(); ++i)
  {
    const double level =
        weighted_median(leaves |
                        std::views::transform([&](const Look *look)
                                              { return std::pair(look->values[i].centre, look->measure); }) |
                        std::ranges::to<std::vector>());
    for (const Look *look : leaves)
    {
      const Enclosure &own = look->values[i];
      sum += look->measure * std::pow(std::max({own.lower - level, level - own.upper,
                                                own.slopes.abs().sum() / 4 - own.remainder,
                                                share_of_level * own.lower, -share_of_level * own.upper, 0.}),
                                      power);
    }
  }
  return sum;
}

void RoughTree::look_at(const int node)
{
  Look &look = looks[node];
  if (look.supports.empty())
    return;
  const Box &whole = tree[0].box;
  const int d = setting.mesh.dimension();
  Box seen = tree[node].box;
  std::array<Enclosure, 4> x, normal;
  look.measure = 1;
  for (int axis = 0; axis < seen.dimension(); ++axis)
  {
    if (is_flat(axis))
    {
      x.at(axis) = Enclosure::within(seen.lower[axis] - margin(axis), seen.upper[axis] + margin(axis));
      continue;
    }
    look.measure *= axis == setting.across ? 1 : seen.side(axis) / whole.side(axis);
    // A seam on a leaf's face is harmless only to rules that follow the leaves exactly.
    const double inwards = setting.is_aligned || axis >= d ? margin(axis) : -margin(axis);
    seen.lower[axis] = std::max(seen.lower[axis] + inwards, whole.lower[axis] + margin(axis));
    seen.upper[axis] = std::min(seen.upper[axis] - inwards, whole.upper[axis] - margin(axis));
    x.at(axis) = Enclosure::affine(seen.centre()[axis], Eigen::Vector4d::Unit(axis) * seen.side(axis) / 2);
  }
  if (subject.uses_normal)
  {
    constexpr double curved_spread = 1e-6, rounding = 1e-12;
    look.has_curved_faces = std::ranges::any_of(look.supports, [](const auto &own)
                                                { return own->normals.longest_side() > curved_spread; });
    const Box hull = hull_of(look.supports, &Support::normals);
    for (int axis = 0; axis < d; ++axis)
      normal.at(axis) = Enclosure::within(hull.lower[axis] - rounding, hull.upper[axis] + rounding,
                                          look.has_curved_faces ? (1U << d) - 1 : 0);
  }

  look.values = subject.encloser.on(x.data(), normal.data());
  Enclosure all;
  for (const Enclosure &own : look.values)
  {
    inherit(all, own, 1);
    look.is_bounded = look.is_bounded && (own.is_bounded() || own.rough == 0);
    look.mass += look.measure * std::pow(own.rough, subject.power);
  }
  look.may_break = all.may_break;
  if (look.mass > 0 && (look.is_bounded || look.measure > least_pole_measure))
    choose_split(node, seen, all.rough_axes, all.seam);
  if (look.axis < 0)
    look.supports = {};
}

void RoughTree::choose_split(const int node, const Box &seen, const unsigned axes, const Enclosure::Seam seam)
{
  Look &look = looks[node];
  const Box &box = tree[node].box;
  constexpr double least_margins = 10; // A seam this close to a face lies on it.
  if (seam.axis >= 0 &&
      (1 - std::abs(seam.position)) * seen.side(seam.axis) > least_margins * margin(seam.axis))
  {
    look.axis = seam.axis;
    look.position = seen.centre()[seam.axis] + seam.position * seen.side(seam.axis) / 2;
    look.is_seam = true;
    return;
  }
  const int d = setting.mesh.dimension();
  const auto length = [&](const int axis)
  { return box.side(axis) / (axis < d ? setting.mesh.box.longest_side() : setting.end_time); };
  const bool in_space = (axes & ((1U << d) - 1)) != 0;
  for (int axis = 0; axis < box.dimension(); ++axis)
    if ((((axes >> axis) & 1U) != 0 || (!setting.is_aligned && in_space && axis < d)) &&
        box.side(axis) > least_rough_side * margin(axis) &&
        (look.axis < 0 || length(axis) > length(look.axis)))
      look.axis = axis;
  look.position = look.axis < 0 ? 0 : box.centre()[look.axis];
}

RoughTree::Supports RoughTree::narrowed(const Look &parent, const Box &box) const
{
  const Mesh &mesh = setting.mesh;
  const int d = mesh.dimension();
  const Box space{box.lower.head(d), box.upper.head(d)};
  // A patch's own box reaches beyond the domain, where there may be a pole.
  const bool halves = parent.has_curved_faces || (!parent.is_bounded && !setting.is_aligned);
  constexpr double large_patch = 1.5, least_patch = 1e-7; // Beside the box, and beside the patch's cell.
  constexpr double flat_margins = 4;                      // So flat a patch need only touch the box.
  constexpr std::size_t most_kept = 64;
  Supports kept;
  for (Supports open = parent.supports; !open.empty();)
  {
    const std::shared_ptr<const Support> own = std::move(open.back());
    open.pop_back();
    bool meets = true;
    for (int axis = 0; axis < d; ++axis)
      meets = meets && std::min(own->box.upper[axis], box.upper[axis]) -
                               std::max(own->box.lower[axis], box.lower[axis]) >
                           (own->box.side(axis) > flat_margins * margin(axis) ? margin(axis) : -margin(axis));
    if (!meets)
      continue;
    const Patch &patch = own->patch;
    int axis = 0;
    for (int other = 1; other < d; ++other)
      axis = patch.size(other) > patch.size(axis) ? other : axis;
    if (!halves || own->box.longest_side() < large_patch * space.longest_side() ||
        patch.size(axis) < least_patch || kept.size() > most_kept)
      kept.push_back(own);
    else
      for (const int side : {0, 1})
        open.push_back(std::make_shared<Support>(
            mesh, patch.part(axis, patch.lower.at(axis) + patch.size(axis) / 2, side), subject.uses_normal));
  }
  return kept;
}

bool RoughTree::split_worst(const double limit, const std::size_t most, const bool with_unbounded)
{
  std::vector<int> chosen;
  double worst = 0;
  for (int node = 0; node < tree.size(); ++node)
    if (const Look &look = looks[node];
        tree[node].is_leaf() && look.axis >= 0 && (look.is_bounded ? look.mass > limit : with_unbounded))
    {
      chosen.push_back(node);
      worst = std::max(worst, look.is_bounded ? look.mass : 0);
    }
  constexpr double share_of_worst = 1. / 8; // Lighter leaves wait, so that the budget goes to the worst.
  std::erase_if(chosen, [&](const int node)
                { return looks[node].is_bounded && looks[node].mass < share_of_worst * worst; });
  std::ranges::stable_sort(chosen, std::greater(), [&](const int node) { return looks[node].mass; });
  chosen.resize(std::min(chosen.size(), most));

  for (const int node : chosen)
    tree.split(node, looks[node].axis, looks[node].position);
  looks.resize(tree.size());
  for_each_index(std::ssize(chosen),
                 [&](const Index i)
                 {
                   for (const int child : tree[chosen[i]].children)
                   {
                     looks[child].supports = narrowed(looks[chosen[i]], tree[child].box);
                     look_at(child);
                   }
                   looks[chosen[i]].supports = {};
                 });
  return !chosen.empty();
}
} // namespace dealnn
