// SPDX-License-Identifier: LGPL-2.1-or-later
#include "orders.h"

#include <dealnn/field/formula_field.h>

#include <algorithm>
#include <deque>
#include <ranges>

namespace dealnn
{
namespace
{
/// The interval of time is cut at most this often at seams, and this often elsewhere.
constexpr int max_seams_in_time = 1000, max_cuts_in_time = 48;

/// The subject's patches. Faces are grouped by the axis and the sign that their normals are closest to.
std::map<int, RoughTree::Supports> supports_of(const Subject &subject, const Domain &domain)
{
  if (domain.mesh() == nullptr)
    return {};
  const Mesh &mesh = *domain.mesh();
  std::map<int, RoughTree::Supports> groups;
  for (const Place &place : subject.places)
    for (const Patch &patch : domain.patches_of(place) | std::views::keys)
    {
      const bool is_face = patch.face >= 0 && !subject.is_beside_faces;
      int group = -2;
      if (is_face)
      {
        const Vector normal = MappedRule::whole(mesh.cells[patch.cell], patch.face, 0).points.normals.row(0);
        normal.cwiseAbs().maxCoeff(&group);
        group = 2 * group + (normal[group] > 0 ? 1 : 0);
      }
      groups[group].push_back(std::make_shared<RoughTree::Support>(mesh, is_face ? patch : Patch{patch.cell},
                                                                   subject.uses_normal));
    }
  return groups;
}

/// Gives a partition the cuts and the orders of a tree, as seen along the axes from `first_axis` on.
class Absorber
{
public:
  Absorber(const Orders &from, Partition &into, const int first_axis)
    : from(from), into(into), first_axis(first_axis), n(into[0].box.dimension())
  {
  }

  /// False if it had to leave out cuts in time.
  bool run()
  {
    if (from.tree.size() > 1 || from.tree[0].order > low_order)
      frame();
    std::vector<int> leaves;
    int n_left = max_cuts_in_time;
    for (std::deque open{0}; !open.empty(); open.pop_front())
    {
      const Partition::Node &node = from.tree[open[0]];
      if (node.is_leaf())
      {
        leaves.push_back(open[0]);
        continue;
      }
      open.append_range(node.children);
      const bool is_seam = from.seams.contains(open[0]);
      if (const int axis = node.axis - first_axis; axis >= 0 && axis < n)
      {
        if (first_axis > 0 && (is_seam ? into.size() > 2 * max_seams_in_time : n_left <= 0))
          n_left = -1;
        else if (cut(seen(node.box), axis, node.position) && !is_seam)
          --n_left;
      }
    }
    for (const int leaf : leaves)
      raise_orders(from.tree[leaf]);
    return first_axis == 0 || n_left >= 0;
  }

private:
  static constexpr int low_order = 3; // Up to this, data are too mild to need leaves or points of their own.

  Box seen(const Box &box) const
  {
    return {box.lower.segment(first_axis, n), box.upper.segment(first_axis, n)};
  }

  bool cut(const Box &box, const int axis, const double position)
  {
    const double margin = into[0].box.blur();
    const int size = into.size();
    for (const int leaf : into.leaves_meeting(box))
      if (into[leaf].box.lower[axis] + margin < position && position < into[leaf].box.upper[axis] - margin)
        into.split(leaf, axis, position);
    return into.size() > size;
  }

  /// A tree on a small part of the domain gets leaves of its own.
  void frame()
  {
    const Box own = seen(from.tree[0].box), whole = into[0].box;
    for (int axis = 0; axis < n; ++axis)
      if (own.side(axis) < whole.side(axis) / 2 && own.side(axis) > whole.blur())
        for (const double position : {own.lower[axis], own.upper[axis]})
          cut(own, axis, position);
  }

  void raise_orders(Partition::Node node)
  {
    constexpr double flat_share = 1e-3, most_share = 2; // A flat axis needs next to no points.
    node.order = first_axis > 0 ? static_cast<int>(node.degree) : node.order;
    const Box own = seen(node.box);
    const Array sides = own.sides();
    for (const int leaf : node.order > 1 ? into.leaves_meeting(own) : std::vector<int>())
    {
      const Array shares = into[leaf].box.sides() / sides;
      const double share = (sides > into[0].box.blur()).select(shares, flat_share).maxCoeff();
      into[leaf].order = std::max(into[leaf].order,
                                  node.order_for(std::min(share, node.order > low_order ? most_share : 1.)));
    }
  }

  const Orders &from;
  Partition &into;
  int first_axis, n;
};

} // namespace

Subject Subject::of(const std::vector<Expression> &formulas, std::set<Place> places, const double power)
{
  const auto program = std::make_shared<Program>(formulas);
  const auto uses = [&](const Variable::Kind kind)
  { return std::ranges::any_of(formulas, [&](const Expression &own) { return own.depends_on(kind); }); };
  if (!uses(Variable::coordinate) && !uses(Variable::normal))
    places.clear();
  return {encloser_of(program),
          [program](const Points &points) { return points.run(*program); },
          std::move(places),
          power,
          false,
          0,
          uses(Variable::normal)};
}

Subject Subject::load(const std::vector<Expression> &formulas, const std::set<Place> &places,
                      const int dimension)
{
  // Sobolev's exponents, for which Lᵖ lies in the dual of H¹.
  const bool on_faces = !places.empty() && places.begin()->is_boundary();
  return of(formulas, places, dimension < 3 ? 1 : (on_faces ? 4. / 3 : 6. / 5));
}

Subject Subject::gradient(const Expression &formula, const std::set<Place> &places, const int dimension)
{
  const std::vector<Expression> jet = jet_of(formula, {dimension, Channels::gradient});
  return of({jet.begin() + 1, jet.end()}, places, 2);
}

Scan::Scan(const Domain &domain, const double tolerance, const double end_time)
  : partition(domain.box(), 1), in_time({Vector::Zero(1), Vector::Constant(1, end_time)}, 1), domain(&domain),
    tolerance(tolerance)
{
}

void Scan::add(const Subject &subject)
{
  if (subject.places.empty())
    return;
  const double end_time = subject.uses_time ? in_time[0].box.upper[0] : 0;
  constexpr double safety = 100; // Quadrature must not show in the error.
  const Mesh *mesh = domain->mesh();
  bool is_tame = mesh != nullptr;
  is_complete = is_complete && mesh != nullptr;
  const bool is_aligned = mesh != nullptr && mesh->has_box_cells();
  for (auto &[group, supports] : supports_of(subject, *domain))
  {
    const RoughTree rough(subject, std::move(supports), {*mesh, is_aligned, group / 2, tolerance, end_time});
    const Orders orders(subject, rough, domain->dimension(), std::max(tolerance / safety, subject.enough));
    Absorber(orders, partition, 0).run();
    const bool has_all_times = end_time == 0 || Absorber(orders, in_time, domain->dimension()).run();
    for (const int seam : orders.seams)
      if (orders.tree[seam].axis == domain->dimension())
        switch_times.insert(orders.tree[seam].position);
    is_complete = is_complete && rough.is_complete && has_all_times;
    is_smooth = is_smooth && !orders.is_sharp;
    is_tame = is_tame && orders.is_tame;
  }
  is_smooth =
      is_smooth &&
      (is_tame || (!subject.uses_normal && is_smooth_along_chords(subject.encloser, *domain, end_time)));
}
} // namespace dealnn
