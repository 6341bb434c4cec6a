// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/formula/expression.h>
#include <dealnn/reference/element_field.h>

namespace dealnn
{
/// Continuous Lagrange elements. A function is kept as its nodal values on each element: a column per
/// element, in which the rows of several components follow each other.
class LagrangeSpace
{
public:
  /// Nodes that a periodic axis identifies are one unknown, so the mesh must match on both sides.
  LagrangeSpace(const ElementMesh &mesh, int degree);

  /// A degree for each component. Their unknowns follow each other.
  LagrangeSpace(const ElementMesh &mesh, const std::vector<int> &degrees);

  Index n_unknowns() const { return numbering.expansion.cols(); }
  Index n_local() const { return numbering.nodes.rows(); }

  /// The nodal values of the function with these unknowns, and the adjoint of that.
  Matrix spread(const Vector &unknowns) const;
  Vector gather(const Matrix &local) const;

  /// The unknowns of a continuous function.
  Vector unknowns_of(const Matrix &local) const;

  /// The matrix that takes nodal values to those of another space on the same elements.
  Matrix change_to(const std::vector<int> &other_degrees) const;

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
  /// The highest of the degrees.
  int degree;
  std::vector<int> degrees;
  Numbering numbering;
  /// For a single component, a row for each unknown.
  Matrix positions;

private:
  void join_periodic_faces();
};

} // namespace dealnn
