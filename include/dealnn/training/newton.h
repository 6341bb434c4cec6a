// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/matrix.h>

#include <functional>

namespace dealnn
{
/// Discrete equations for any viscosity. Where they are no flow's, that is the number by which a lower-order
/// term is divided.
class NonlinearSystem
{
public:
  virtual ~NonlinearSystem() = default;

  virtual void set_viscosity(double viscosity) = 0;

  /// Takes one step of Newton's method, with the last Jacobian unless it must be renewed. False if that is
  /// singular.
  virtual bool step(Vector &unknowns, bool renew) = 0;

  /// Velocities at fixed points, by which the steps are measured.
  virtual Vector velocities(const Vector &unknowns) const = 0;
};

/// Undamped Newton's method, until the relative error left is about `accuracy`. It keeps a Jacobian for as
/// long as that converges fast. False, with the unknowns unchanged, if it diverges.
bool newton(NonlinearSystem &system, Vector &unknowns, double accuracy, bool has_jacobian = false);

/// Solves for the target viscosity, or as close to it as continuation gets, and returns the viscosity
/// reached. `reached` is the one for which the unknowns are a good guess, or infinite. `safe` is one at which
/// inertia is slight.
double continue_in_viscosity(NonlinearSystem &system, Vector &unknowns, double reached, double target,
                             double safe, double accuracy, const std::function<bool()> &should_stop);

/// The same for a lower-order term, which is weakened where need be. False if its full strength was not
/// reached.
inline bool continue_in_strength(NonlinearSystem &system, Vector &unknowns, const double accuracy,
                                 const std::function<bool()> &should_stop)
{
  return continue_in_viscosity(system, unknowns, INFINITY, 1, 1e3, accuracy, should_stop) == 1;
}
} // namespace dealnn
