// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/reference/history.h>

namespace dealnn
{
std::vector<double> lagrange_weights(const std::vector<double> &times, const double at,
                                     const bool differentiated)
{
  std::vector<double> weights;
  for (const double own : times)
  {
    double value = 1, slope = 0;
    for (const double other : times)
      if (other != own)
      {
        slope = (slope * (at - other) + value) / (own - other);
        value *= (at - other) / (own - other);
      }
    weights.push_back(differentiated ? slope : value);
  }
  return weights;
}

std::shared_ptr<const ElementField> History::at(const double time) const
{
  if (steps.size() == 1)
    return last();
  // Four steps of its stretch around the time.
  const auto later = breaks.lower_bound(std::max(time, 1e-300));
  const auto first = later == breaks.begin() ? steps.begin() : steps.upper_bound(*std::prev(later));
  const auto end = later == breaks.end() ? steps.end() : steps.upper_bound(*later);
  const Index n = std::distance(first, end), next = std::distance(first, steps.lower_bound(time));
  std::vector<double> times;
  for (auto step = std::next(first, std::max<Index>(0, std::min(next - 2, n - 4)));
       step != end && times.size() < 4; ++step)
    times.push_back(step->first);
  const std::vector<double> weights = lagrange_weights(times, time);
  Matrix values = weights[0] * steps.at(times[0])->values;
  for (std::size_t i = 1; i < times.size(); ++i)
    values += weights[i] * steps.at(times[i])->values;
  return std::make_shared<ElementField>(last()->mesh, last()->degree, std::move(values));
}
} // namespace dealnn
