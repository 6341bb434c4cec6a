// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/field/snapshot.h>

namespace dealnn
{
Points at_time(Points points, const double time)
{
  points.x.conservativeResize(Eigen::NoChange, points.dimension() + 1);
  points.x.rightCols(1).setConstant(time);
  return points;
}

Matrix Snapshot::evaluate(const Points &points, const Channels::Kind kind) const
{
  const int d = points.dimension(), size = Channels{d, kind}.size();
  Matrix jet = field.evaluate(has_time ? at_time(points, time) : points, kind);
  if (has_time && kind != Channels::value)
  {
    std::vector<Index> columns;
    for (Index column = 0; column < jet.cols(); ++column)
      if (column % (size + 1) != 1 + d)
        columns.push_back(column);
    jet = Matrix(jet(Eigen::all, columns));
  }
  return jet;
}

Matrix SlabField::evaluate(const Points &points, const Channels::Kind kind) const
{
  if (slabs.size() == 1)
    return slabs.begin()->second->evaluate(points, kind);
  std::map<const Field *, std::vector<Index>> rows;
  for (Index q = 0; q < points.size(); ++q)
    rows[slabs.lower_bound(std::min(points.x(q, points.dimension() - 1), slabs.rbegin()->first))
             ->second.get()]
        .push_back(q);
  Matrix jet;
  for (const auto &[slab, own] : rows)
  {
    const Matrix part = slab->evaluate(points.subset(own), kind);
    jet.conservativeResize(points.size(), part.cols());
    jet(own, Eigen::all) = part;
  }
  return jet;
}
} // namespace dealnn
