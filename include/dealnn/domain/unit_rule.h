// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/polynomials.h>
#include <dealnn/domain/unit_cell.h>

#include <array>
#include <atomic>
#include <memory>

namespace dealnn
{
/// A tensor grid in the unit cube: the coordinates along each axis. The first axis runs fastest.
using Grid = std::vector<Array>;

/// The points of a grid, a row for each.
Matrix points_of(const Grid &grid);

/// Weighted points in a unit cell or on one of its faces, at which Lagrange polynomials are tabulated when
/// first needed. A function is a column of nodal values. Safe to share between threads.
class UnitRule
{
public:
  using Shared = std::shared_ptr<const UnitRule>;

  /// On a face, the weights measure the face's own unit cell.
  UnitRule(UnitCell cell, int face, Matrix points, Array weights);
  /// The grid is collapsed into a simplex, and the weights are the cube's.
  UnitRule(UnitCell cell, int face, Grid grid, Array weights);
  ~UnitRule();
  UnitRule(const UnitRule &) = delete;
  UnitRule &operator=(const UnitRule &) = delete;

  /// The rule that is exact for a degree on the whole cell or face. Its tables are kept for good.
  static const Shared &whole(UnitCell cell, int face, int degree);

  /// The Lagrange nodes of the cell or of a face. Their weights are not meant for integrals.
  static const Shared &at_nodes(UnitCell cell, int face, int degree);

  Index size() const { return weights.size(); }

  /// A column for each function. Given an axis, the derivatives along it.
  Matrix values(int degree, const ConstMatrixView &functions, int axis = -1) const;

  /// The values, and then the derivatives along each axis, of one function after the other.
  Matrix jets(int degree, const ConstMatrixView &functions) const;

  /// The adjoint of `values`, and that of `jets` for one function.
  Matrix moments(int degree, const ConstMatrixView &factors, int axis = -1) const;
  Vector jet_moments(int degree, const Matrix &factors) const;

  /// `values` of all the polynomials.
  Matrix table(int degree, int axis = -1) const;

  const UnitCell cell;
  /// -1 in the interior.
  const int face;
  /// Empty unless the points are a grid of the cube.
  Grid grid;
  Array weights;

private:
  struct Tables;
  const Tables &tables(int degree) const;

  /// Empty where the tables are kept by axis.
  Matrix points;
  mutable std::array<std::atomic<const Tables *>, max_lobatto_degree + 1> by_degree{};
};
} // namespace dealnn
