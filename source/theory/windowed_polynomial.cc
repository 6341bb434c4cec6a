// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/domain/unit_rule.h>
#include <dealnn/theory/precision.h>
#include <dealnn/theory/steps.h>
#include <dealnn/theory/windowed_polynomial.h>

#include <Eigen/QR>

namespace dealnn
{
namespace
{
/// Each monomial, a column, at the rows of s.
Matrix monomials(const Matrix &s, const int degree)
{
  const std::vector<MultiIndex> &powers = multi_indices_up_to(static_cast<int>(s.cols()), degree);
  Matrix values = Matrix::Ones(s.rows(), static_cast<Index>(powers.size()));
  for (Index j = 0; j < values.cols(); ++j)
    for (int axis = 0; axis < s.cols(); ++axis)
      for (int i = 0; i < powers[j][axis]; ++i)
        values.col(j).array() *= s.col(axis).array();
  return values;
}
} // namespace

WindowedPolynomial::WindowedPolynomial(WindowGrid the_grid, const int degree, const Field &function,
                                       const LocalPolynomials kind)
  : grid(std::move(the_grid)), degree(degree),
    coefficients(multi_indices_up_to(grid.dimension(), degree).size(), grid.n_cells()),
    polynomial(polynomial_step(grid.step_order, 2 / grid.steepness))
{
  for_each_index(grid.n_cells(),
                 [&](const Index cell) { coefficients.col(cell) = fit(function, kind, cell); });
}

Vector WindowedPolynomial::fit(const Field &function, const LocalPolynomials kind, const Index cell) const
{
  const int d = grid.dimension();
  const MultiIndex position = grid.position(cell);
  const std::vector<MultiIndex> &indices = multi_indices_up_to(d, degree);
  // A rule on the cell, or on it and its neighbours within the box, with weights that sum to one.
  const auto rule_on = [&](const int reach, const int order)
  {
    Grid lines, weights;
    for (int axis = 0; axis < d; ++axis)
    {
      const double from = -0.5 - std::min(reach, position[axis]),
                   to = 0.5 + std::min(reach, grid.cells[axis] - 1 - position[axis]);
      lines.emplace_back(from + (to - from) * gauss_rule(order).points);
      weights.push_back(gauss_rule(order).weights);
    }
    return std::pair(points_of(lines), Vector(points_of(weights).rowwise().prod()));
  };
  const auto in_space = [&](Matrix s)
  {
    for (int axis = 0; axis < d; ++axis)
      s.col(axis) = grid.node(axis, position[axis] + 0.5) + grid.delta * s.col(axis).array();
    return s;
  };
  constexpr double points_in_all = 4096; // Few cells are large, and may hold much of the function.
  constexpr int past_degree = 7, past_degree_in_3d = 2;
  const int order =
      std::clamp(static_cast<int>(std::pow(points_in_all / static_cast<double>(grid.n_cells()), 1. / d)),
                 degree + (d < 3 ? past_degree : past_degree_in_3d), max_gauss_points / 2);

  if (kind == LocalPolynomials::projection)
    for (const int reach : {0, 1})
    {
      const auto [s, weights] = rule_on(reach, order * (1 + reach));
      const Vector values = function.evaluate(Points(in_space(s)), Channels::value);
      if (reach == 0 && !values.allFinite())
        continue;
      const Vector roots = values.array().isFinite().select(weights.cwiseSqrt(), 0);
      return Matrix(roots.asDiagonal() * monomials(s, degree))
          .completeOrthogonalDecomposition()
          .solve(Vector(values.array().isFinite().select(roots.cwiseProduct(values), 0)));
    }

  // The Taylor polynomial matches the means over the centre alone.
  const auto [s, weights] = kind == LocalPolynomials::taylor ? rule_on(0, 1) : rule_on(1, order);
  Vector means =
      dynamic_cast<const Differentiable &>(function).derivatives(in_space(s), degree).transpose() * weights;
  const Vector of_monomials = monomials(s, degree).transpose() * weights;
  Matrix matrix = Matrix::Zero(means.size(), means.size());
  for (Index i = 0; i < means.size(); ++i)
  {
    means[i] *= std::pow(grid.delta, sum_of(indices[i]));
    for (Index j = i; j < means.size(); ++j)
    {
      MultiIndex rest = indices[j];
      std::transform(rest.begin(), rest.end(), indices[i].begin(), rest.begin(), std::minus<>());
      if (std::ranges::min(rest) >= 0)
        matrix(i, j) = factorial_of(indices[j]) / factorial_of(rest) *
                       of_monomials[std::find(indices.begin(), indices.end(), rest) - indices.begin()];
    }
  }
  return matrix.triangularView<Eigen::Upper>().solve(means);
}

void WindowedPolynomial::step_at(const double y, const int order, double *values) const
{
  thread_local std::vector<double> series;
  if (grid.step == Step::tanh)
    tanh_series(grid.steepness * y, order, series);
  double scale = 1;
  for (int k = 0; k <= order; scale *= grid.steepness * ++k)
    values[k] = grid.step == Step::tanh ? scale * series[k] : polynomial(k, y);
}

void WindowedPolynomial::axis_table(const int axis, const double x, const int order, int &first,
                                    Matrix &table) const
{
  constexpr double tanh_reach = 19; // Beyond this argument it is constant to rounding.
  const double reach = (grid.step == Step::tanh ? tanh_reach : 1) / grid.steepness;
  const auto cell_at = [&](const double y)
  {
    return static_cast<int>(std::clamp((y - grid.box.lower[axis]) / grid.delta, 0., grid.cells[axis] - 1.));
  };
  first = cell_at(x - reach);
  const int count = cell_at(x + reach) - first + 1;
  table.resize(Index(count) * (degree + 1), order + 1);
  Eigen::Array<double, Eigen::Dynamic, 1, 0, 32> before = Array::Zero(order + 1), after = before, product;
  before[0] = 1;
  for (int i = 0; i < count; ++i, before = after)
  {
    after.setZero()[0] = -1;
    if (i + 1 < count)
      step_at(x - grid.node(axis, first + i + 1), order, after.data());
    const double s = (x - grid.node(axis, first + i + 0.5)) / grid.delta;
    product = (before - after) / 2;
    for (int power = 0; power <= degree; ++power)
    {
      table.row(Index(i) * (degree + 1) + power) = product;
      for (int k = order; k >= 0; --k)
        product[k] = s * product[k] + (k > 0 ? k * product[k - 1] / grid.delta : 0);
    }
  }
}

Matrix WindowedPolynomial::derivatives(const Matrix &x, const int order) const
{
  const int d = grid.dimension();
  const std::vector<MultiIndex> &powers = multi_indices_up_to(d, degree),
                                &indices = multi_indices_up_to(d, order);
  Matrix result = Matrix::Zero(static_cast<Index>(indices.size()), x.rows());
  std::vector<Matrix> tables(d);
  MultiIndex first(d), offset(d);
  // Points tend to come in rows along one axis. The sums over the other axes are kept for as long as a row
  // lasts.
  int along = 0;
  while (x.rows() > 1 && along + 1 < d && x(0, along) == x(1, along))
    ++along;
  std::map<int, Matrix> sums;
  const auto sum_across = [&](const int position)
  {
    Matrix sum = Matrix::Zero(degree + 1, result.rows());
    Index n_windows = 1;
    for (int axis = 0; axis < d; ++axis)
      n_windows *= axis == along ? 1 : tables[axis].rows() / (degree + 1);
    for (Index window = 0; window < n_windows; ++window)
    {
      Index cell = 0, stride = 1, rest = window;
      for (int axis = 0; axis < d; stride *= grid.cells[axis++])
      {
        const Index count = axis == along ? 1 : tables[axis].rows() / (degree + 1);
        offset[axis] = static_cast<int>(rest % count) * (degree + 1);
        cell += stride * (axis == along ? position : first[axis] + rest % count);
        rest /= count;
      }
      for (Index j = 0; j < coefficients.rows(); ++j)
        for (Index i = 0; i < result.rows(); ++i)
        {
          double term = coefficients(j, cell);
          for (int axis = 0; axis < d; ++axis)
            term *= axis == along ? 1 : tables[axis](offset[axis] + powers[j][axis], indices[i][axis]);
          sum(powers[j][along], i) += term;
        }
    }
    return sum;
  };

  for (Index q = 0; q < x.rows(); ++q)
  {
    for (int axis = 0; axis < d; ++axis)
      if (q == 0 || x(q, axis) != x(q - 1, axis))
      {
        axis_table(axis, x(q, axis), order, first[axis], tables[axis]);
        if (axis != along)
          sums.clear();
      }
    for (int row = 0, position = first[along]; row < tables[along].rows(); row += degree + 1, ++position)
    {
      const auto [sum, is_new] = sums.try_emplace(position);
      if (is_new)
        sum->second = sum_across(position);
      for (Index i = 0; i < result.rows(); ++i)
        result(i, q) += sum->second.col(i).dot(tables[along].col(indices[i][along]).segment(row, degree + 1));
    }
  }
  return result.transpose();
}
} // namespace dealnn
