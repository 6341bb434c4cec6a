// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/block_matrix.h>

namespace dealnn
{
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
  return result;
}

std::unique_ptr<Inverse> BlockMatrix::invert(const Vector &shift) const
{
  Index n_entries = 0;
  for (const auto &column : blocks)
    for (const auto &block : column.second)
      n_entries += block.second.size();

  // Past this share of entries the factor is full anyway.
  if (n_entries > size * size / (is_symmetric ? 6 : 4))
  {
    Matrix full = Matrix::Zero(size, size);
    for (const auto &[j, column] : blocks)
      for (const auto &[i, block] : column)
        full.block(i, j, block.rows(), block.cols()) = block;
    full.diagonal() += shift;
    return is_symmetric ? cholesky(std::move(full)) : lu(std::move(full));
  }

  SparseMatrix sparse(size, size);
  sparse.reserve(n_entries + size);
  for (Index j = 0; j < size; ++j)
  {
    sparse.startVec(j);
    const auto next = blocks.upper_bound(j);
    if (next == blocks.begin() ||
        j - std::prev(next)->first >= std::prev(next)->second.begin()->second.cols())
    {
      sparse.insertBack(j, j) = shift[j];
      continue;
    }
    const auto &[start, column] = *std::prev(next);
    for (const auto &[first_row, block] : column)
      for (Index i = std::max(is_symmetric ? j : 0, first_row); i < first_row + block.rows(); ++i)
        sparse.insertBack(i, j) = block(i - first_row, j - start) + (i == j ? shift[j] : 0);
  }
  sparse.finalize();
  return is_symmetric ? cholesky(sparse) : sparse_lu(std::move(sparse));
}
} // namespace dealnn
