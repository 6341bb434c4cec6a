// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/geometry.h>
#include <dealnn/domain/outline.h>

namespace dealnn
{
/// A geometry whose materials are grouped into regions, and whose boundary into parts. It gives weighted
/// points.
class Domain
{
public:
  /// `regions` has an entry for each cell, and `parts` one for each boundary id.
  Domain(Geometry geometry, std::vector<int> regions, std::map<int, int> parts);

  /// One region, and one part.
  explicit Domain(const Geometry &geometry);

  int dimension() const { return geometry.box.dimension(); }
  const Box &box() const { return geometry.box; }
  /// Null where there is none.
  const Mesh *mesh() const { return geometry.mesh.get(); }
  std::optional<Shape> shape() const { return geometry.shape; }

  /// The places that exist, with their measures.
  const std::map<Place, double> &places() const { return measures; }
  double measure() const;
  double boundary_measure(std::optional<int> part = {}) const;
  int n_regions() const { return static_cast<int>(region_boxes.size()); }
  const Box &region_box(const int region) const { return region_boxes[region]; }

  bool has_regions_of(const Domain &other) const { return regions == other.regions; }
  /// The part of the faces that a periodic axis joins.
  static constexpr int periodic_part = 1 << 20;
  const std::set<int> &periodic() const { return geometry.periodic; }

  int part_of(const int boundary_id) const { return parts.at(boundary_id); }
  int region_of(const int cell) const { return regions[cell]; }
  /// The place of a side of any refinement of the mesh, as seen from its own element.
  Place place_of(const Side &side, const Topology &topology) const;

  /// The cells or faces of a place. Interfaces are listed by the side of either region; the flag says that
  /// the normal must be reversed.
  const std::vector<std::pair<Patch, bool>> &patches_of(const Place &place) const
  {
    return patches.at(place);
  }

  /// The region that holds x, if any does.
  std::optional<int> locate(const Vector &x) const;

  /// Gauss points of every place, in batches that each lie in one leaf. Needs a mesh.
  Batches batches(const Partitions &partitions) const;

  /// The same on each cell by itself, for fields that have kinks between cells.
  Batches batches_by_cell(const Partitions &partitions, int degree) const;

  /// Sampled points of every place, a batch for each. The boundary and the interfaces share the second count.
  Batches samples(Quadrature kind, Index n_interior, Index n_boundary, const RandomStream &stream) const;

  /// A rule for checks and rough figures: Gauss points of the given order, or as many samples as that
  /// suggests.
  Batches survey(int order) const;

private:
  void collect_patches();
  void find_periodic_faces();
  Batches on_patches(const Place &place, const Partition &partition, int degree = 0) const;

  Geometry geometry;
  std::vector<int> regions;
  std::map<int, int> parts;
  std::map<Place, double> measures;
  std::vector<Box> region_boxes;
  /// By cell and face.
  std::set<std::pair<int, int>> periodic_faces;
  std::map<Place, std::vector<std::pair<Patch, bool>>> patches;
  std::shared_ptr<const Outline> outline;
  std::map<Place, std::shared_ptr<const Sampler>> samplers;
};

} // namespace dealnn
