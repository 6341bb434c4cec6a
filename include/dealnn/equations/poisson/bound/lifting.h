// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/equations/poisson/elliptic.h>
#include <dealnn/field/formula_field.h>

namespace dealnn
{
/// A function z such that v + z is continuous and equals the Dirichlet data exactly.
///
/// Its finite element part has the least energy among those that do so at the nodes. What interpolation
/// misses, of the data and of a neighbouring region's piece of v, is added within one layer of elements.
class Lifting
{
public:
  Lifting(const PoissonEquation &equation, const EllipticSystem &system, const Field &field);

  /// The jet of the finite element part, and that of the rest, given the field's jet.
  Matrix interpolated(Index element, const ElementRule &rule) const;
  Matrix rest(Index element, const ElementRule &rule, const Matrix &jet) const;

  /// 1 for elements on which it cannot be built until they are refined.
  Vector is_too_coarse;
  bool is_zero;

private:
  /// One formula of the Dirichlet data, or one region's piece.
  struct Source
  {
    std::shared_ptr<const FormulaField> data;
    int region = 0;
    /// The nodal values of a multilinear function that is 1 where the source rules.
    Matrix weight;
    std::optional<Program> jumping{};
  };

  void add_sources(const PoissonEquation &equation, const LagrangeSpace &linear);
  Matrix evaluate(const Source &source, const Matrix &x, Channels::Kind kind) const;
  Vector prepare(Index element, const std::vector<int> &owners);

  const EllipticSystem &system;
  const ElementMesh &mesh;
  const Field &field;
  /// By descending diffusion: a gap between two regions is cheapest to close in the softer one.
  std::vector<int> ranks;
  std::vector<Source> sources;
  /// For each element, the sources that reach it, with the nodal values of their differences from v.
  std::vector<std::vector<std::pair<int, Vector>>> differences;
  /// The field's values, if it is made of these elements.
  Vector at_unknowns;
  Matrix finite_part;
};
} // namespace dealnn
