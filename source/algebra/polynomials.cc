// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/polynomials.h>
#include <dealnn/algebra/remembered.h>

#include <boost/math/special_functions/legendre.hpp>
#include <boost/math/tools/roots.hpp>
#include <unsupported/Eigen/KroneckerProduct>

#include <ranges>

namespace dealnn
{
namespace
{
struct LobattoNodes
{
  Array points;
  /// The reciprocal of the product of the distances to the other points.
  Array scales;
};

LobattoNodes make_lobatto_nodes(const int degree)
{
  LobattoNodes nodes{Array::LinSpaced(degree + 1, 0, 1), Array::Ones(degree + 1)};
  const Array &gauss = gauss_rule(degree).points;
  for (int i = 1; i < degree; ++i)
    nodes.points[i] = boost::math::tools::bisect(
                          [&](const double x) { return boost::math::legendre_p_prime(degree, 2 * x - 1); },
                          gauss[i - 1], gauss[i], boost::math::tools::eps_tolerance<double>(53))
                          .first;
  nodes.points = (0.5 * (nodes.points + 1 - nodes.points.reverse())).eval();
  for (int i = 0; i <= degree; ++i)
    for (int j = 0; j <= degree; ++j)
      if (j != i)
        nodes.scales[i] /= nodes.points[i] - nodes.points[j];
  return nodes;
}

const LobattoNodes &lobatto_nodes(const int degree)
{
  static const std::vector<LobattoNodes> all(std::from_range, std::views::iota(1, max_lobatto_degree + 1) |
                                                                  std::views::transform(make_lobatto_nodes));
  return all.at(degree - 1);
}
} // namespace

const LineRule &gauss_rule(const int n_points)
{
  return remembered(n_points,
                    [&]
                    {
                      LineRule rule{Array(n_points), Array(n_points)};
                      Index i = n_points / 2;
                      for (const double x : boost::math::legendre_p_zeros<double>(n_points))
                      {
                        const Index mirror = n_points - 1 - i;
                        rule.points[i] = (1 + x) / 2;
                        rule.points[mirror] = (1 - x) / 2;
                        rule.weights[i++] = rule.weights[mirror] =
                            1 / ((1 - x * x) * std::pow(boost::math::legendre_p_prime(n_points, x), 2));
                      }
                      return rule;
                    });
}

const Array &lobatto_points(const int degree)
{
  return lobatto_nodes(degree).points;
}

void lagrange_basis(const int degree, const double x, double *values, double *derivatives)
{
  const auto &[points, scales] = lobatto_nodes(degree);
  // Products of the factors before each node, then times those after it.
  double product = 1;
  double slope = 0;
  for (int i = 0; i <= degree; ++i)
  {
    values[i] = product * scales[i];
    derivatives[i] = slope * scales[i];
    slope = slope * (x - points[i]) + product;
    product *= x - points[i];
  }
  product = 1;
  slope = 0;
  for (int i = degree; i >= 0; --i)
  {
    derivatives[i] = derivatives[i] * product + values[i] * slope;
    values[i] *= product;
    slope = slope * (x - points[i]) + product;
    product *= x - points[i];
  }
}

Matrix lagrange_table(const int degree, const Array &x, const bool differentiated)
{
  Matrix values(degree + 1, x.size()), derivatives(degree + 1, x.size());
  for (Index q = 0; q < x.size(); ++q)
    lagrange_basis(degree, x[q], &values(0, q), &derivatives(0, q));
  return (differentiated ? derivatives : values).transpose();
}

std::vector<Matrix> legendre_tables(const int degree, const Array &x, const int n_derivatives)
{
  std::vector<Matrix> tables(n_derivatives + 1, Matrix(x.size(), degree + 1));
  const Array t = 2 * x - 1;
  for (int k = 0; k <= n_derivatives; ++k)
  {
    auto p = tables[k].array();
    p.col(0) = k == 0 ? 1 : 0;
    for (int n = 1; n <= degree; ++n)
    {
      const double a = std::sqrt(4. * n * n - 1) / n;
      const double b = n == 1 ? 0 : a * (n - 1) / std::sqrt(4. * (n - 1) * (n - 1) - 1);
      p.col(n) = a * t * p.col(n - 1) - b * p.col(std::max(n - 2, 0));
      if (k > 0)
        p.col(n) += 2 * k * a * tables[k - 1].array().col(n - 1);
    }
  }
  return tables;
}

std::vector<MultiIndex> multi_indices(const int dimension, const int sum)
{
  if (dimension == 0)
    return std::vector<MultiIndex>(sum == 0 ? 1 : 0);
  if (dimension == 1)
    return {{sum}};
  std::vector<MultiIndex> all;
  for (int last = 0; last <= sum; ++last)
    for (MultiIndex &index : multi_indices(dimension - 1, sum - last))
    {
      index.push_back(last);
      all.push_back(index);
    }
  return all;
}

const std::vector<MultiIndex> &multi_indices_up_to(const int dimension, const int degree)
{
  return remembered(std::pair(dimension, degree),
                    [&]
                    {
                      std::vector<MultiIndex> all;
                      for (int sum = 0; sum <= degree; ++sum)
                        all.append_range(multi_indices(dimension, sum));
                      return all;
                    });
}

Matrix tensor_product(const std::vector<Matrix> &tables)
{
  Matrix product = Matrix::Ones(1, 1);
  for (const Matrix &table : tables)
    product = Eigen::kroneckerProduct(table, product).eval();
  return product;
}

Matrix apply_tensor_product(const std::vector<Matrix> &tables, const Matrix &coefficients)
{
  // Each step contracts the fastest index and makes its result the slowest.
  Matrix values = coefficients;
  for (const Matrix &table : tables)
  {
    const auto by_axis = Matrix::Map(values.data(), table.cols(), values.size() / table.cols());
    Matrix next(by_axis.cols(), table.rows());
    multiply(by_axis, Matrix(table.transpose()), next, Transpose::first);
    values.swap(next);
  }
  return Matrix::Map(values.data(), coefficients.cols(), values.size() / coefficients.cols()).transpose();
}
} // namespace dealnn
