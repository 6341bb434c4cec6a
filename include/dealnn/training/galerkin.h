// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/form/weak_form.h>
#include <dealnn/space/network.h>
#include <dealnn/training/newton.h>

namespace dealnn
{
/// A weak form of a flow on a windowed space.
class WindowedGalerkin : public NonlinearSystem
{
public:
  struct Scales
  {
    double speed, density;
    /// The basis is redundant, so each coefficient is pulled towards zero by this share of its stiffness.
    double ridge;
  };

  WindowedGalerkin(const Network &network, const Batches &points,
                   std::function<WeakTerms(double viscosity)> terms, const Scales &scales);

  void set_viscosity(double viscosity) override;
  bool step(Vector &unknowns, bool renew) override;
  Vector velocities(const Vector &unknowns) const override;

  double residual_norm = NAN;

private:
  const Network &network;
  Batches batches;
  std::function<WeakTerms(double)> terms;
  Scales scales;
  std::optional<WeakForm> form;
  /// One over each basis function's norm on its whole support, however little of that lies in the domain.
  Vector factors, ridge;
  std::unique_ptr<Inverse> inverse;
};
} // namespace dealnn
