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

Cell Topology::shape_of(const Index element, const std::vector<Cell> &cells) const
{
  const Patch &patch = elements[element];
  const Cell &cell = cells[patch.cell];
  const Placement own = placement(element);
  if (own == Placement())
    return cell;
  Cell part = cell;
  part.nodes = cell.is_simplex ? cell.at(own.rows_to_cell(unit.nodes(cell.degree)))
                               : cell.map(patch.grid(cell.dimension(), lobatto_points(cell.degree)));
  return cell.degree == 1 ? part : part.simplified(Box::around(part.nodes).blur());
}

std::map<std::pair<int, int>, int> Topology::ids_on_boundary() const
{
  std::map<std::pair<int, int>, int> ids;
  for (const Side &side : sides)
    if (side.neighbour < 0)
      ids[{side.element, side.face}] = side.boundary_id;
  return ids;
}
} // namespace dealnn
