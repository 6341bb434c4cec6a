// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/space/activation.h>
#include <dealnn/space/windowed.h>

namespace dealnn
{
namespace
{
class WindowedTape : public Tape
{
public:
  WindowedTape(const WindowedSpace &space, const double *parameters, const Points &points,
               const Channels::Kind kind)
    : space(space), channels(space.layout.channels(kind)), pairs(channels.pairs()), n(points.size()),
      d(points.dimension()), x((n + simd_padding - 1) / simd_padding * simd_padding, d),
      batch{x.rows(), d, channels.n_spatial(), kind, x.data()},
      windows(space.windows_meeting(Box::around(points.x)))
  {
    x.topRows(n) = points.x;
    x.bottomRows(x.rows() - n).rowwise() = points.x.row(0);
    // The components, then the windows by themselves.
    const int n_components = space.layout.n_components;
    const Index size = channels.size();
    const double one = 1;
    Matrix sums = Matrix::Zero(x.rows(), (n_components + 1) * size);
    std::vector<WindowTerm> terms(n_components + 1, {0, &one, sums.rightCols(size).data()});
    support.resize(n_components * windows.size());
    for (std::size_t i = 0; i < windows.size(); ++i)
    {
      for (int component = 0; component < n_components; ++component)
      {
        const Range &range = support[component * windows.size() + i] = space.range(windows[i], component);
        terms[component] = {space.degree(windows[i], component), parameters + range.start,
                            sums.col(component * size).data()};
      }
      add_window(space.shape(windows[i]), batch, terms);
    }
    reciprocal = reciprocal_of(sums.topRightCorner(n, size));
    jet.resize(n, n_components * size);
    for (Index column = 0; column < jet.cols(); column += size)
      jet.middleCols(column, size) = times_reciprocal(sums.block(0, column, n, size));
  }

  void add_gradient(const Matrix &seed, VectorView gradient) override
  {
    Matrix all(n, gradient.size());
    rows(seed, all);
    gradient += all.colwise().sum();
  }

  void rows(const Matrix &seed, MatrixView rows) override
  {
    Matrix own = Matrix::Zero(x.rows(), channels.size());
    Index column = 0;
    for (int component = 0; component < space.layout.n_components; ++component)
    {
      own.topRows(n) = before_division(seed.middleCols(component * own.cols(), own.cols()));
      const bool is_zero = own.isZero(0);
      for (const int window : windows)
      {
        auto block = rows.middleCols(column, space.range(window, component).size);
        column += block.cols();
        if (is_zero)
          block.setZero();
        else
          window_rows(space.shape(window), batch, space.degree(window, component), own.data(), block.data(),
                      n, rows.outerStride());
      }
    }
  }

private:
  Matrix reciprocal_of(const ConstMatrixView &sum) const
  {
    Matrix result = sum.array().colwise() * -sum.col(0).array().square().inverse();
    result.col(0) = sum.col(0).cwiseInverse();
    for (int k = 0; k < pairs.size(); ++k)
      for (const auto &[i, j] : pairs[k])
        result.col(1 + d + k).array() +=
            2 * result.col(1 + i).array() * result.col(1 + j).array() * sum.col(0).array();
    return result;
  }

  Matrix times_reciprocal(const ConstMatrixView &sum) const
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
    for (int k = 0; k < pairs.size(); ++k)
      for (const auto &[i, j] : pairs[k])
      {
        result.col(1 + i) += seed.col(1 + d + k).cwiseProduct(reciprocal.col(1 + j));
        result.col(1 + j) += seed.col(1 + d + k).cwiseProduct(reciprocal.col(1 + i));
      }
    return result;
  }

  const WindowedSpace &space;
  Channels channels;
  std::vector<std::vector<std::pair<int, int>>> pairs;
  Index n;
  int d;
  /// Padded for the kernels.
  Matrix x;
  WindowBatch batch;
  std::vector<int> windows;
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
