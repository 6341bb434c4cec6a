// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/element_sum.h>
#include <dealnn/form/flow_forms.h>
#include <dealnn/reference/lagrange.h>
#include <dealnn/training/newton.h>

namespace dealnn
{
/// The Galerkin form of a flow on Q_p velocities and Q_{p−1} pressures, steady or for one time step.
class TaylorHood : public NonlinearSystem
{
public:
  TaylorHood(const FlowEquation &equation, const ElementMesh &mesh, int degree);

  Index size() const { return d * velocity.n_unknowns() + pressure.n_unknowns(); }

  /// Makes u_t stand for rate * u plus the velocity of `history`, at the given time.
  void set_time_step(double time, double rate, const Vector &history);

  void set_viscosity(double viscosity) override;
  bool step(Vector &unknowns, bool renew) override;
  Vector velocities(const Vector &unknowns) const override
  {
    return unknowns.head(d * velocity.n_unknowns());
  }

  /// The unknowns of a field's values at the nodes.
  Vector interpolate(const Field &field) const;

  /// The nodal values for an ElementField of the velocity's degree.
  Matrix nodal_values(const Vector &unknowns) const;

  /// Above this many unknowns, Trilinos' preconditioners replace the direct solve if MPI has been started.
  Index max_direct;

private: /// An element's rules, and how its nodal values depend on the unknowns.
  struct Element
  {
    std::vector<ElementRule> rules;
    LagrangeSpace::Dependence dependence;
  };

  const FlowEquation &equation;
  int d;
  LagrangeSpace velocity, pressure;
  std::vector<Element> elements;
  double time = 0;
  std::optional<double> rate;
  Vector history;
  std::optional<WeakForm> form;
  std::unique_ptr<Inverse> inverse;
};

/// Sets the size and degree that the stabilisation and the penalties use on an element.
void set_resolution(const ElementRule &rule, int degree, Points &points);
} // namespace dealnn
