// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/form/forms.h>
#include <dealnn/training/newton.h>
#include <dealnn/training/objective.h>

namespace dealnn
{
/// A form of a system on windows, for Newton's method. The arguments must outlive it.
class WindowedSystem : public NonlinearSystem
{
public:
  WindowedSystem(const System &system, const Network &network, const Batches &points);

  Vector samples(const Vector &unknowns) const override;

  /// The loss, or the norm of the residual.
  virtual double loss(const Vector &unknowns) const = 0;

  /// The parameters of the system's offsets.
  Vector rest;

protected:
  const System &system;
  const Network &network;
  const Batches &points;
};

/// The least squares of the strong residuals, by Gauss-Newton steps.
std::unique_ptr<WindowedSystem> windowed_least_squares(const System &system, const Network &network,
                                                       const Batches &points, double penalty);

std::unique_ptr<WindowedSystem> windowed_galerkin(const System &system, const Network &network,
                                                  const Batches &points, double tolerance);
} // namespace dealnn
