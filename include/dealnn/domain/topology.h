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
    int axis = 0;
    double from = 0, to = 1;
  };

  int element = 0;
  int face = 0;
  int boundary_id = -1;
  int neighbour = -1;
  int neighbour_face = 0;
  /// By the element's axis. The one across the face is unused.
  std::array<Run, 3> runs{};
};

/// The unknowns of continuous Lagrange elements.
struct Numbering
{
  /// A column per element, with its nodes in lexicographic order.
  Eigen::MatrixXi nodes;
  /// Each node's value as a combination of the unknowns: a single one, unless the node hangs.
  Eigen::SparseMatrix<double, Eigen::RowMajor> expansion;
  /// The node of each unknown.
  std::vector<int> own_node;
};

/// How the cells of a mesh, or the elements refined from them, hang together. A deal.II triangulation does
/// the work; the geometry stays with the cells.
class Topology
{
public:
  virtual ~Topology() = default;

  /// Halves the flagged elements along each axis, and as many neighbours as deal.II needs.
  virtual std::shared_ptr<const Topology> refined(const std::vector<bool> &flags) const = 0;

  virtual Numbering number(int degree) const = 0;

  /// Each element as a patch of a cell.
  std::vector<Patch> elements;
  std::vector<Side> sides;
};
} // namespace dealnn
