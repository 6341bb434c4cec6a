// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/training/newton.h>
#include <dealnn/training/objective.h>

namespace dealnn
{
/// Steps of solve_quadratic on a linear space, as a system that Newton's method and continuation can drive.
class ObjectiveSystem : public NonlinearSystem
{
public:
  ObjectiveSystem(const Network &network, const Batches &points, std::function<Terms(double viscosity)> terms)
    : network(network), points(points), terms(std::move(terms))
  {
  }

  void set_viscosity(double viscosity) override;
  bool step(Vector &unknowns, bool renew) override;
  Vector velocities(const Vector &unknowns) const override;

  double loss(const Vector &unknowns) const { return objective ? objective->evaluate(unknowns).value : NAN; }

  /// If it is not empty, what is subtracted from the sampled values: a high level would make every step look
  /// small.
  Vector origin;

private:
  const Network &network;
  const Batches &points;
  std::function<Terms(double)> terms;
  std::optional<Objective> objective;
};

/// The velocity, or the only component, of a network with other parameters, at some of the interior points.
Vector sample_velocities(const Network &network, const Vector &parameters, const Batches &batches);
} // namespace dealnn
