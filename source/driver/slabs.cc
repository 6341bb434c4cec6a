// SPDX-License-Identifier: LGPL-2.1-or-later
#include "runs.h"

#include <dealnn/algebra/limits.h>
#include <dealnn/driver/network_choice.h>

#include <nlohmann/json.hpp>

#include <algorithm>

namespace dealnn
{
namespace
{
/// A slab holds data that need up to so many Gauss points in time.
constexpr double order_per_slab = 4;

void append_equal(const double start, const double end, const int n, std::vector<double> &ends)
{
  for (int i = 1; i <= n; ++i)
    ends.push_back(i == n ? end : start + (end - start) * i / n);
}

/// Empty if the file's slabs are not those of this interval. Files without a list have equal ones.
std::vector<double> saved_ends(const nlohmann::json &file, const double end_time)
{
  std::vector<double> ends;
  if (const auto list = file.find("slab_ends"); list != file.end() && list->is_array())
    for (const nlohmann::json &end : *list)
      ends.push_back(end.is_number() ? end.get<double>() : NAN);
  else if (const auto count = file.find("slabs");
           count != file.end() && count->is_number_integer() && *count <= max_slabs)
    append_equal(0, end_time, *count, ends);
  const bool fits = !ends.empty() && ends[0] > 0 && ends.back() == end_time &&
                    std::ranges::adjacent_find(ends, std::not_fn(std::less())) == ends.end();
  return fits ? ends : std::vector<double>();
}
} // namespace

std::vector<double> slab_ends(const System &system, const NetworkOptions &options)
{
  if (!system.is_unsteady())
    return {0};
  std::vector<double> ends =
      options.file.empty() ? std::vector<double>() : saved_ends(read_saved_network(options), system.end_time);
  if (!ends.empty())
    return ends;

  // A slab lasts as long as a flow takes to cross the domain a few times, or diffusion to damp it.
  constexpr double crossings = 4, decays = 8, most_by_diffusion = 16;
  const double by_convection = system.end_time * system.discretisation.speed / system.length / crossings;
  const double by_diffusion =
      std::min(most_by_diffusion, system.end_time * system.mean_conductance / system.mean_capacity *
                                      system.dimension() * std::pow(M_PI / system.length, 2) / decays);
  if (by_convection > max_slabs)
    throw InputError(
        "Equation/End time",
        std::format("it needs {:.3g} slabs of time, past the limit of {:.0f}", by_convection, max_slabs));
  for (const auto &[start, end, order, follows_switch] : system.stretches())
  {
    const double by_scales = std::max(by_convection, by_diffusion) * ((end - start) / system.end_time);
    const double n = std::max({1., std::ceil(by_scales), std::floor(order / order_per_slab)});
    // Layers at the walls grow as the root of the time since a switch.
    for (const double share : follows_switch ? std::vector{0.04, 0.2} : std::vector<double>())
      ends.push_back(start + share * (end - start) / n);
    append_equal(start, end, static_cast<int>(n), ends);
  }
  return ends;
}
} // namespace dealnn
