// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/training/optimizer.h>

namespace dealnn
{
std::optional<double> solve_quadratic(const Objective &objective, Vector &parameters, const double accuracy)
{
  constexpr int max_iterations = 8;
  const bool is_corrected = accuracy < 1e-6;
  std::unique_ptr<Inverse> inverse;
  Objective::Evaluation here;
  {
    BlockMatrix matrix(objective.n_parameters(), objective.has_potential());
    here = objective.assemble(parameters, matrix);
    const Vector diagonal = matrix.diagonal().cwiseAbs();
    // The basis is redundant, so the matrix needs a ridge just above its rounding errors.
    for (const double ridge : {is_corrected ? 1e-13 : 1e-12, 1e-10})
      if (!inverse)
        inverse = matrix.invert(ridge * diagonal.array() + 1e-30 * diagonal.maxCoeff());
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
    if (gain <= accuracy * accuracy * whole_gain || gain > 0.9 * gain_before)
      break;
    direction = move + gain / gain_before * direction;
    const Vector change = here.gradient - objective.differentiate(parameters - direction).gradient;
    const double curvature = direction.dot(change);
    if (!(curvature > 1e-4 * gain))
      break;
    parameters -= gain / curvature * direction;
    here.gradient -= gain / curvature * change;
    here.value -= gain * gain / curvature / 2;
  }
  return here.value;
}
} // namespace dealnn
