// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/abort.h>
#include <dealnn/algebra/ranks.h>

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

  bool should_stop() const { return on_any_rank(is_due()); }

  Index max_unknowns;
  /// Whether this rank wants to stop. The first solve is always finished.
  std::function<bool()> is_due = [] { return false; };
  /// A factor on the unknowns, for as long as the verdict hangs on more of them.
  double reserve = 1;
};
} // namespace dealnn
