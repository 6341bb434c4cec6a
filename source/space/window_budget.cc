// SPDX-License-Identifier: LGPL-2.1-or-later

#include "window_budget.h"

#include <dealnn/algebra/memory.h>
#include <dealnn/algebra/ranks.h>
#include <dealnn/parameters/input_error.h>

#include <format>

namespace dealnn
{
void WindowBudget::add(const double count, const int degree)
{
  const double each = layout.n_components * n_polynomials(layout.dimension(), degree);
  n_windows += count;
  n_parameters += count * each;
  squares += count * each * each;
}

void WindowBudget::require_room() const
{
  if (const double each = n_parameters / n_windows; each > max_window_parameters)
    throw InputError("Network/Degree",
                     std::format("{:.0f} coefficients in a window are past the limit of {:.0f}", each,
                                 max_window_parameters));
  if (n_parameters > parameter_limit())
    throw InputError(
        "Network/Windows",
        std::format("{:.3g} parameters are past the limit of {:.0f}; use fewer windows or a lower degree",
                    n_parameters, parameter_limit()));
  require_memory(bytes(), std::format("{:.3g} parameters", n_parameters),
                 "use fewer Network/Windows, a lower Network/Degree, or more machines");
}

bool WindowBudget::is_affordable() const
{
  constexpr double most_bytes_per_rank = 7e9; // Even with more memory, as such solves take a minute each.
  constexpr double memory_share = 0.7;        // The estimate is rough.
  return n_parameters <= parameter_limit() &&
         bytes() <= std::min(most_bytes_per_rank * n_ranks(), memory_share * memory_limit());
}

double WindowBudget::parameter_limit() const
{
  return step == Step::tanh ? max_tanh_parameters : max_windowed_parameters;
}

// The peak of a solve: the matrix twice, its factor, and the points.
double WindowBudget::bytes() const
{
  constexpr double fill_in_2d = 2.7, fill_in_3d = 14, system_factor = 2.5;
  const int n_axes = layout.channels(Channels::value).n_spatial() - static_cast<int>(layout.periodic.size());
  // Blocks for each window, below the diagonal and on it. Those of the factor are nested dissection's.
  const double all = (n_windows + 1) / 2,
               in_matrix = step == Step::tanh ? all : std::min(all, (std::pow(3, n_axes) + 1) / 2);
  const double in_factor = std::clamp(n_axes == 3 ? fill_in_3d * std::cbrt(n_windows)
                                                  : (n_axes == 2 ? fill_in_2d * std::log2(n_windows) : 0),
                                      in_matrix, all);
  return (layout.n_components > 1 ? system_factor : 1) * squares *
             (bytes_per_window_matrix_entry * in_matrix + bytes_per_window_factor_entry * in_factor) +
         bytes_per_window_parameter * n_parameters * n_ranks();
}
} // namespace dealnn
