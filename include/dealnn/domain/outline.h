// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/mesh.h>
#include <dealnn/domain/partition.h>

namespace dealnn
{
/// The boundary and the interfaces of a plane domain. They give exact quadrature on any partition, at a cost
/// that does not depend on the cells inside.
class Outline
{
public:
  /// `places` has an entry for each side of the mesh, and `regions` one for each cell.
  Outline(std::shared_ptr<const Mesh> mesh, const std::vector<Place> &places, std::vector<int> regions);

  Batches batches(const Partition &partition) const;

  /// A polynomial curve on [0, 1], with the region on its left.
  struct Curve
  {
    Eigen::Vector2d at(double t, bool differentiated = false) const;

    Matrix nodes;
    Place place;
  };

  /// A stretch of a curve on which both coordinates are monotone.
  struct Arc
  {
    Arc(const Curve &curve, const double from, const double to)
      : curve(&curve), from(from), to(to), start(curve.at(from)), end(curve.at(to))
    {
    }

    /// The parameter at which a coordinate takes a value.
    double where(int axis, double value) const;

    const Curve *curve;
    double from, to;
    Eigen::Vector2d start, end;
  };

private:
  void join_straight_curves();
  void add_arcs(const Curve &curve);

  std::shared_ptr<const Mesh> mesh;
  std::vector<int> regions;
  std::vector<Curve> curves;
  std::vector<Arc> arcs;
};
} // namespace dealnn
