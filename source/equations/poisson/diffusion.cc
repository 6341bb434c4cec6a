// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/equations/poisson/diffusion.h>

namespace dealnn
{
namespace
{
Array squared_norms(const ConstMatrixView &rows)
{
  Array sum = rows.col(0).array().square();
  for (Index i = 1; i < rows.cols(); ++i)
    sum += rows.col(i).array().square();
  return sum;
}
} // namespace

Matrix Diffusion::apply(const bool is_inverse, const bool is_transposed, const ConstMatrixView &vectors) const
{
  const Index d = vectors.cols();
  Matrix result = Matrix::Zero(vectors.rows(), d);
  for (Index i = 0; i < d; ++i)
    for (Index j = 0; j < d; ++j)
      result.col(i) += factors.col((is_inverse ? d * d : 0) + (is_transposed ? i * d + j : j * d + i))
                           .cwiseProduct(vectors.col(j));
  return result;
}

Matrix Diffusion::times(const ConstMatrixView &vectors) const
{
  return is_scalar() ? Matrix(vectors.array().colwise() * least) : apply(false, true, root_times(vectors));
}

Matrix Diffusion::inverse_times(const ConstMatrixView &vectors) const
{
  return is_scalar() ? Matrix(vectors.array().colwise() / least)
                     : apply(true, true, inverse_root_times(vectors));
}

Matrix Diffusion::root_times(const ConstMatrixView &vectors) const
{
  return is_scalar() ? Matrix(vectors.array().colwise() * Array(least.sqrt())) : apply(false, false, vectors);
}

Matrix Diffusion::inverse_root_times(const ConstMatrixView &vectors) const
{
  return is_scalar() ? Matrix(vectors.array().colwise() * Array(least.rsqrt())) : apply(true, false, vectors);
}

Array Diffusion::energy(const ConstMatrixView &vectors) const
{
  return is_scalar() ? Array(least * squared_norms(vectors)) : squared_norms(root_times(vectors));
}

Array Diffusion::inverse_energy(const ConstMatrixView &vectors) const
{
  return is_scalar() ? Array(squared_norms(vectors) / least) : squared_norms(inverse_root_times(vectors));
}
} // namespace dealnn
