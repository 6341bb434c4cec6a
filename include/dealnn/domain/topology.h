// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/cell.h>

#include <Eigen/SparseCore>
#include <memory>
#include <vector>

namespace dealnn
{
/// A face of an element. An inner face is listed once, by the finer of its two elements.
struct Side
{
  /// Where an axis of the element runs in the neighbour's unit cube.
  struct Run
  {
    auto operator<=>(const Run &) const = default;

    int axis = 0;
    double from = 0, to = 1;
  };

  int element = 0;
  int face = 0;
  int boundary_id = -1;
  /// On the boundary, the face of the cell that holds it.
  int cell_face = 0;
  int neighbour = -1;
  int neighbour_face = 0;
  /// By the element's axis; the one across the face is unused. Simplices need none: their faces' own
  /// coordinates agree.
  std::array<Run, 3> runs{};
};

/// The unknowns of continuous Lagrange elements.
struct Numbering
{
  /// A column per element, in the order of the unit cell's nodes.
  Eigen::MatrixXi nodes;
  /// Each node's value as a combination of the unknowns: a single one, unless the node hangs.
  Eigen::SparseMatrix<double, Eigen::RowMajor> expansion;
  /// The node of each unknown.
  std::vector<int> own_node;
};

/// The affine map from an element's unit cell into its cell's.
struct Placement
{
  bool operator==(const Placement &) const = default;

  UnitPoint to_cell(const UnitPoint &point) const { return origin + axes * point; }
  UnitPoint from_cell(const UnitPoint &point) const;
  /// The same for rows of points.
  Matrix rows_to_cell(const Matrix &points) const;

  UnitPoint origin = UnitPoint::Zero();
  Eigen::Matrix3d axes = Eigen::Matrix3d::Identity();
};

/// A node of the binary trees that lead from a point in a unit cell to its element. The first are the cells'.
struct Cut
{
  /// The second child has the points whose product with the normal exceeds the offset.
  UnitPoint normal = UnitPoint::Zero();
  double offset = 0;
  /// The second follows it. -1 in a leaf.
  int first_child = -1;
  int element = -1;
};

/// How the cells of a mesh, or the elements refined from them, hang together. The geometry stays with the
/// cells.
class Topology
{
public:
  explicit Topology(const UnitCell unit) : unit(unit) {}
  virtual ~Topology() = default;

  /// Halves the size of the flagged elements, and divides as many neighbours as must be.
  virtual std::shared_ptr<const Topology> refined(const std::vector<bool> &flags) const = 0;

  virtual Numbering number(int degree) const = 0;

  virtual Placement placement(Index element) const = 0;

  virtual const std::vector<Cut> &cuts() const = 0;
  Index element_at(int cell, const UnitPoint &point) const;

  /// An element's own map: its cell's, restricted.
  Cell shape_of(Index element, const std::vector<Cell> &cells) const;

  /// By element and face.
  std::map<std::pair<int, int>, int> ids_on_boundary() const;

  /// Rows of numbers from which the cells' own topology restores these elements, perhaps in another order.
  /// Throws an InputError if they describe no refinement.
  virtual Matrix record() const = 0;
  virtual std::shared_ptr<const Topology> restored(const Matrix &record) const = 0;

  const UnitCell unit;
  /// Each element as a patch of a cell. That of a simplex only names the cell.
  std::vector<Patch> elements;
  std::vector<Side> sides;
};
} // namespace dealnn
