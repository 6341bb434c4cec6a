// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/domain/topology.h>

#include <Eigen/LU>

namespace dealnn
{
UnitPoint Placement::from_cell(const UnitPoint &point) const
{
  return axes.inverse() * (point - origin);
}

Matrix Placement::rows_to_cell(const Matrix &points) const
{
  const Index d = points.cols();
  return points.lazyProduct(axes.topLeftCorner(d, d).transpose()).rowwise() + origin.head(d).transpose();
}

Index Topology::element_at(const int cell, const UnitPoint &point) const
{
  const std::vector<Cut> &all = cuts();
  const Cut *cut = &all[cell];
  while (cut->first_child >= 0)
    cut = &all[cut->first_child + (cut->normal.dot(point) > cut->offset ? 1 : 0)];
  return cut->element;
}
} // namespace dealnn
