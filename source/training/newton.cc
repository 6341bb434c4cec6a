// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/training/newton.h>

namespace dealnn
{
bool newton(NonlinearSystem &system, Vector &unknowns, const double accuracy, const bool has_jacobian)
{
  Vector trial = unknowns, velocities = system.velocities(trial);
  double last_change = INFINITY;
  bool renew = !has_jacobian;
  for (int iteration = 0; iteration < 25; ++iteration)
  {
    Vector next = trial;
    if (!system.step(next, renew))
      return false;
    const Vector moved = system.velocities(next);
    const double change = (moved - velocities).norm() / (moved.norm() + 1e-300), rate = change / last_change;
    if (!(rate < 1) && !renew)
    {
      renew = true;
      continue;
    }
    // Small steps that no longer shrink are rounding errors.
    const bool is_done = change * (iteration == 0 ? 1 : std::min(1., 2 * rate)) <= accuracy ||
                         (renew && rate > 0.5 && change < 1e-7);
    if (!is_done && !(rate < 1))
      return false;
    trial = next;
    velocities = moved;
    if (is_done)
    {
      unknowns = trial;
      return true;
    }
    renew = change > 0.03 || rate > 0.15;
    last_change = change;
  }
  return false;
}

double continue_in_viscosity(NonlinearSystem &system, Vector &unknowns, double reached, const double target,
                             const double safe, const double accuracy,
                             const std::function<bool()> &should_stop)
{
  const auto solve_at = [&](const double viscosity)
  {
    system.set_viscosity(viscosity);
    return newton(system, unknowns, viscosity == target ? accuracy : std::max(accuracy, 1e-2));
  };
  if (std::isfinite(reached) && !solve_at(reached))
  {
    reached = INFINITY;
    unknowns.setZero();
  }
  // The steps are in 1/ν. From rest, the first Newton step gives Stokes flow.
  double step = 1 / target - 1 / reached;
  for (int attempt = 0, n_failures = 0; reached > target && attempt < 30 && n_failures < 6 && !should_stop();
       ++attempt)
  {
    const double viscosity = 1 / reached + step >= 0.999 / target ? target : 1 / (1 / reached + step);
    if (solve_at(viscosity))
    {
      reached = viscosity;
      step *= 2;
    }
    else
    {
      step = std::min((1 / viscosity - 1 / reached) / 4, std::isfinite(reached) ? INFINITY : 100 / safe);
      ++n_failures;
    }
  }
  return reached;
}
} // namespace dealnn
