// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/field/integrals.h>
#include <dealnn/reference/element_mesh.h>

namespace dealnn
{
/// Piecewise polynomials on the elements of a mesh, as a field.
class ElementField : public Field
{
public:
  /// Nodal values with a column per element. The rows of several components follow each other.
  ElementField(ElementMesh mesh, const int degree, Matrix values)
    : mesh(std::move(mesh)), degree(degree), values(std::move(values))
  {
  }

  /// Not finite outside the mesh. Second derivatives are those within an element.
  Matrix evaluate(const Points &points, Channels::Kind kind) const override;
  bool is_smooth() const override { return false; }

  Matrix jet(Index element, const ElementRule &rule) const;

  int n_components() const { return static_cast<int>(values.rows() / mesh.unit().n_nodes(degree)); }
  ElementField component(int number) const;

  /// The nodal values on other elements of the same cells. They are the same function if those
  /// elements are parts of these, and their degree is no lower.
  Matrix values_on(const ElementMesh &other, int other_degree) const;

  /// Integrates element by element, with rules for the partition times polynomials of a degree. See
  /// `integrate_field` for `written`; nothing beyond the gradient is given.
  Integrator integrator(const Partitions &partitions, int rule_degree,
                        const std::optional<Channels> &written = {}) const;

  const ElementMesh mesh;
  const int degree;
  const Matrix values;

private:
  Eigen::RowVectorXd jet_at(Index element, const UnitPoint &point, Channels::Kind kind) const;
};

/// The field if it is an ElementField on these very elements, and otherwise null.
inline const ElementField *made_of(const ElementMesh &mesh, const Field *field)
{
  const auto *own = dynamic_cast<const ElementField *>(field);
  return own != nullptr && own->mesh.topology == mesh.topology ? own : nullptr;
}
} // namespace dealnn
