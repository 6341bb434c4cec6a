// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/formula/expression.h>
#include <dealnn/reference/element_rule.h>

#include <mutex>

namespace dealnn
{
/// Continuous elements Q_p. A function is kept as its nodal values on each element: a column per element.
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
  /// ElementMesh::grid.
  std::vector<std::pair<int, Index>> on_side(int side) const;

  /// The value of a formula at each unknown on the boundary places that have one.
  std::map<int, double> interpolate_on_boundary(const std::map<Place, Expression> &formulas) const;

  const ElementMesh &mesh;
  int degree;
  Numbering numbering;
  /// A row for each unknown.
  Matrix positions;
};

/// Piecewise polynomials on the elements of a mesh, as a field.
class ElementField : public Field
{
public:
  /// Nodal values with a column per element. The rows of several components follow each other.
  ElementField(ElementMesh mesh, int degree, Matrix values)
    : mesh(std::move(mesh)), degree(degree), values(std::move(values))
  {
  }

  /// Up to the gradient. Not finite outside the mesh.
  Matrix evaluate(const Points &points, Channels::Kind kind) const override;
  bool is_smooth() const override { return false; }

  Matrix jet(Index element, const ElementRule &rule) const;

  const ElementMesh mesh;
  const int degree;
  const Matrix values;

private:
  Index element_at(const Mesh::Location &location) const;

  mutable std::once_flag indexed;
  mutable std::map<std::array<long long, 5>, Index> elements;
};

/// The matrix that takes nodal values of one degree to those of another.
Matrix degree_change(int dimension, int from, int to);
} // namespace dealnn
