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
}

SparseMatrix SparseAssembler::finish()
{
  SparseMatrix matrix(size, size);
  matrix.setFromTriplets(entries.begin(), entries.end());
  entries = {};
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
