// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/element_sum.h>

#include <dealnn/algebra/parallel.h>

#include <numeric>

namespace dealnn
{
namespace
{
/// The elements and local columns that add to each column.
class SumColumns
{
public:
  SumColumns(const ElementSum &sum, const bool is_lower) : sum(sum), is_lower(is_lower), starts(sum.size + 1)
  {
    const auto for_each_source = [&](const auto &use)
    {
      for (int element = 0; element < sum.elements.size(); ++element)
        for (int local = 0; local < sum.elements[element].indices.size(); ++local)
          if (const int column = sum.elements[element].indices[local]; column >= 0)
            use(column, std::pair(element, local));
    };
    for_each_source([&](const int column, std::pair<int, int> /*source*/) { ++starts[column + 1]; });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    sources.resize(starts.back());
    std::vector<Index> next = starts;
    for_each_source([&](const int column, const std::pair<int, int> source)
                    { sources[next[column]++] = source; });
  }

  /// Calls `use(column, rows, values)` on all threads. The rows are those that are not zero, in no order, and
  /// index the values.
  template<typename Use>
  void visit(const Use &use) const
  {
    constexpr Index shares_per_thread = 4, least_columns = 512; // Each share needs whole vectors of its own.
    const Index n_shares = std::min<Index>(shares_per_thread * n_threads(), 1 + sum.size / least_columns);
    for_each_index(n_shares,
                   [&](const Index share)
                   {
                     std::vector<int> rows, seen_in(sum.size, -1);
                     Vector values(sum.size);
                     for (auto column = static_cast<int>(sum.size * share / n_shares);
                          column < sum.size * (share + 1) / n_shares; ++column)
                     {
                       rows.clear();
                       for (Index k = starts[column]; k < starts[column + 1]; ++k)
                       {
                         const auto &[indices, matrix] = sum.elements[sources[k].first];
                         const double *entry = matrix.col(sources[k].second).data();
                         for (const int row : indices)
                           if (const double value = *entry++; row >= (is_lower ? column : 0) && value != 0)
                           {
                             const bool is_new = std::exchange(seen_in[row], column) != column;
                             values[row] = is_new ? value : values[row] + value;
                             if (is_new)
                               rows.push_back(row);
                           }
                       }
                       use(column, rows, values);
                     }
                   });
  }

private:
  const ElementSum &sum;
  bool is_lower;
  std::vector<Index> starts;
  std::vector<std::pair<int, int>> sources;
};
} // namespace

SparseMatrix ElementSum::assembled(const bool is_lower) &&
{
  const SumColumns columns(*this, is_lower);
  std::vector<int> counts(size);
  columns.visit([&](const int column, const std::vector<int> &rows, const Vector & /*values*/)
                { counts[column] = static_cast<int>(rows.size()); });
  SparseMatrix matrix = with_column_sizes(counts);
  const int *starts = matrix.outerIndexPtr();
  columns.visit(
      [&](const int column, std::vector<int> &rows, const Vector &values)
      {
        std::ranges::sort(rows);
        std::ranges::copy(rows, matrix.innerIndexPtr() + starts[column]);
        std::ranges::transform(rows, matrix.valuePtr() + starts[column],
                               [&](const int row) { return values[row]; });
      });
  elements.clear();
  return matrix;
}

std::unique_ptr<Inverse> ElementSum::factored(const bool is_definite) &&
{
  return std::move(*this).condensed(
      [&](ElementSum &&shared)
      {
        SparseMatrix matrix = std::move(shared).assembled(is_definite);
        return is_definite ? cholesky(matrix) : sparse_lu(std::move(matrix));
      });
}
} // namespace dealnn
