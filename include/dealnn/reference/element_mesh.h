// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/domain.h>
#include <dealnn/domain/pieces.h>
#include <dealnn/reference/element_rule.h>

namespace dealnn
{
/// The elements of a refined mesh, with quadrature that follows any partition. It keeps its own copy of the
/// domain, and is cheap to copy.
class ElementMesh
{
public:
  ElementMesh(const Domain &domain, std::shared_ptr<const Topology> topology)
    : ElementMesh(std::make_shared<Domain>(domain), std::move(topology))
  {
  }
  ElementMesh(std::shared_ptr<const Domain> domain, std::shared_ptr<const Topology> topology);

  Index size() const { return std::ssize(topology->elements); }
  UnitCell unit() const { return topology->unit; }
  int region(const Index element) const { return domain->region_of(topology->elements[element].cell); }
  Place place_of(const int side) const { return domain->place_of(topology->sides[side], *topology); }

  /// The element's own map: its cell's, restricted.
  const Cell &shape(const Index element) const { return (*shapes)[element]; }
  bool is_affine(Index element) const;

  /// Its sides on the boundary and on interfaces.
  const std::vector<int> &outer_sides(const Index element) const { return (*all_outer_sides)[element]; }

  /// Refines the elements with the largest indicators, until they hold a share of the sum, or fewer to stay
  /// within `max_elements`. Nothing if no step that is worth another solve fits.
  std::optional<ElementMesh> refined(const Vector &indicators, double share, Index max_elements) const;
  ElementMesh refined(const std::vector<bool> &flags) const { return {domain, topology->refined(flags)}; }

  /// Refines elements that are more than `ratio` times as large as a leaf that they meet, up to a number of
  /// elements.
  ElementMesh resolving(const Partitions &partitions, double ratio, Index max_elements) const;

  /// The Lagrange nodes of an element or, given a side, of that.
  ElementRule nodes(Index element, int degree, int side = -1) const;
  Points centre(Index element) const;

  /// The rules of an element or of one of its sides, for the partition times polynomials of a degree.
  void for_each_rule(Index element, int side, const Partition &partition, int degree,
                     const std::function<void(ElementRule &&)> &use) const;

  /// Gets an element, one of its rules, and the field's jet there. On an interface the neighbour's columns
  /// follow, unless the field is made of these very elements.
  using Visitor = std::function<void(Index, const ElementRule &, const Matrix &)>;
  using Filter = std::function<bool(const Place &)>;

  /// Visits the interior of each of this rank's elements, then its sides on the boundary and on interfaces,
  /// with rules for the partition times polynomials of a degree. Elements run in parallel. The field, which
  /// may be null, is evaluated with `kind` inside and with its gradient on faces. A filter leaves out places.
  void visit(const Partitions &partitions, int degree, const Field *field, Channels::Kind kind,
             const Visitor &visitor, const Filter &filter = {}) const;

  /// The same for a visitor that returns `n` numbers, or none. Their sums are a column for each element of
  /// all ranks.
  Matrix sums(Index n, const Partitions &partitions, int degree, const Field *field, Channels::Kind kind,
              const std::function<Vector(Index, const ElementRule &, const Matrix &)> &visitor,
              const Filter &filter = {}) const;

  std::shared_ptr<const Domain> domain;
  std::shared_ptr<const Topology> topology;

private:
  std::shared_ptr<const std::vector<Cell>> shapes;
  std::shared_ptr<const std::vector<std::vector<int>>> all_outer_sides;
};

/// Flags the largest indicators that together hold a share of the sum.
std::vector<bool> largest(const Vector &indicators, double share);
} // namespace dealnn
