// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/domain/simplex_topology.h>
#include <dealnn/reference/grading.h>

#include <Eigen/LU>

#include <ranges>

namespace dealnn
{
namespace
{
/// An edge is cut at this share of the way from a singular end. That removes five sixths of the squared error
/// at a right-angled step, where halving removes three fifths and makes more elements.
constexpr double grading_share = 0.25;
/// An element at a singular edge is also halved along it if it is this many times as long as thick.
constexpr double max_aspect = 100;
/// Elsewhere, an element's edges are halved if they have this share of its longest.
constexpr double long_share = 0.7;
/// Along a singular edge, no stretch counts for more than this share of the distance from that edge.
constexpr double slowness = 0.4;
/// Faces whose normals' product exceeds this are taken for one smooth surface.
constexpr double smooth_cosine = 0.9;

/// An outer side at one of its edges or, in the plane, at one of its ends.
struct Wing
{
  Place place;
  UnitPoint normal;
  /// Along the side, away from the edge.
  UnitPoint direction;
};

bool is_singular(const System &system, const std::vector<Wing> &wings)
{
  if (wings.size() != 2)
    return wings.size() > 2;
  const Wing &a = wings[0], &b = wings[1];
  if (a.place.is_interface())
    return std::abs(a.normal.dot(b.normal)) < smooth_cosine;
  const double cosine = a.normal.dot(b.normal);
  const bool is_reentrant =
      cosine < smooth_cosine && (b.direction - a.direction).dot(a.normal - b.normal) >= 0;
  const bool holds_a = system.holds_all(a.place), holds_b = system.holds_all(b.place);
  // Where the condition changes, any angle above a right one is enough. A held vector is singular at smaller
  // ones.
  return is_reentrant || (system.lead().size > 1 && holds_a != holds_b) ||
         (a.place.part != b.place.part && cosine > 1 - smooth_cosine && !(holds_a && holds_b));
}

/// Whether each edge or, in the plane, each vertex is one at which the solution may be singular.
std::vector<bool> singular_hinges(const System &system, const ElementMesh &mesh,
                                  const SimplexTopology &topology)
{
  const UnitCell unit = mesh.unit();
  const int d = unit.dimension;
  std::vector<std::vector<Wing>> wings(d == 3 ? topology.edges.size() : topology.positions.size());
  for (Index element = 0; element < mesh.size(); ++element)
    for (const int side : mesh.outer_sides(element))
    {
      const int face = topology.sides[side].face, opposite = UnitCell::vertex_opposite(face);
      for (int hinge = 0; hinge < topology.n_local_edges(); ++hinge)
      {
        const auto [from, to] = d == 3 ? SimplexTopology::local_edges.at(hinge) : std::array{hinge, hinge};
        if (from == opposite || to == opposite)
          continue;
        const auto corner = [&](const int vertex) { return unit_point(unit.nodes(1).row(vertex)); };
        const UnitPoint middle = (corner(from) + corner(to)) / 2;
        const Eigen::Matrix3d jacobian = mesh.shape(element).jacobian(middle);
        const int far = (d == 3 ? 6 - from - to : 3 - from) - opposite;
        wings[d == 3 ? topology.edges_of[element].at(hinge) : topology.vertices[element].at(hinge)].push_back(
            {mesh.place_of(side), (jacobian.inverse().transpose() * unit.normal(face)).normalized(),
             (jacobian * (corner(far) - middle)).normalized()});
      }
    }
  return wings | std::views::transform([&](const auto &own) { return is_singular(system, own); }) |
         std::ranges::to<std::vector>();
}

enum Rank
{
  regular,
  on_edge,
  corner
};

/// A corner is where singular edges end, bend or meet.
std::vector<Rank> ranks_of(const SimplexTopology &topology, const std::vector<bool> &is_hinge)
{
  std::vector ranks(topology.positions.size(), regular);
  std::vector<int> n_hinges(ranks.size());
  std::vector<UnitPoint> bends(ranks.size(), UnitPoint::Zero());
  for (int hinge = 0; hinge < is_hinge.size(); ++hinge)
    if (is_hinge[hinge] && topology.unit.dimension == 2)
      ranks[hinge] = corner;
    else if (is_hinge[hinge])
      for (const int end : {0, 1})
      {
        const int vertex = topology.edges[hinge].at(end);
        bends[vertex] += (1 - 2 * end) * topology.run(hinge).normalized();
        ranks[vertex] = ++n_hinges[vertex] == 2 && bends[vertex].norm() < 1 ? on_edge : corner;
      }
  return ranks;
}

/// The edges' lengths as the solution sees them. Beside a singular edge it varies across that edge on the
/// scale of the distance, and far more slowly along it.
std::vector<double> felt_lengths(const SimplexTopology &topology, const std::vector<bool> &is_hinge)
{
  const auto distance = [&](const UnitPoint &point, const int hinge)
  {
    const UnitPoint run = topology.run(hinge), offset = point - topology.positions[topology.edges[hinge][0]];
    return (offset - std::clamp(offset.dot(run) / run.squaredNorm(), 0., 1.) * run).norm();
  };
  // Each vertex takes the nearest of its neighbours' nearest singular edges.
  std::vector<std::pair<double, int>> nearest(topology.positions.size(), {INFINITY, -1});
  for (int edge = 0; edge < is_hinge.size() && topology.unit.dimension == 3; ++edge)
    for (const int end : topology.edges[edge])
      nearest[end] = is_hinge[edge] ? std::pair(0., edge) : nearest[end];
  for (bool has_changed = true; std::exchange(has_changed, false);)
    for (const auto &[a, b] : topology.edges)
      for (const auto &[from, to] : {std::pair(a, b), std::pair(b, a)})
        if (const int hinge = nearest[from].second; hinge >= 0 && hinge != nearest[to].second)
          if (const double own = distance(topology.positions[to], hinge); own < 0.99 * nearest[to].first)
          {
            nearest[to] = {own, hinge};
            has_changed = true;
          }

  std::vector<double> lengths(topology.edges.size());
  for (int edge = 0; edge < lengths.size(); ++edge)
  {
    const UnitPoint run = topology.run(edge);
    const auto [near, far] = std::minmax(nearest[topology.edges[edge][0]], nearest[topology.edges[edge][1]]);
    const double along = near.second < 0 ? 0 : std::abs(run.dot(topology.run(near.second).normalized()));
    const double felt = std::clamp(slowness * far.first, along / max_aspect, along);
    lengths[edge] = std::sqrt(std::max(0., run.squaredNorm() - along * along) + felt * felt);
  }
  return lengths;
}

/// Flags the worst elements until those that will be cut hold a share of the sum. At a singular vertex that
/// is every element around it.
std::vector<bool> worst(const SimplexTopology &topology, const std::vector<Rank> &ranks,
                        const Vector &indicators, const double share)
{
  const auto vertices_of = [&](const int element)
  { return topology.vertices[element] | std::views::take(topology.unit.dimension + 1); };
  std::vector<std::vector<int>> around(ranks.size());
  std::vector<int> order;
  for (int element = 0; element < indicators.size(); ++element)
  {
    order.push_back(element);
    for (const int vertex : vertices_of(element))
      if (ranks[vertex] != regular)
        around[vertex].push_back(element);
  }
  std::ranges::stable_sort(order, std::greater(), [&](const int element) { return indicators[element]; });
  std::vector<bool> flags(order.size());
  Vector untouched = indicators;
  double wanted = share * indicators.sum();
  for (const int element : order | std::views::take_while([&](int /*element*/) { return wanted > 0; }))
  {
    flags[element] = true;
    wanted -= std::exchange(untouched[element], 0);
    for (const int vertex : vertices_of(element))
      for (const int other : std::exchange(around[vertex], {}))
        wanted -= std::exchange(untouched[other], 0);
  }
  return flags;
}

std::vector<SimplexTopology::Split> splits_for(const SimplexTopology &topology,
                                               const std::vector<bool> &is_hinge, const Vector &indicators,
                                               const double share, const double least_length)
{
  const int d = topology.unit.dimension;
  const std::vector<Rank> ranks = ranks_of(topology, is_hinge);
  const std::vector<bool> flags = worst(topology, ranks, indicators, share);
  const auto length = [&](const int edge) { return topology.run(edge).norm(); };
  const std::vector<double> felt = felt_lengths(topology, is_hinge);
  const auto is_along = [&](const int edge) { return d == 3 && is_hinge[edge]; };

  // A flagged element has all edges at its singular vertices cut or, without such vertices, is halved.
  std::vector<bool> is_centre(ranks.size()), is_halved(topology.edges.size());
  for (const auto &[is_flagged, vertices, edges] :
       std::views::zip(flags, topology.vertices, topology.edges_of))
  {
    if (!is_flagged)
      continue;
    const auto own = std::span(edges).first(topology.n_local_edges());
    const double shortest = std::ranges::min(own | std::views::transform(length)),
                 longest = std::ranges::max(
                     own | std::views::transform([&](const int edge) { return felt[edge]; }));
    if (shortest < least_length)
      continue;
    bool touches = false;
    for (const int vertex : vertices | std::views::take(d + 1))
      if (ranks[vertex] != regular)
        touches = is_centre[vertex] = true;
    for (const int edge : own)
      if (touches ? is_along(edge) && length(edge) > max_aspect * shortest
                  : felt[edge] >= long_share * longest)
        is_halved[edge] = true;
  }

  std::vector<SimplexTopology::Split> splits;
  std::set<std::array<int, 2>> taken;
  for (int edge = 0; edge < topology.edges.size(); ++edge)
  {
    auto [from, to] = topology.edges[edge];
    if (ranks[to] > ranks[from])
      std::swap(from, to);
    if (is_along(edge) ? ranks[from] > ranks[to] && is_centre[from] : is_centre[from] || is_centre[to])
    {
      splits.push_back({from, to, ranks[to] == regular ? grading_share : 0.5});
      taken.insert(topology.edges[edge]);
    }
  }
  for (const SimplexTopology::Split &split : topology.halving(std::move(is_halved), felt))
    if (!taken.contains({split.from, split.to}))
      splits.push_back(split);
  std::ranges::stable_sort(
      splits, std::greater(), [&](const SimplexTopology::Split &split)
      { return (topology.positions[split.to] - topology.positions[split.from]).squaredNorm(); });
  return splits;
}

/// The two sides of a periodic face must stay alike, so boxes are refined in whole rows, and others
/// everywhere.
Vector alike_along_periods(const ElementMesh &mesh, const Vector &indicators)
{
  const Domain &domain = *mesh.domain;
  const bool has_rows = domain.mesh()->has_box_cells();
  const auto row_of = [&](const Index element)
  {
    const Vector centre = mesh.centre(element).x.row(0).transpose() - domain.box().lower;
    std::vector<long long> rounded;
    for (int axis = 0; axis < centre.size() && has_rows; ++axis)
      if (!domain.periodic().contains(axis))
        rounded.push_back(std::llround(centre[axis] / domain.box().side(axis) * 1e8 + 0.137));
    return rounded;
  };
  std::map<std::vector<long long>, double> largest;
  for (Index element = 0; element < mesh.size(); ++element)
    largest[row_of(element)] = std::max(largest[row_of(element)], indicators[element]);
  return Vector::NullaryExpr(mesh.size(), [&](const Index element) { return largest.at(row_of(element)); });
}
} // namespace

std::optional<ElementMesh> graded(const System &system, const ElementMesh &mesh, const Vector &indicators,
                                  const double share, const Index max_elements)
{
  const auto *topology = dynamic_cast<const SimplexTopology *>(mesh.topology.get());
  if (!system.domain.periodic().empty())
    return mesh.refined(alike_along_periods(mesh, indicators), share, max_elements);
  if (topology == nullptr)
    return mesh.refined(indicators, share, max_elements);
  if (4 * mesh.size() > 3 * max_elements)
    return std::nullopt;
  constexpr double retreat = 0.7, least_part = 1. / 3; // A smaller step is not worth another solve.
  const std::vector<bool> is_hinge = singular_hinges(system, mesh, *topology);
  for (double less = share; less > least_part * share; less *= retreat)
    if (auto finer =
            std::make_shared<SimplexTopology>(*topology, splits_for(*topology, is_hinge, indicators, less,
                                                                    1e3 * mesh.domain->box().resolution()));
        std::ssize(finer->elements) > mesh.size() && std::ssize(finer->elements) <= max_elements)
      return ElementMesh(mesh.domain, std::move(finer));
  return std::nullopt;
}

ElementMesh first_elements(const Domain &domain)
{
  constexpr Index least_elements = 8;
  ElementMesh mesh(domain, domain.mesh()->topology);
  for (int level = 0; level < domain.mesh()->refinements || mesh.size() < least_elements; ++level)
    mesh = mesh.refined(std::vector<bool>(mesh.size(), true));
  // On an element that spans a thin part, symmetry can give two degrees the same solution, and so hide the
  // error.
  std::vector<bool> spans(mesh.size());
  for (Index element = 0; element < mesh.size() && !mesh.unit().is_simplex; ++element)
  {
    std::array<int, 3> n_outer{};
    for (const int side : mesh.outer_sides(element))
      spans[element] = ++n_outer.at(mesh.topology->sides[side].face / 2) == 2 || spans[element];
  }
  return std::count(spans.begin(), spans.end(), true) > 0 ? mesh.refined(spans) : mesh;
}
} // namespace dealnn
