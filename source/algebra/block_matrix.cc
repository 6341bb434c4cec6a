// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/block_matrix.h>
#include <dealnn/algebra/memory.h>
#include <dealnn/algebra/parallel.h>

#include <algorithm>
#include <numeric>
#include <ranges>

namespace dealnn
{
namespace
{
struct Reordered : Inverse
{
  Vector solve(const Vector &right_hand_side) const override
  {
    Vector solution(right_hand_side.size());
    solution(order) = inverse->solve(right_hand_side(order));
    return solution;
  }

  std::vector<Index> order;
  std::unique_ptr<Inverse> inverse;
};
} // namespace

Index size_of(const Support &support)
{
  return std::ranges::fold_left(support | std::views::transform(&Range::size), Index(0), std::plus());
}

void BlockMatrix::add(const Support &support, const Matrix &local)
{
  Index column = 0;
  for (auto j = support.begin(); j != support.end(); column += (j++)->size)
  {
    auto &block_column = blocks[j->start];
    Index row = is_symmetric ? column : 0;
    for (auto i = is_symmetric ? j : support.begin(); i != support.end(); row += (i++)->size)
    {
      const auto part = local.block(row, column, i->size, j->size);
      if (const auto [block, is_new] = block_column.try_emplace(i->start, part); !is_new)
        block->second += part;
    }
  }
}

Vector BlockMatrix::diagonal() const
{
  Vector result = Vector::Zero(size);
  for (const auto &[start, column] : blocks)
    result.segment(start, column.at(start).rows()) = column.at(start).diagonal();
  sum_over_ranks(result);
  return result;
}

std::vector<Index> BlockMatrix::ordered_starts() const
{
  std::vector<Index> starts(std::from_range, blocks | std::views::keys);
  if (!is_symmetric || starts.empty())
    return starts;
  const auto n = static_cast<Index>(starts.size());
  SparseMatrix graph(n, n);
  for (Index j = 0; j < n; ++j)
  {
    graph.startVec(j);
    for (const auto &block : blocks.at(starts[j]))
      graph.insertBack(std::ranges::lower_bound(starts, block.first) - starts.begin(), j) = 1;
  }
  graph.finalize();
  return {std::from_range,
          elimination_order(graph) | std::views::transform([&](const int block) { return starts[block]; })};
}

std::unique_ptr<Inverse> BlockMatrix::invert(const Vector &shift) const
{
  Index n_entries = 0;
  for (const auto &column : blocks)
    for (const auto &block : column.second)
      n_entries += block.second.size();

  // Past one entry in so many the factor is full anyway. A symmetric matrix holds only a triangle.
  constexpr double full_if_symmetric = 6, full_otherwise = 4, bytes_per_entry = 2 * sizeof(double);
  if (summed_over_ranks(static_cast<double>(n_entries)) >
          std::pow(size, 2) / (is_symmetric ? full_if_symmetric : full_otherwise) &&
      bytes_per_entry * std::pow(size, 2) * n_ranks() < memory_limit())
  {
    Matrix full = Matrix::Zero(size, size);
    for (const auto &[j, column] : blocks)
      for (const auto &[i, block] : column)
        full.block(i, j, block.rows(), block.cols()) = block;
    sum_over_ranks(full);
    full.diagonal() += shift;
    return is_symmetric ? cholesky(std::move(full)) : lu(std::move(full));
  }

  // Ordering the blocks is much cheaper than ordering the unknowns, and spares CHOLMOD a permuted copy.
  auto result = std::make_unique<Reordered>();
  std::vector<Index> &order = result->order, position(size, -1);
  const auto append = [&](const Index unknown)
  {
    position[unknown] = static_cast<Index>(order.size());
    order.push_back(unknown);
  };
  for (const Index start : n_ranks() == 1 ? ordered_starts() : std::vector<Index>())
    for (Index i = 0; i < blocks.at(start).at(start).rows(); ++i)
      append(start + i);
  for (Index unknown = 0; unknown < size; ++unknown)
    if (position[unknown] < 0)
      append(unknown);

  using Strided = Eigen::Map<const Matrix, 0, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;
  std::map<Index, std::map<Index, Strided>> placed;
  for (const auto &[j, column] : blocks)
    for (const auto &[i, block] : column)
      if (is_symmetric && position[i] < position[j])
        placed[position[i]].emplace(position[j],
                                    Strided(block.data(), block.cols(), block.rows(), {1, block.rows()}));
      else
        placed[position[j]].emplace(position[i],
                                    Strided(block.data(), block.rows(), block.cols(), {block.rows(), 1}));

  // The blocks that hold a column, with the first column of those. Null if this rank has none.
  const auto blocks_of = [&](const Index j)
  {
    const auto next = placed.upper_bound(j);
    const bool has_none = next == placed.begin() ||
                          j - std::prev(next)->first >= std::prev(next)->second.begin()->second.cols();
    return has_none ? nullptr : &*std::prev(next);
  };
  const auto for_each_run = [&](const Index j, const auto &use)
  {
    if (const auto *column = blocks_of(j))
      for (const auto &[first_row, block] : column->second)
      {
        const Index skipped = is_symmetric ? std::max<Index>(0, j - first_row) : 0;
        use(first_row + skipped, block.col(j - column->first).tail(block.rows() - skipped));
      }
    else
      use(j, Eigen::Matrix<double, 1, 1>::Zero());
  };
  std::vector<int> counts(size);
  for_each_index(size,
                 [&](const Index j)
                 {
                   for_each_run(j, [&](Index /*first_row*/, const auto &values)
                                { counts[j] += static_cast<int>(values.size()); });
                 });
  SparseMatrix sparse = with_column_sizes(counts);
  for_each_index(size,
                 [&, own = own_share(size)](const Index j)
                 {
                   int next = sparse.outerIndexPtr()[j];
                   for_each_run(j,
                                [&](const Index first_row, const auto &values)
                                {
                                  std::iota(sparse.innerIndexPtr() + next,
                                            sparse.innerIndexPtr() + next + values.size(), first_row);
                                  Vector::Map(sparse.valuePtr() + next, values.size()) = values;
                                  next += static_cast<int>(values.size());
                                });
                   sparse.coeffRef(j, j) += j >= own.first && j < own.second ? shift[order[j]] : 0;
                 });
  result->inverse = is_symmetric ? cholesky(sparse, true) : sparse_lu(std::move(sparse));
  return result->inverse ? std::move(result) : nullptr;
}
} // namespace dealnn
