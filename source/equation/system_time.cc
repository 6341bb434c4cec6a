// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/equation/system.h>
#include <dealnn/field/snapshot.h>

namespace dealnn
{
Expressions System::frozen(const Expressions &formulas, const double time) const
{
  const Expression t = coordinate(dimension());
  return substitute(
      formulas, [&](const Expression &node)
      { return node.identity() == t.identity() ? std::optional<Expression>(time) : std::nullopt; });
}

std::vector<System::Stretch> System::stretches(const Partition *of_field) const
{
  const Partition both = of_field != nullptr ? rule_in_time.overlaid(*of_field) : rule_in_time;
  std::vector<Stretch> all;
  for (int node = 0; node < both.size(); ++node)
    if (both[node].is_leaf())
      all.push_back({both[node].box.lower[0], both[node].box.upper[0], both[node].order,
                     switch_times.contains(both[node].box.lower[0])});
  std::ranges::sort(all, {}, &Stretch::start);
  return all;
}

LineRule System::rule_on(const std::vector<Stretch> &stretches, const int least_order) const
{
  if (!is_unsteady())
    return {Array::Zero(1), Array::Ones(1)};
  std::vector<double> times, weights;
  for (const auto &[start, end, order, follows_switch] : stretches)
  {
    const LineRule &unit = gauss_rule(std::clamp(order, least_order, max_gauss_points));
    times.append_range(start + (end - start) * unit.points);
    weights.append_range((end - start) * unit.weights);
  }
  return {Array::Map(times.data(), std::ssize(times)), Array::Map(weights.data(), std::ssize(weights))};
}

Batches System::extruded(const Batches &batches, const Array &times, const Array &weights) const
{
  if (!is_unsteady())
    return batches;
  Batches result;
  for (const Points &batch : batches)
  {
    Batches layers;
    for (Index i = 0; i < times.size(); ++i)
      layers.emplace_back(at_time(batch, times[i])).weights *= weights[i];
    result.push_back(concatenate(layers));
    result.back().length = batch.length;
    result.back().degree = batch.degree;
  }
  return result;
}
} // namespace dealnn
