// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/assessment/certifier.h>
#include <dealnn/equations/poisson/elements.h>

namespace dealnn
{
/// Guaranteed bounds on a mesh, after Prager and Synge. It keeps its refined mesh from one field to the next.
class MeshBounder
{
public:
  /// A finite element solution that is about as good as the fields to come saves most of the work: the flux
  /// is then built on its mesh and approximates the solution's own, so the mesh need not resolve the field.
  MeshBounder(const PoissonEquation &equation, Effort effort, const Reference *guide = nullptr);

  /// Refines until the bounds are close, or the effort is spent. Nothing is returned if the integrals have
  /// not settled. The partitions say where the field needs quadrature points.
  std::optional<Bound> operator()(const Field &field, const Partitions &partitions);

  /// An upper bound below this is at the level of rounding, and cannot be sharpened.
  double negligible = 0;

  /// The effort's reserve is spent only while this lies between the bounds.
  double goal = 0;
  /// Why the last call returned nothing.
  std::string obstacle;

private:
  void improve(const Field &field, const Partitions &partitions, std::optional<Bound> &best);

  const PoissonEquation &equation;
  Effort effort;
  ElementMesh mesh;
  int degree = 0;
  /// Null without a guide.
  std::shared_ptr<const ElementField> guide;
  /// That of the present mesh, if there is one.
  std::shared_ptr<const EllipticSystem> system;
};

/// Bounds that hold with a confidence of 99 %, from fresh samples of a ball or cube. Nothing is returned for
/// a field or a diffusion with kinks, or for Dirichlet data that are not one smooth formula.
std::optional<Bound> sampled_bound(const PoissonEquation &equation, const Field &field, Index n_samples,
                                   const RandomStream &stream);
} // namespace dealnn
