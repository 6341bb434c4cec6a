// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/space/archive.h>
#include <dealnn/training/optimizer.h>

namespace dealnn
{
namespace
{
/// Kingma and Ba 2015. The rate depends on the iteration alone, so a cap on the iterations changes nothing
/// before it.
class Adam : public Optimizer
{
public:
  Adam(const Objective &objective, const Vector &scales)
    : objective(objective), scales(scales), mean(Array::Zero(scales.size())), square(mean)
  {
  }

  bool step(Vector &parameters, bool /*points_changed*/) override
  {
    constexpr double mean_weight = 0.1, square_weight = 0.001, epsilon = 1e-8; // The paper's 1 − β and ε.
    constexpr double first_rate = 3e-3, steps_to_halve = 2000;
    const Objective::Evaluation here = objective.differentiate(parameters);
    loss = here.value;
    if (!here.gradient.allFinite())
      return false;
    const Array gradient = here.gradient.array() * scales;
    ++count;
    mean += mean_weight * (gradient - mean);
    square += square_weight * (gradient.square() - square);
    const Array spread = (square / (1 - std::pow(1 - square_weight, count))).sqrt();
    const double rate = first_rate / (1 + count / steps_to_halve) / (1 - std::pow(1 - mean_weight, count));
    parameters.array() -= rate * scales * mean / (spread + epsilon * spread.maxCoeff() + 1e-300);
    return true;
  }

  void archive(Archive &state) override
  {
    state("mean", mean);
    state("square", square);
    state("count", count);
  }

private:
  const Objective &objective;
  Array scales, mean, square;
  double count = 0;
};
} // namespace

std::unique_ptr<Optimizer> make_adam(const Objective &objective, const Vector &scales)
{
  return std::make_unique<Adam>(objective, scales);
}
} // namespace dealnn
