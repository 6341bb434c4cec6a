// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/matrix.h>

namespace dealnn
{
/// Sets the result to the sum over k < n_terms of the elementwise products of `n` numbers at a + k * a_stride
/// and b + k * b_stride. Vectorised for the processor at hand.
void sum_products(Index n, int n_terms, const double *a, Index a_stride, const double *b, Index b_stride,
                  double *result);
} // namespace dealnn
