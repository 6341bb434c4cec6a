// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/parallel.h>
#include <dealnn/algebra/scratch.h>

#include <Eigen/Cholesky>
#include <tbb/task.h>

#include <set>

// The Fortran names: on deal.II's link line the CBLAS names bind to GSL's slow routines.
// NOLINTBEGIN(readability-identifier-naming)
extern "C"
{
  void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
              const double *, const int *, const double *, const int *, const double *, double *,
              const int *);
  void dgemv_(const char *, const int *, const int *, const double *, const double *, const int *,
              const double *, const int *, const double *, double *, const int *);
  void sgemv_(const char *, const int *, const int *, const float *, const float *, const int *,
              const float *, const int *, const float *, float *, const int *);
  void dsyrk_(const char *, const char *, const int *, const int *, const double *, const double *,
              const int *, const double *, double *, const int *);
  void dtrsm_(const char *, const char *, const char *, const char *, const int *, const int *,
              const double *, const double *, const int *, double *, const int *);
  void dtrsv_(const char *, const char *, const char *, const int *, const double *, const int *, double *,
              const int *);
  void dpotrf_(const char *, const int *, double *, const int *, int *);
  void dgetrf_(const int *, const int *, double *, const int *, int *, int *);
  void dgetrs_(const char *, const int *, const int *, const double *, const int *, const int *, double *,
               const int *, int *);
  void dgeqrf_(const int *, const int *, double *, const int *, double *, double *, const int *, int *);
  void dorgqr_(const int *, const int *, const int *, double *, const int *, const double *, double *,
               const int *, int *);
  const char *openblas_get_corename();
  int openblas_get_num_threads();
  void openblas_set_num_threads(int);
}
// NOLINTEND(readability-identifier-naming)

namespace dealnn
{
namespace
{
constexpr double unit_factor = 1;
constexpr int unit_stride = 1;
/// Eigen takes the smallest matrices. OpenBLAS locks its workspace, and threads would queue for it.
constexpr Index most_eigen_products = 512;
constexpr Index most_eigen_rows = 32;

/// OpenBLAS's AVX-512 kernels for small matrices need no copies, and are half as fast again.
bool prefers_tiles()
{
  static const bool prefers =
      std::set<std::string>{"SkylakeX", "Cooperlake", "SapphireRapids"}.contains(openblas_get_corename());
  return prefers;
}

constexpr Index shortest_tiled_sum = 32; // For aᵀb, those kernels take no shorter one.

/// A tile that those kernels take. Narrow ones also keep b in the first cache. The tile is the whole result
/// where cutting does not pay.
std::pair<Index, Index> tile_for(const MatrixView &c, const Index inner, const bool is_a_transposed)
{
  constexpr Index most_products = 1000000, most_results = 1200; // Their limits; the second is for aᵀb.
  constexpr Index widest = 256, longest_sum = 512, long_sum = 192;
  constexpr Index transposed_height = 64, transposed_width = 18, height_step = 32, width = 30;
  constexpr Index most_inner_steps = 1000; // Keeps a tile within most_products.
  if (inner >= shortest_tiled_sum && inner <= longest_sum && prefers_tiles())
  {
    if (is_a_transposed && (c.size() > most_results || (inner >= long_sum && c.cols() > transposed_width)) &&
        c.size() <= widest * widest)
      return {transposed_height, transposed_width};
    if (!is_a_transposed && c.size() * inner > most_products && inner * c.cols() <= widest * widest)
      return {most_inner_steps / inner * height_step, width};
  }
  return {c.rows(), c.cols()};
}

struct BlasShape
{
  template<typename View>
  explicit BlasShape(const View &view)
    : rows(static_cast<int>(view.rows())), columns(static_cast<int>(view.cols())),
      stride(static_cast<int>(std::max<Index>(1, view.outerStride())))
  {
  }

  int rows, columns, stride;
};
} // namespace

void multiply(const ConstMatrixView &a, const ConstMatrixView &b, MatrixView c, const Transpose transpose,
              const double keep)
{
  const BlasShape sa(a), sb(b), sc(c);
  const bool first = transpose == Transpose::first;
  const bool second = transpose == Transpose::second;
  const int inner = first ? sa.rows : sa.columns;
  const bool is_tiny = c.size() * inner <= most_eigen_products && keep == 0;
  if (is_tiny && first)
    c = a.transpose().lazyProduct(b);
  else if (is_tiny && !second)
    c = a.lazyProduct(b);
  else if (sc.columns == 1 && inner > 0)
    dgemv_(first ? "T" : "N", &sa.rows, &sa.columns, &unit_factor, a.data(), &sa.stride, b.data(),
           second ? &sb.stride : &unit_stride, &keep, c.data(), &unit_stride);
  else if (first && inner < shortest_tiled_sum && prefers_tiles())
    multiply(Matrix(a.transpose()), b, c, Transpose::none, keep);
  else if (const auto [height, width] = tile_for(c, inner, first); height < c.rows() || width < c.cols())
    for (Index i = 0; i < c.rows(); i += height)
      for (Index j = 0; j < c.cols(); j += width)
      {
        const Index rows = std::min(height, c.rows() - i), columns = std::min(width, c.cols() - j);
        multiply(first ? a.block(0, i, inner, rows) : a.block(i, 0, rows, inner),
                 second ? b.block(j, 0, columns, inner) : b.block(0, j, inner, columns),
                 c.block(i, j, rows, columns), transpose, keep);
      }
  else
    dgemm_(first ? "T" : "N", second ? "T" : "N", &sc.rows, &sc.columns, &inner, &unit_factor, a.data(),
           &sa.stride, b.data(), &sb.stride, &keep, c.data(), &sc.stride);
}

void multiply_symmetric(const Eigen::MatrixXf &a, const float *x, float *y)
{
  const auto n = static_cast<int>(a.rows());
  const float factor = 1, keep = 0;
  sgemv_("N", &n, &n, &factor, a.data(), &n, x, &unit_stride, &keep, y, &unit_stride);
}

Matrix congruent(const Matrix &a, const Matrix &change)
{
  Matrix half(a.rows(), change.cols()), result(change.cols(), change.cols());
  multiply(a, change, half);
  multiply(change, half, result, Transpose::first);
  return result;
}

void add_gram(const ConstMatrixView &a, const double factor, MatrixView c, const Transpose transpose)
{
  const BlasShape sa(a), sc(c);
  const bool first = transpose == Transpose::first;
  constexpr Index tile_depth = 256, tile_height = 96, tile_width = 12; // Within the small kernels' limits.
  // dsyrk takes a matrix that is very wide, or both wide and short.
  constexpr int most_aligned_columns = 700, most_columns = 300, many_columns = 80, few_rows = 48;
  // As in an AlignedMatrix. The address must not decide, or runs would not repeat.
  const bool is_aligned = sa.stride % Scratch::line == 0;
  if (first && factor == 1 && (sa.columns < many_columns || sa.rows >= few_rows) &&
      sa.columns <= (is_aligned ? most_aligned_columns : most_columns) && prefers_tiles())
  {
    for (Index k = 0; k < a.rows(); k += tile_depth)
      for (Index j = 0; j < c.cols(); j += tile_width)
        for (Index i = j; i < c.rows(); i += tile_height)
        {
          const Index depth = std::min(tile_depth, a.rows() - k), rows = std::min(tile_height, c.rows() - i),
                      columns = std::min(tile_width, c.cols() - j);
          multiply(a.block(k, i, depth, rows), a.block(k, j, depth, columns), c.block(i, j, rows, columns),
                   transpose, 1);
        }
    return;
  }
  dsyrk_("L", first ? "T" : "N", &sc.rows, first ? &sa.rows : &sa.columns, &factor, a.data(), &sa.stride,
         &unit_factor, c.data(), &sc.stride);
}

bool factor_cholesky(MatrixView matrix)
{
  if (matrix.rows() <= most_eigen_rows)
    return Eigen::LLT<MatrixView>(matrix).info() == Eigen::Success && matrix.diagonal().allFinite();
  const BlasShape shape(matrix);
  const auto threads = BlasThreads::for_operations(std::pow(shape.rows, 3) / 3);
  int failure = 0;
  dpotrf_("L", &shape.rows, matrix.data(), &shape.stride, &failure);
  return failure == 0 && matrix.diagonal().allFinite();
}

void solve_triangular(const ConstMatrixView &lower, MatrixView b, const Transpose transpose)
{
  if (b.size() == 0)
    return;
  const BlasShape sl(lower), sb(b);
  const char *operation = transpose == Transpose::first ? "T" : "N";
  if (sb.rows <= most_eigen_rows && transpose == Transpose::first)
    lower.triangularView<Eigen::Lower>().transpose().solveInPlace(b);
  else if (sb.rows <= most_eigen_rows)
    lower.triangularView<Eigen::Lower>().solveInPlace(b);
  else if (sb.columns == 1)
    dtrsv_("L", operation, "N", &sb.rows, lower.data(), &sl.stride, b.data(), &unit_stride);
  else
    dtrsm_("L", "L", operation, "N", &sb.rows, &sb.columns, &unit_factor, lower.data(), &sl.stride, b.data(),
           &sb.stride);
}

void solve_cholesky(const ConstMatrixView &lower, MatrixView b)
{
  solve_triangular(lower, b);
  solve_triangular(lower, b, Transpose::first);
}

DenseLu::DenseLu(Matrix matrix) : factors(std::move(matrix)), pivots(factors.rows())
{
  const BlasShape shape(factors);
  const auto threads = BlasThreads::for_operations(2 * std::pow(shape.rows, 3) / 3);
  int failure = 0;
  dgetrf_(&shape.rows, &shape.rows, factors.data(), &shape.stride, pivots.data(), &failure);
  is_singular = failure != 0;
}

void DenseLu::solve_in_place(MatrixView b) const
{
  if (b.size() == 0)
    return;
  if (b.rows() <= most_eigen_rows)
  {
    for (Index row = 0; row < b.rows(); ++row)
      b.row(row).swap(b.row(pivots[row] - 1));
    factors.triangularView<Eigen::UnitLower>().solveInPlace(b);
    return factors.triangularView<Eigen::Upper>().solveInPlace(b);
  }
  const BlasShape sf(factors), sb(b);
  int failure = 0;
  dgetrs_("N", &sf.rows, &sb.columns, factors.data(), &sf.stride, pivots.data(), b.data(), &sb.stride,
          &failure);
}

Matrix orthonormalised(Matrix matrix)
{
  const BlasShape shape(matrix);
  constexpr int block_size = 64; // LAPACK needs this workspace for each column to work in blocks.
  const int n_work = block_size * shape.columns;
  Vector reflections(shape.columns), work(n_work);
  int failure = 0;
  dgeqrf_(&shape.rows, &shape.columns, matrix.data(), &shape.stride, reflections.data(), work.data(), &n_work,
          &failure);
  dorgqr_(&shape.rows, &shape.columns, &shape.columns, matrix.data(), &shape.stride, reflections.data(),
          work.data(), &n_work, &failure);
  return matrix;
}

Matrix complement(const Matrix &columns)
{
  Matrix square = Matrix::Zero(columns.rows(), columns.rows());
  square.leftCols(columns.cols()) = columns;
  return orthonormalised(square).rightCols(columns.rows() - columns.cols());
}

BlasThreads::BlasThreads(const int n_threads)
  : n_threads_before(n_threads > 0 ? openblas_get_num_threads() : 0)
{
  if (n_threads > 0)
    openblas_set_num_threads(n_threads);
}

BlasThreads BlasThreads::for_operations(const double n_operations)
{
  constexpr double worthwhile = 2e9; // Below this, waking the threads costs more than they gain.
  // Within a parallel loop the threads are taken, and its tasks would race for the setting.
  return BlasThreads(n_operations > worthwhile && tbb::task::current_context() == nullptr ? n_threads() : 0);
}

BlasThreads::~BlasThreads()
{
  if (n_threads_before > 0)
    openblas_set_num_threads(n_threads_before);
}
} // namespace dealnn
