// SPDX-License-Identifier: LGPL-2.1-or-later

#pragma once

#include <dealnn/algebra/matrix.h>

#include <vector>

namespace dealnn
{
/// A quadrature rule on [0, 1].
struct LineRule
{
  Array points, weights;
};

constexpr int max_gauss_points = 96, max_lobatto_degree = 16;

const LineRule &gauss_rule(int n_points);

/// The degree + 1 Gauss-Lobatto points on [0, 1], in ascending order.
const Array &lobatto_points(int degree);

/// The Lagrange polynomials of the Gauss-Lobatto points, and their derivatives, at x.
void lagrange_basis(int degree, double x, double *values, double *derivatives);

/// The same at many points, a row for each.
Matrix lagrange_table(int degree, const Array &x, bool differentiated = false);

/// Legendre polynomials that are orthonormal on [0, 1], a row for each point: entry k holds the k-th
/// derivatives.
std::vector<Matrix> legendre_tables(int degree, const Array &x, int n_derivatives);

using MultiIndex = std::vector<int>;

/// All multi-indices whose sum is `sum`.
std::vector<MultiIndex> multi_indices(int dimension, int sum);

/// All multi-indices whose sum is at most `degree`, by ascending sum.
const std::vector<MultiIndex> &multi_indices_up_to(int dimension, int degree);

/// The tensor product of tables with a row per point and a column per function. The first axis runs fastest.
Matrix tensor_product(const std::vector<Matrix> &tables);

/// The same product times `coefficients`, one axis at a time.
Matrix apply_tensor_product(const std::vector<Matrix> &tables, const Matrix &coefficients);
} // namespace dealnn
