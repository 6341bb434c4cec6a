// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/sparse.h>

namespace dealnn
{
void SparseAssembler::add(const std::vector<int> &indices, const Matrix &local)
{
  for (Index j = 0; j < local.cols(); ++j)
    for (Index i = 0; i < local.rows() && indices[j] >= 0; ++i)
      if (indices[i] >= (is_lower ? indices[j] : 0) && local(i, j) != 0)
        entries.emplace_back(indices[i], indices[j], local(i, j));
  // Unsummed entries take several times the room of the matrix.
  if (entries.size() > std::max<Index>(1 << 22, sum.nonZeros() / 2))
    add_entries();
}

void SparseAssembler::add_entries()
{
  SparseMatrix more(sum.rows(), sum.cols());
  more.setFromTriplets(entries.begin(), entries.end());
  entries.clear();
  if (sum.nonZeros() == 0)
    sum.swap(more);
  else
    sum += more;
}

SparseMatrix SparseAssembler::finish()
{
  add_entries();
  entries.shrink_to_fit();
  SparseMatrix matrix;
  matrix.swap(sum);
  return matrix;
}

Matrix congruent(const Matrix &a, const Matrix &change)
{
  Matrix half(a.rows(), change.cols()), result(change.cols(), change.cols());
  multiply(a, change, half);
  multiply(change, half, result, Transpose::first);
  return result;
}
} // namespace dealnn
