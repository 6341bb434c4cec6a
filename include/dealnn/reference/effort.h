// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/matrix.h>

#include <functional>

namespace dealnn
{
/// How far adaptive finite elements may go.
struct Effort
{
  double limit(const bool is_undecided) const
  {
    return static_cast<double>(max_unknowns) * (is_undecided ? reserve : 1);
  }

  Index max_unknowns;
  /// Asked between refinements.
  std::function<bool()> should_stop = [] { return false; };
  /// A factor on the unknowns, for as long as the verdict hangs on more of them.
  double reserve = 1;
};
} // namespace dealnn
