// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/form/forms.h>
#include <dealnn/reference/two_level.h>
#include <dealnn/training/newton.h>

namespace dealnn
{
/// Each component's degree: one less for a multiplier, as in Taylor and Hood's elements.
std::vector<int> degrees_for(const System &system, int degree);

/// The Galerkin form of a system on Lagrange elements, steady or for one time step.
class ElementGalerkin : public NonlinearSystem
{
public:
  ElementGalerkin(const System &system, const ElementMesh &mesh, int degree);

  Index size() const { return space.n_unknowns(); }

  /// Makes ∂u/∂t stand for rate * u plus the function with the unknowns `past`, at the given time.
  void set_time_step(double time, double rate, const Vector &past);

  void set_easing(double easing) override;
  bool step(Vector &unknowns, bool renew) override;
  Vector samples(const Vector &unknowns) const override
  {
    return unknowns.head(starts[system.lead().size]).array() - system.lead().offset;
  }

  /// The unknowns of formulas' values at the nodes, and of a field on the same cells.
  Vector interpolate(const Expressions &formulas) const;
  Vector interpolate(const ElementField &field) const;

  /// All components get the highest degree.
  std::shared_ptr<const ElementField> field_of(const Vector &unknowns) const;

  /// Above this many unknowns the solve is iterative. Given an accuracy, it is by conjugate gradients on the
  /// Jacobian's
  /// symmetric part. With a multiplier it is by Trilinos' GMRES, if MPI has been started.
  Index max_direct;
  double iterative_accuracy = 0;

private:
  /// An element's share of the residual and, unless that is null, its Jacobian, both in its nodal values.
  Vector integrate_element(Index element, const Vector &unknowns, Matrix *jacobian) const;
  std::unique_ptr<Inverse> inverted(std::vector<Matrix> &&jacobians) const;

  const System &system;
  LagrangeSpace space;
  /// Each component's first unknown, and their end.
  std::vector<Index> starts{0};
  /// By element.
  std::vector<std::vector<ElementRule>> rules;
  std::vector<LagrangeSpace::Dependence> dependences;
  double time = 0;
  std::optional<double> rate;
  Vector past;
  std::optional<WeakForm> form;
  std::unique_ptr<Inverse> inverse;
};
} // namespace dealnn
