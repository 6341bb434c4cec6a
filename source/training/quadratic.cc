// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/training/optimizer.h>

namespace dealnn
{
std::optional<double> solve_quadratic(const Objective &objective, Vector &parameters, const double accuracy)
{
  constexpr int max_iterations = 8;
  constexpr double uncorrected_accuracy = 1e-6, stall_ratio = 0.9, least_curvature = 1e-4;
  const bool is_corrected = accuracy < uncorrected_accuracy;
  std::unique_ptr<Inverse> inverse;
  Objective::Evaluation here;
  {
    BlockMatrix matrix(objective.n_parameters());
    here = objective.assemble(parameters, matrix);
    const Vector diagonal = matrix.diagonal().cwiseAbs();
    // The basis is redundant, so the matrix needs a ridge just above its rounding errors.
    constexpr double fine_ridge = 1e-13, usual_ridge = 1e-12, safe_ridge = 1e-10, least_ridge = 1e-30;
    for (const double ridge : {is_corrected ? fine_ridge : usual_ridge, safe_ridge})
      if (!inverse)
        inverse = matrix.invert(ridge * diagonal.array() + least_ridge * diagonal.maxCoeff());
  }
  if (!inverse)
    return std::nullopt;
  Vector move = inverse->solve(here.gradient);
  const double whole_gain = move.dot(here.gradient) / 2;
  parameters -= move;
  if (!is_corrected)
    return here.value - whole_gain;

  here = objective.differentiate(parameters);
  Vector direction = Vector::Zero(parameters.size());
  double gain = INFINITY;
  for (int iteration = 0; iteration < max_iterations; ++iteration)
  {
    move = inverse->solve(here.gradient);
    const double gain_before = std::exchange(gain, move.dot(here.gradient));
    if (gain <= accuracy * accuracy * whole_gain || gain > stall_ratio * gain_before)
      break;
    direction = move + gain / gain_before * direction;
    const Vector change = here.gradient - objective.differentiate(parameters - direction).gradient;
    const double curvature = direction.dot(change);
    if (!(curvature > least_curvature * gain))
      break;
    parameters -= gain / curvature * direction;
    here.gradient -= gain / curvature * change;
    here.value -= gain * gain / curvature / 2;
  }
  return here.value;
}
} // namespace dealnn
