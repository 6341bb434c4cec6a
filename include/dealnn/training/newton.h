// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/matrix.h>

#include <functional>

namespace dealnn
{
/// Discrete equations whose nonlinearity can be weakened: see State::easing.
class NonlinearSystem
{
public:
  virtual ~NonlinearSystem() = default;

  virtual void set_easing(double easing) = 0;

  /// Takes one step of Newton's method, with the last Jacobian unless it must be renewed. False if that is
  /// singular.
  virtual bool step(Vector &unknowns, bool renew) = 0;

  /// The leading unknown, less its offset, at fixed points. Steps are measured by it.
  virtual Vector samples(const Vector &unknowns) const = 0;
};

/// Undamped Newton's method, until the relative error left is about `accuracy`. It keeps a Jacobian for as
/// long as that converges fast. False, with the unknowns unchanged, if it diverges.
bool newton(NonlinearSystem &system, Vector &unknowns, double accuracy, bool has_jacobian = false);

/// Solves with no easing, or with as little as continuation gets to, and returns that. `reached` is the
/// easing for which the unknowns are a good guess, or infinite. If that guess fails, it starts again from
/// `rest`.
double continue_to_solution(NonlinearSystem &system, Vector &unknowns, double reached, const Vector &rest,
                            double safe_easing, double accuracy, const std::function<bool()> &should_stop);
} // namespace dealnn
