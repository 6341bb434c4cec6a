// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/polynomials.h>
#include <dealnn/algebra/products.h>
#include <dealnn/space/windowed.h>

#include <numeric>

namespace dealnn
{
namespace
{
/// A function of one variable at some points: a column for the value and for each of two derivatives.
using Profile = Eigen::ArrayX3d;

/// A step from 0 to 1 across an interval of the given width around `position`.
Profile step_profile(const Step step, const Array &x, const double position, const double width)
{
  Profile profile(x.size(), 3);
  const double stretch = 2 / width;
  if (step == Step::tanh)
  {
    const Array t = (stretch * (x - position)).tanh();
    profile << (1 + t) / 2, stretch / 2 * (1 - t * t), -stretch * stretch * t * (1 - t * t);
    return profile;
  }
  const Array z = (stretch * (x - position)).max(-1).min(1);
  // Factored, so that the tail keeps its relative accuracy.
  profile << (1 + z).cube() * (8 + z * (3 * z - 9)) / 16, 15. / 16 * stretch * (1 - z * z).square(),
      -15. / 4 * stretch * stretch * z * (1 - z * z);
  return profile;
}

/// 1, cos, sin, cos 2, sin 2, … on [0, 1], in the shape of legendre_tables.
std::vector<Matrix> fourier_tables(const int degree, const Array &x, const int n_derivatives)
{
  std::vector<Matrix> tables(n_derivatives + 1, Matrix::Zero(x.size(), degree + 1));
  tables[0].col(0).setOnes();
  for (int i = 1; i <= degree; ++i)
    for (int k = 0; k <= n_derivatives; ++k)
    {
      const double frequency = 2 * M_PI * std::ceil(i / 2.);
      tables[k].col(i) = M_SQRT2 * std::pow(frequency, k) * (frequency * x + M_PI_2 * (k + i % 2)).sin();
    }
  return tables;
}

class WindowedTape : public Tape
{
public:
  WindowedTape(const WindowedSpace &space, const double *parameters, const Points &points,
               const Channels::Kind kind)
    : space(space), channels(space.layout.channels(kind)), pairs(channels.pairs()), n(points.size()),
      d(points.dimension()), n_derivatives(std::min<int>(kind, 2)),
      windows(space.windows_meeting(Box::around(points.x)))
  {
    list_monomials();
    Matrix sum = Matrix::Zero(n, channels.size());
    const double one = 1;
    for (const int window : windows)
    {
      tables.emplace_back();
      for (int axis = 0; axis < d; ++axis)
        tables.back().push_back(axis_tables(window, axis, points.x.col(axis)));
      add_polynomial(tables.back(), 0, &one, sum);
    }
    reciprocal = reciprocal_of(sum);

    jet.resize(n, space.layout.n_components * channels.size());
    for (int component = 0; component < space.layout.n_components; ++component)
    {
      sum.setZero();
      for (std::size_t i = 0; i < windows.size(); ++i)
      {
        support.push_back(space.range(windows[i], component));
        add_polynomial(tables[i], space.degree(windows[i], component), parameters + support.back().start,
                       sum);
      }
      jet.middleCols(Index(component) * channels.size(), channels.size()) = times_reciprocal(sum);
    }
  }

  void add_gradient(const Matrix &seed, VectorView gradient) override
  {
    Matrix all(n, gradient.size());
    rows(seed, all);
    gradient += all.colwise().sum();
  }

  void rows(const Matrix &seed, MatrixView rows) override
  {
    Index column = 0;
    for (int component = 0; component < space.layout.n_components; ++component)
    {
      const Matrix own =
          before_division(seed.middleCols(Index(component) * channels.size(), channels.size()));
      const bool is_zero = own.isZero(0);
      for (std::size_t i = 0; i < windows.size(); ++i)
      {
        auto block = rows.middleCols(column, space.range(windows[i], component).size);
        column += block.cols();
        if (is_zero)
          block.setZero();
        else
          window_rows(tables[i], space.degree(windows[i], component), own, block);
      }
    }
  }

private:
  /// By axis, then by derivative: the window's profile times each polynomial of that axis.
  using Tables = std::vector<std::vector<Matrix>>;

  /// A partial derivative, and the channel that it adds to.
  struct Monomial
  {
    int channel;
    MultiIndex orders;
  };

  void list_monomials()
  {
    for (int channel = 0; channel <= channels.n_first(); ++channel)
    {
      monomials.push_back({channel, MultiIndex(d)});
      if (channel > 0)
        monomials.back().orders[channel - 1] = 1;
    }
    for (int k = 0; k < pairs.size(); ++k)
      for (const auto &[i, j] : pairs[k])
      {
        monomials.push_back({1 + d + k, MultiIndex(d)});
        ++monomials.back().orders[i];
        ++monomials.back().orders[j];
      }
  }

  std::vector<Matrix> axis_tables(const int window, const int axis, const Array &x) const
  {
    const Box reach = space.reach(window);
    const auto &[cell, degree] = space.windows[window];
    std::vector<Matrix> table = (space.layout.is_periodic(axis) ? fourier_tables : legendre_tables)(
        degree, (x - reach.lower[axis]) / reach.side(axis), n_derivatives);
    for (int k = 1; k <= n_derivatives; ++k)
      table[k] /= std::pow(reach.side(axis), k);
    const bool rises = space.has_step(window, axis, 0), falls = space.has_step(window, axis, 1);
    if (!rises && !falls)
      return table;

    Profile profile = rises ? step_profile(space.step, x, cell.lower[axis], cell.side(axis)) : Profile();
    if (falls)
    {
      Profile down = step_profile(space.step, -x, -cell.upper[axis], cell.side(axis));
      down.col(1) *= -1;
      if (rises)
      {
        // In this order the tails keep their digits.
        const Array value = down.col(0).min(profile.col(0)) - (1 - down.col(0).max(profile.col(0)));
        down += profile;
        down.col(0) = value;
      }
      profile = down;
    }
    for (Index i = 0; i <= degree; ++i)
    {
      const auto t = [&](const int k) { return table[k].col(i).array(); };
      if (n_derivatives > 1)
        t(2) = t(2) * profile.col(0) + 2 * t(1) * profile.col(1) + t(0) * profile.col(2);
      if (n_derivatives > 0)
        t(1) = t(1) * profile.col(0) + t(0) * profile.col(1);
      t(0) *= profile.col(0);
    }
    return table;
  }

  /// The first axis is summed by a matrix product.
  void add_polynomial(const Tables &table, const int degree, const double *coefficients, Matrix &sum) const
  {
    const std::vector<MultiIndex> &others = multi_indices_up_to(d - 1, degree);
    Matrix by_first = Matrix::Zero(degree + 1, static_cast<Index>(others.size()));
    for (Index r = 0; r < by_first.cols(); ++r)
    {
      const int count = degree + 1 - std::accumulate(others[r].begin(), others[r].end(), 0);
      by_first.col(r).head(count) = Vector::Map(std::exchange(coefficients, coefficients + count), count);
    }
    if (by_first.isZero(0))
      return;
    Matrix partial(n, by_first.cols());
    Array product(n);
    for (int k = 0; k <= n_derivatives; ++k)
    {
      multiply(table[0][k].leftCols(degree + 1), by_first, partial);
      for (const auto &[channel, orders] : monomials)
        if (orders[0] == k && d == 2)
        {
          sum_products(n, degree + 1, partial.data(), n, table[1][orders[1]].data(), n, product.data());
          sum.col(channel).array() += product;
        }
        else if (orders[0] == k)
          for (Index r = 0; r < partial.cols(); ++r)
          {
            product = partial.col(r);
            for (int axis = 1; axis < d; ++axis)
              product *= table[axis][orders[axis]].col(others[r][axis - 1]).array();
            sum.col(channel).array() += product;
          }
    }
  }

  Matrix reciprocal_of(const Matrix &sum) const
  {
    Matrix result = sum.array().colwise() * -sum.col(0).array().square().inverse();
    result.col(0) = sum.col(0).cwiseInverse();
    for (int k = 0; k < pairs.size(); ++k)
      for (const auto &[i, j] : pairs[k])
        result.col(1 + d + k).array() +=
            2 * result.col(1 + i).array() * result.col(1 + j).array() * sum.col(0).array();
    return result;
  }

  Matrix times_reciprocal(const Matrix &sum) const
  {
    Matrix result = sum.array().colwise() * reciprocal.col(0).array();
    result.rightCols(sum.cols() - 1).array() +=
        reciprocal.rightCols(sum.cols() - 1).array().colwise() * sum.col(0).array();
    for (int k = 0; k < pairs.size(); ++k)
      for (const auto &[i, j] : pairs[k])
        result.col(1 + d + k) += sum.col(1 + i).cwiseProduct(reciprocal.col(1 + j)) +
                                 sum.col(1 + j).cwiseProduct(reciprocal.col(1 + i));
    return result;
  }

  /// The adjoint of times_reciprocal.
  Matrix before_division(const ConstMatrixView &seed) const
  {
    Matrix result = seed.array().colwise() * reciprocal.col(0).array();
    result.col(0) = seed.cwiseProduct(reciprocal).rowwise().sum();
    for (int axis = 0; axis < channels.n_spatial() && !pairs.empty(); ++axis)
      result.col(1 + axis) += 2 * seed.col(1 + d).cwiseProduct(reciprocal.col(1 + axis));
    return result;
  }

  /// By the product rule, a seeded basis function is a sum with the seeded derivatives along one axis in each
  /// term.
  void window_rows(const Tables &table, const int degree, const Matrix &seed, MatrixView rows) const
  {
    std::vector<Matrix> both(d, Matrix::Zero(2 * n, degree + 1));
    for (int axis = 0; axis < d; ++axis)
    {
      both[axis].topRows(n) = table[axis][0].leftCols(degree + 1);
      for (int k = 1; k <= std::min(n_derivatives, axis < channels.n_spatial() ? 2 : 1); ++k)
        both[axis].bottomRows(n).array() += table[axis][k].leftCols(degree + 1).array().colwise() *
                                            seed.col(k == 1 ? 1 + axis : 1 + d).array();
    }
    // The seeded product so far, and the plain one.
    Eigen::ArrayX2d factors(n, 2);
    Index column = 0;
    for (const MultiIndex &other : multi_indices_up_to(d - 1, degree))
    {
      factors.col(0) = seed.col(0);
      factors.col(1) = 1;
      int count = degree + 1;
      for (int axis = 1; axis < d; ++axis)
      {
        const auto next = both[axis].col(other[axis - 1]);
        sum_products(n, 2, factors.data(), n, next.data(), n, factors.data());
        factors.col(1) *= next.head(n).array();
        count -= other[axis - 1];
      }
      for (int i = 0; i < count; ++i)
        sum_products(n, 2, factors.data(), n, both[0].col(i).data(), n, rows.col(column++).data());
    }
  }

  const WindowedSpace &space;
  Channels channels;
  std::vector<std::vector<std::pair<int, int>>> pairs;
  Index n;
  int d, n_derivatives;
  std::vector<int> windows;
  std::vector<Monomial> monomials;
  std::vector<Tables> tables;
  /// The jet of one over the sum of the windows. It is not finite where no window reaches.
  Matrix reciprocal;
};
} // namespace

std::unique_ptr<Tape> WindowedSpace::record(const double *parameters, const Points &points,
                                            const Channels::Kind kind) const
{
  return std::make_unique<WindowedTape>(*this, parameters, points, kind);
}
} // namespace dealnn
