// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/mesh.h>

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

/// How many elements of a mesh fit in the memory, with a scalar reference of a degree and its bound.
Index elements_in_memory(const Mesh &mesh, int degree, bool is_nonlinear);
} // namespace dealnn
