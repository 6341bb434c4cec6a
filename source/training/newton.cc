// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/training/newton.h>

namespace dealnn
{
bool newton(NonlinearSystem &system, Vector &unknowns, const double accuracy, const bool has_jacobian)
{
  constexpr int max_steps = 25;
  constexpr double stalled_rate = 0.5,
                   rounding = 1e-7; // Small steps that no longer shrink are rounding errors.
  constexpr double large_change = 0.03, slow_rate = 0.15; // Past either, a new Jacobian repays its cost.
  Vector trial = unknowns, samples = system.samples(trial);
  double last_change = INFINITY;
  bool renew = !has_jacobian;
  for (int iteration = 0; iteration < max_steps; ++iteration)
  {
    Vector next = trial;
    if (!system.step(next, renew))
      return false;
    const Vector moved = system.samples(next);
    const double change = (moved - samples).norm() / (moved.norm() + 1e-300), rate = change / last_change;
    if (!(rate < 1) && !renew)
    {
      renew = true;
      continue;
    }
    const bool is_done = change * (iteration == 0 ? 1 : std::min(1., 2 * rate)) <= accuracy ||
                         (renew && rate > stalled_rate && change < rounding);
    if (!is_done && !(rate < 1))
      return false;
    trial = next;
    samples = moved;
    if (is_done)
    {
      unknowns = trial;
      return true;
    }
    renew = change > large_change || rate > slow_rate;
    last_change = change;
  }
  return false;
}

double continue_to_solution(NonlinearSystem &system, Vector &unknowns, double reached, const Vector &rest,
                            const double safe_easing, const double accuracy,
                            const std::function<bool()> &should_stop)
{
  constexpr int max_attempts = 30, max_failures = 6;
  constexpr double accuracy_on_the_way = 1e-2, growth = 2, retreat = 4;
  constexpr double first_reach =
      100; // From rest, Newton's method copes with this many times a slight nonlinearity.
  const auto solve_at = [&](const double easing)
  {
    system.set_easing(easing);
    return newton(system, unknowns, easing == 1 ? accuracy : std::max(accuracy, accuracy_on_the_way));
  };
  if (std::isfinite(reached) && !solve_at(reached))
  {
    reached = INFINITY;
    unknowns = rest;
  }
  // The steps are in the nonlinearity's strength, which is one over the easing.
  double step = 1 - 1 / reached;
  for (int attempt = 0, n_failures = 0;
       reached > 1 && attempt < max_attempts && n_failures < max_failures && !should_stop(); ++attempt)
  {
    const double easing = 1 / reached + step >= 0.999 ? 1 : 1 / (1 / reached + step);
    if (solve_at(easing))
    {
      reached = easing;
      step *= growth;
    }
    else
    {
      step = std::min((1 / easing - 1 / reached) / retreat,
                      std::isfinite(reached) ? INFINITY : first_reach / safe_easing);
      ++n_failures;
    }
  }
  return reached;
}
} // namespace dealnn
