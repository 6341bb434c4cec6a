// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/domain.h>
#include <dealnn/domain/pieces.h>
#include <dealnn/field/field.h>

namespace dealnn
{
/// A rule on a piece of an element, in the coordinates of the element's own unit cube.
struct ElementRule : MappedRule
{
  ElementRule(MappedRule rule, const Patch &element, int face, const Place &place);

  int dimension() const { return points.dimension(); }

  /// Lagrange polynomials along each axis, with those of one axis differentiated.
  std::vector<Matrix> lagrange_tables(int degree, int derivative_axis = -1) const;

  /// The value and gradient of the polynomial with these nodal values.
  Matrix jet(int degree, const ConstVectorView &nodal_values) const;

  /// The adjoint of `jet`. The factors, which include the weights, may leave out the gradient's columns.
  Vector moments(int degree, const Matrix &factors) const;

  /// The basis functions, a column for each: their values, then their derivatives along each axis of space.
  std::vector<Matrix> basis(int degree, Channels::Kind kind) const;

  /// The side that the rule lies on, or -1 in the interior.
  int side = -1;
};

/// The transposed tensor product of the tables, times the factors.
Vector tensor_moments(std::vector<Matrix> tables, const Vector &factors);

/// The elements of a refined mesh, with quadrature that follows any partition.
class ElementMesh
{
public:
  ElementMesh(const Domain &domain, std::shared_ptr<const Topology> topology);

  Index size() const { return static_cast<Index>(topology->elements.size()); }
  const Patch &patch(const Index element) const { return topology->elements[element]; }
  const Cell &cell(const Index element) const { return domain->mesh()->cells[patch(element).cell]; }
  int region(const Index element) const { return domain->region_of(patch(element).cell); }

  /// Refines the elements with the largest indicators, until they hold a share of the sum, or fewer to stay
  /// within `max_elements`. Nothing if no step that is worth another solve fits.
  std::optional<ElementMesh> refined(const Vector &indicators, double share, Index max_elements) const;
  ElementMesh refined(const std::vector<bool> &flags) const { return {*domain, topology->refined(flags)}; }

  /// Refines elements that are more than `ratio` times as large as a leaf that they meet, up to a number of
  /// elements.
  ElementMesh resolving(const Partitions &partitions, double ratio, Index max_elements) const;

  /// The points of a tensor grid on an element or, given a side, on that.
  ElementRule grid(Index element, const Array &line, int side = -1) const;

  /// Gets an element, one of its rules, and the field's jet there. On an interface the neighbour's columns
  /// follow.
  using Visitor = std::function<void(Index, const ElementRule &, const Matrix &)>;

  /// Visits the interior of each of this rank's elements, then its sides on the boundary and on interfaces,
  /// with rules for the partition times polynomials of a degree. Elements run in parallel. The field, which
  /// may be null, is evaluated with `kind` inside and with its gradient on faces.
  void visit(const Partitions &partitions, int degree, const Field *field, Channels::Kind kind,
             const Visitor &visitor) const;

  /// The same for a visitor that returns `n` numbers, or none. Their sums are a column for each element of
  /// all ranks.
  Matrix sums(Index n, const Partitions &partitions, int degree, const Field *field, Channels::Kind kind,
              const std::function<Vector(Index, const ElementRule &, const Matrix &)> &visitor) const;

  const Domain *domain;
  std::shared_ptr<const Topology> topology;
  /// For each element, its sides on the boundary and on interfaces.
  std::vector<std::vector<int>> outer_sides;
};

/// Flags the largest indicators that together hold a share of the sum.
std::vector<bool> largest(const Vector &indicators, double share);
} // namespace dealnn
