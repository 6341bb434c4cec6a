// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/block_matrix.h>
#include <dealnn/algebra/memory.h>
#include <dealnn/algebra/ranks.h>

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
  Index size = 0;
  for (const Range &range : support)
    size += range.size;
  return size;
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
  std::vector<Index> starts;
  for (const auto &column : blocks)
    starts.push_back(column.first);
  if (!is_symmetric || starts.empty())
    return starts;
  const auto n = static_cast<Index>(starts.size());
  SparseMatrix graph(n, n);
  for (Index j = 0; j < n; ++j)
  {
    graph.startVec(j);
    for (const auto &block : blocks.at(starts[j]))
      graph.insertBack(std::lower_bound(starts.begin(), starts.end(), block.first) - starts.begin(), j) = 1;
  }
  graph.finalize();
  std::vector<Index> ordered;
  for (const int block : elimination_order(graph))
    ordered.push_back(starts[block]);
  return ordered;
}

std::unique_ptr<Inverse> BlockMatrix::invert(const Vector &shift) const
{
  Index n_entries = 0;
  for (const auto &column : blocks)
    for (const auto &block : column.second)
      n_entries += block.second.size();

  // Past this share of entries the factor is full anyway.
  if (summed_over_ranks(static_cast<double>(n_entries)) > std::pow(size, 2) / (is_symmetric ? 6 : 4) &&
      16 * std::pow(size, 2) * n_ranks() < memory_limit())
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

  SparseMatrix sparse(size, size);
  sparse.reserve(n_entries + size);
  const auto [first_own, last_own] = own_share(size);
  for (Index j = 0; j < size; ++j)
  {
    sparse.startVec(j);
    const double own_shift = j >= first_own && j < last_own ? shift[order[j]] : 0;
    const auto next = placed.upper_bound(j);
    if (next == placed.begin() ||
        j - std::prev(next)->first >= std::prev(next)->second.begin()->second.cols())
    {
      sparse.insertBack(j, j) = own_shift;
      continue;
    }
    const auto &[start, column] = *std::prev(next);
    for (const auto &[first_row, block] : column)
      for (Index i = std::max(is_symmetric ? j : 0, first_row); i < first_row + block.rows(); ++i)
        sparse.insertBack(i, j) = block(i - first_row, j - start) + (i == j ? own_shift : 0);
  }
  sparse.finalize();
  result->inverse = is_symmetric ? cholesky(sparse, true) : sparse_lu(std::move(sparse));
  return result->inverse ? std::move(result) : nullptr;
}
} // namespace dealnn
