// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/memory.h>
#include <dealnn/algebra/ranks.h>
#include <dealnn/algebra/sparse.h>

#include <numeric>

namespace dealnn
{
SparseMatrix with_column_sizes(const std::vector<int> &counts)
{
  const auto size = static_cast<Index>(counts.size());
  const Index n_entries = std::accumulate(counts.begin(), counts.end(), Index(0));
  if (on_any_rank(n_entries > std::numeric_limits<int>::max()))
    throw TooLarge("a sparse matrix has more than two billion entries on one rank");
  SparseMatrix matrix(size, size);
  std::partial_sum(counts.begin(), counts.end(), matrix.outerIndexPtr() + 1);
  matrix.resizeNonZeros(n_entries);
  return matrix;
}
} // namespace dealnn
