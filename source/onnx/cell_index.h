// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/mesh.h>

namespace dealnn
{
/// A k-d tree that leads from a point to a short list of cells, among which is the one that holds it.
struct CellIndex
{
  explicit CellIndex(const Mesh &mesh);

  /// The first is the root. A leaf's `element` is the number of its list.
  std::vector<Cut> cuts;
  /// The lists, padded to the same length with -1.
  std::vector<int> lists;
  Index list_length = 1;
};
} // namespace dealnn
