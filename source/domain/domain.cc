// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/domain/domain.h>
#include <dealnn/domain/pieces.h>

#include <ranges>

namespace dealnn
{
namespace
{
using Patches = std::vector<std::pair<Patch, bool>>;

std::vector<int> axes_along(const int face, const int dimension)
{
  std::vector<int> axes(std::from_range, std::views::iota(0, dimension));
  std::erase(axes, face / 2);
  return axes;
}

/// Picks a patch by its measure, and a point uniformly in its unit cell.
class PatchSampler : public Sampler
{
public:
  PatchSampler(std::shared_ptr<const Mesh> the_mesh, Patches the_patches)
    : mesh(std::move(the_mesh)), patches(std::move(the_patches))
  {
    for (const auto &[patch, reversed] : patches)
    {
      const Cell &cell = mesh->cells[patch.cell];
      const int degree = cell.is_simplex && cell.degree == 1 ? 0 : 4 * cell.degree + 3;
      measure += patch.face < 0 ? mesh->measures[patch.cell]
                                : MappedRule::whole(cell, patch.face, degree).points.weights.sum();
      ends.push_back(measure);
    }
  }

  Points map(const Matrix &uniform) const override
  {
    const int d = mesh->dimension();
    Points points(Matrix(uniform.rows(), d));
    points.weights.resize(points.size());
    points.normals.resize(patches[0].first.face < 0 ? 0 : points.size(), d);
    for_each_index(
        points.size(),
        [&](const Index q)
        {
          const std::size_t i =
              std::lower_bound(ends.begin(), ends.end() - 1, uniform(q, 0) * measure) - ends.begin();
          const Patch &patch = patches[i].first;
          const UnitCell unit = mesh->unit(), own = patch.face < 0 ? unit : unit.face_cell();
          Matrix point = uniform.row(q).segment(1, d);
          if (patch.face >= 0)
            point = point(Eigen::all, axes_along(patch.face, d)).eval();
          for (int axis = 1; axis < own.dimension && own.is_simplex; ++axis)
            point(axis) = 1 - std::pow(point(axis), 1. / (axis + 1));
          point = patch.face < 0 ? own.from_cube(point) : unit.from_face(patch.face, own.from_cube(point));
          const Points one = MappedRule::at(mesh->cells[patch.cell], patch.face, point).points;
          points.x.row(q) = one.x;
          points.weights[q] =
              one.weights[0] * own.volume() * measure / (ends[i] - (i == 0 ? 0 : ends[i - 1]));
          if (patch.face >= 0)
            points.normals.row(q) = patches[i].second ? Matrix(-one.normals) : one.normals;
        });
    return points;
  }

private:
  std::shared_ptr<const Mesh> mesh;
  Patches patches;
  std::vector<double> ends;
};

std::map<int, int> one_part(const Geometry &geometry)
{
  std::map<int, int> parts;
  for (const int id : geometry.boundary_names | std::views::values | std::views::join)
    parts[id] = 0;
  return parts;
}

Points points_on(const Cell &cell, const Patch &patch, const Partition &partition, const int degree = 0)
{
  Batches all;
  for (const Piece &piece : pieces_of(cell, patch, partition, degree))
    all.push_back(MappedRule(cell, piece).points);
  return concatenate(all);
}
} // namespace

Domain::Domain(Geometry the_geometry, std::vector<int> the_regions, std::map<int, int> the_parts)
  : geometry(std::move(the_geometry)), regions(std::move(the_regions)), parts(std::move(the_parts)),
    region_boxes{geometry.box}
{
  if (mesh() != nullptr)
  {
    find_periodic_faces();
    collect_patches();
  }
  if (shape() && periodic().empty())
  {
    std::map<Place, std::vector<int>> faces{{Place(), {}}};
    for (int face = 0; face < n_faces(*shape(), dimension()); ++face)
      faces[{0, parts.at(face)}].push_back(face);
    for (const auto &[place, numbers] : faces)
      samplers[place] = sampler_of(*shape(), dimension(), numbers);
  }
  else
    for (const auto &[place, some] : patches)
      samplers[place] = std::make_shared<PatchSampler>(geometry.mesh, some);
  for (const auto &[place, sampler] : samplers)
    measures[place] = sampler->measure;
}

Domain::Domain(const Geometry &geometry)
  : Domain(geometry, std::vector<int>(geometry.mesh ? geometry.mesh->cells.size() : 1), one_part(geometry))
{
}

void Domain::find_periodic_faces()
{
  constexpr double grain_share = 1e-7, shift = 0.137; // Shifted, so that round coordinates meet no tie.
  const double grain = grain_share * box().longest_side();
  for (const int axis : periodic())
  {
    std::array<std::set<std::vector<long long>>, 2> centres;
    for (const Side &side : mesh()->topology->sides)
    {
      const Box own =
          side.neighbour < 0 ? box_around(mesh()->cells[side.element], Patch().face_patch(side.face)) : box();
      const bool is_upper = own.lower[axis] > box().upper[axis] - grain;
      if (!is_upper && own.upper[axis] > box().lower[axis] + grain)
        continue;
      periodic_faces.emplace(side.element, side.face);
      std::vector<long long> rounded(dimension());
      for (int other = 0; other < dimension(); ++other)
        rounded[other] =
            other == axis ? 0 : std::llround((own.centre()[other] - box().lower[other]) / grain + shift);
      centres.at(is_upper ? 1 : 0).insert(rounded);
    }
    if (centres[0].empty() || centres[0] != centres[1])
      throw InputError(
          "Domain/Periodic",
          std::format(
              "the mesh's faces at the two ends of the {} axis do not match; in gmsh, make them Periodic",
              "xyz"[axis]));
  }
}

void Domain::collect_patches()
{
  std::map<int, Box> boxes;
  for (int cell = 0; cell < mesh()->cells.size(); ++cell)
  {
    patches[{region_of(cell)}].emplace_back(Patch{cell}, false);
    const Box around = Box::around(mesh()->cells[cell].nodes);
    Box &box = boxes.emplace(region_of(cell), around).first->second;
    box = box.joined(around);
  }
  if (boxes.size() > 1)
    region_boxes.assign_range(boxes | std::views::values);
  std::vector<Place> side_places;
  for (const Side &side : mesh()->topology->sides)
  {
    Place place = place_of(side, *mesh()->topology);
    const bool reversed = place.is_interface() && place.neighbour < place.region;
    if (reversed)
      std::swap(place.region, place.neighbour);
    side_places.push_back(place);
    if (!place.is_interior())
      patches[place].emplace_back(Patch{side.element}.face_patch(side.face), reversed);
  }
  if (dimension() == 2)
    outline = std::make_shared<Outline>(geometry.mesh, side_places, regions);
}

Place Domain::place_of(const Side &side, const Topology &topology) const
{
  const int region = region_of(topology.elements[side.element].cell);
  if (side.neighbour < 0)
    return {region, periodic_faces.count({topology.elements[side.element].cell, side.cell_face}) != 0
                        ? periodic_part
                        : parts.at(side.boundary_id)};
  const int other = region_of(topology.elements[side.neighbour].cell);
  return {region, -1, other == region ? -1 : other};
}

double Domain::measure() const
{
  double sum = 0;
  for (const auto &[place, measure] : measures)
    sum += place.is_interior() ? measure : 0;
  return sum;
}

double Domain::boundary_measure(const std::optional<int> part) const
{
  double sum = 0;
  for (const auto &[place, measure] : measures)
    sum += place.is_boundary() && place.part != periodic_part && part.value_or(place.part) == place.part
               ? measure
               : 0;
  return sum;
}

std::optional<int> Domain::locate(const Vector &x) const
{
  if (shape())
    return contains(*shape(), x) ? std::optional(0) : std::nullopt;
  constexpr double slack = 1e-3; // A point typed on a curved or slanted boundary misses it by a little.
  const auto location = mesh()->locate(x, slack);
  return location ? std::optional(region_of(location->cell)) : std::nullopt;
}

Batches Domain::on_patches(const Place &place, const Partition &partition, const int degree) const
{
  constexpr double rounding = 1e-11;
  if (degree == 0 && place.is_interior() && n_regions() == 1 &&
      std::abs(measure() / box().volume() - 1) < rounding)
  {
    Grid corners;
    for (int axis = 0; axis < dimension(); ++axis)
      corners.emplace_back(Array::LinSpaced(2, box().lower[axis], box().upper[axis]));
    return partition.sort(Batches{points_on({1, points_of(corners)}, {}, partition)});
  }
  const Patches &some = patches.at(place);
  Batches all(some.size());
  for_each_index(static_cast<Index>(some.size()),
                 [&](const Index i)
                 {
                   all[i] = points_on(mesh()->cells[some[i].first.cell], some[i].first, partition, degree);
                   all[i].place = place;
                   all[i].normals *= some[i].second ? -1 : 1;
                 });
  return partition.sort(std::move(all));
}

Batches Domain::batches(const Partitions &partitions) const
{
  if (outline && partitions.by_region.size() == 1 && partitions.on_boundary.empty())
    return outline->batches(partitions.of(0));
  Batches all;
  std::map<std::tuple<int, int, bool>, Batches> candidates;
  for (const Place &place : patches | std::views::keys)
  {
    const bool is_shared = partitions.by_region.size() == 1;
    const std::tuple regions_involved(is_shared ? 0 : place.region, is_shared ? 0 : place.neighbour,
                                      place.is_boundary() && !partitions.on_boundary.empty());
    if (outline && candidates.count(regions_involved) == 0)
      candidates[regions_involved] = outline->batches(partitions.on(place));
    else if (!outline)
      candidates[regions_involved] = on_patches(place, partitions.on(place));
    for (Points &points : candidates[regions_involved])
      if (points.place == place)
        all.push_back(std::move(points));
  }
  return all;
}

Batches Domain::batches_by_cell(const Partitions &partitions, const int degree) const
{
  Batches all;
  for (const Place &place : patches | std::views::keys)
    all.append_range(on_patches(place, partitions.on(place), degree) | std::views::as_rvalue);
  return all;
}

Batches Domain::samples(const Quadrature kind, const Index n_interior, const Index n_boundary,
                        const RandomStream &stream) const
{
  std::array<double, 2> totals{};
  for (const auto &[place, measure] : measures)
    totals.at(place.is_interior() ? 0 : 1) += measure;
  Batches all;
  for (const auto &[place, sampler] : samplers)
  {
    const double share = place.is_interior() ? static_cast<double>(n_interior) / totals[0]
                                             : static_cast<double>(n_boundary) / totals[1];
    const Index n = std::max<Index>(2, std::llround(share * sampler->measure));
    Points points = sampler->map(unit_samples(kind, n, dimension() + 1, stream.child(all.size())));
    points.weights /= static_cast<double>(n);
    points.place = place;
    all.push_back(std::move(points));
  }
  return all;
}

Batches Domain::survey(const int order) const
{
  constexpr Index samples_per_planar_point = 16;
  const Index n = samples_per_planar_point * order * order;
  return mesh() != nullptr ? batches(Partition(box(), order))
                           : samples(Quadrature::sobol, n, n, RandomStream());
}

} // namespace dealnn
