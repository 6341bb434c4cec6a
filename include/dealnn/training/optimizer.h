// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/limits.h>
#include <dealnn/training/objective.h>

namespace dealnn
{
enum class OptimizerType
{
  gauss_newton,
  lbfgs,
  adam
};

inline std::vector<std::string> choice_names(OptimizerType /*tag*/)
{
  return {"gauss-newton", "lbfgs", "adam"};
}

class Archive;

/// Minimises an objective, one iteration at a time. The objective must outlive it.
class Optimizer
{
public:
  virtual ~Optimizer() = default;

  /// False if it could not lower the loss. `points_changed` says that the objective has new points.
  virtual bool step(Vector &parameters, bool points_changed) = 0;

  /// Saves or restores what it has learnt from earlier steps.
  virtual void archive(Archive &state) = 0;

  double loss = NAN;
};

/// Levenberg-Marquardt with geodesic acceleration (Transtrum and Sethna 2012). For a Ritz energy its metric
/// is the energy's own, which makes it the energy natural gradient. No parameter's size may exceed `bound`.
/// `metric` is the objective itself or, for an energy, the same on fewer points.
std::unique_ptr<Optimizer> make_gauss_newton(const Objective &objective, const Objective &metric,
                                             double bound = INFINITY);

/// These two work on the parameters divided by `scales`.
std::unique_ptr<Optimizer> make_lbfgs(const Objective &objective, const Vector &scales);
std::unique_ptr<Optimizer> make_adam(const Objective &objective, const Vector &scales);

/// Moves to the minimum of a quadratic objective, and returns the loss there; nothing if the objective is not
/// convex. Below a relative `accuracy` of 1e-6, conjugate gradients with the same factor regain what its
/// ridge has cost.
std::optional<double> solve_quadratic(const Objective &objective, Vector &parameters, double accuracy);
} // namespace dealnn
