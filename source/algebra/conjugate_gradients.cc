// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/conjugate_gradients.h>

#include <numeric>
#include <stdexcept>
#include <vector>

namespace dealnn
{
Vector conjugate_gradients(const Operator &product, const Operator &preconditioner, Vector residual,
                           const StopRule &is_enough)
{
  constexpr int max_iterations = 5000;
  constexpr double rounding_share = 1e-26; // Of the first squared residual.
  Vector solution = Vector::Zero(residual.size()), direction = solution;
  std::vector<double> gains;
  double size = INFINITY, first_size = 0, gained = 0;
  for (int iteration = 0; iteration < max_iterations; ++iteration)
  {
    const Vector move = preconditioner(residual);
    const double size_before = std::exchange(size, move.dot(residual));
    first_size = iteration == 0 ? size : first_size;
    if (size <= rounding_share * std::abs(first_size))
      return solution;
    direction = move + size / size_before * direction;
    const Vector change = product(direction);
    const double step = size / direction.dot(change);
    if (!(step > 0 && std::isfinite(step)))
      break;
    solution += step * direction;
    residual -= step * change;
    gained += gains.emplace_back(step * size);
    // The last gains stand for all that are to come (Hestenes and Stiefel 1952): the more, the slower they
    // fall.
    constexpr int least_last = 4, iterations_per_last = 4;
    const int n_last = std::max(least_last, iteration / iterations_per_last);
    if (iteration + 1 >= n_last && is_enough(gained, std::reduce(gains.end() - n_last, gains.end())))
      return solution;
  }
  throw std::domain_error("conjugate gradients did not converge");
}
} // namespace dealnn
