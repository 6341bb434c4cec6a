// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/limits.h>
#include <dealnn/space/windowed.h>

namespace dealnn
{
/// What a solve on some windows will cost.
class WindowBudget
{
public:
  WindowBudget(Layout layout, const Step step) : layout(std::move(layout)), step(step) {}

  void add(double count, int degree);

  /// For sizes that the user fixed. Throws an InputError past a limit, and TooLarge past the memory.
  void require_room() const;
  /// Whether automatic growth may go this far.
  bool is_affordable() const;

private:
  double parameter_limit() const;
  double bytes() const;

  Layout layout;
  Step step;
  /// `squares` sums those of each window's parameters.
  double n_windows = 0, n_parameters = 0, squares = 0;
};
} // namespace dealnn
