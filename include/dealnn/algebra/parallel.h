// SPDX-License-Identifier: LGPL-2.1-or-later

#pragma once

#include <dealnn/algebra/ranks.h>

#include <functional>

namespace dealnn
{
/// How many threads TBB may use.
int n_threads();

/// Runs `work` for 0 to n - 1 on TBB's threads.
void for_each_index(Index n, const std::function<void(Index)> &work);

/// The same for this rank's share of the indices.
void for_own_indices(Index n, const std::function<void(Index)> &work);

/// The same, but each piece of work returns a step that adds its result to a total. The steps run one at a
/// time and in order, so that sums do not depend on the threads.
void reduce_in_order(Index n, const std::function<std::function<void()>(Index)> &work);

/// The sum, in order and over all ranks, of `size` numbers for each index.
Vector sum_in_order(Index n, Index size, const std::function<Vector(Index)> &work);
} // namespace dealnn
