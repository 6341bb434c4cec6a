// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/formula/expression.h>
#include <dealnn/reference/element_field.h>

namespace dealnn
{
/// Continuous Lagrange elements. A function is kept as its nodal values on each element: a column per
/// element.
class LagrangeSpace
{
public:
  LagrangeSpace(const ElementMesh &mesh, int degree);

  Index n_unknowns() const { return numbering.expansion.cols(); }
  Index n_local() const { return numbering.nodes.rows(); }

  /// Makes one unknown of those that the domain's periodic axes identify. The mesh must match on both sides.
  void join_periodic_faces();

  /// The nodal values of the function with these unknowns, and the adjoint of that.
  Matrix spread(const Vector &unknowns) const;
  Vector gather(const Matrix &local) const;

  /// The unknowns of a continuous function.
  Vector unknowns_of(const Matrix &local) const;

  /// Whether the nodes are the unknowns, in their order.
  bool is_plain() const { return numbering.expansion.rows() == n_unknowns(); }

  /// The unknowns that an element's nodal values depend on.
  struct Dependence
  {
    std::vector<int> unknowns;
    /// Takes them to the nodal values. Empty if they are the nodal values.
    Matrix expansion;

    Matrix expand(const Matrix &values) const
    {
      return expansion.size() == 0 ? values : Matrix(expansion * values);
    }
  };

  Dependence dependence(Index element) const;

  /// The unknowns that the values on a side depend on, each with the row of a node there in
  /// ElementMesh::nodes.
  std::vector<std::pair<int, Index>> on_side(int side) const;

  /// The value of a formula at each unknown on the boundary places that have one.
  std::map<int, double> interpolate_on_boundary(const std::map<Place, Expression> &formulas) const;

  const ElementMesh mesh;
  int degree;
  Numbering numbering;
  /// A row for each unknown.
  Matrix positions;
};

} // namespace dealnn
