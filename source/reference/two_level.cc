// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/conjugate_gradients.h>
#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/element_sum.h>
#include <dealnn/algebra/parallel.h>
#include <dealnn/algebra/scratch.h>
#include <dealnn/reference/two_level.h>

#include <Eigen/LU>

namespace dealnn
{
namespace
{
/// An element is flat if it is this many times as long as thick. The diagonal then needs too many steps,
/// and far sooner if there are several components, which can bend.
constexpr double flat_aspect = 20, flat_aspect_for_systems = 8;
/// Above this many unknowns of degree 1, Trilinos' multigrid beats their factor.
constexpr Index most_for_coarse_factors = 150000;

constexpr double coarse_accuracy = 1e-8; // As good as exact, which conjugate gradients need.

double aspect_of(const Cell &shape)
{
  const Eigen::Matrix3d jacobian = shape.jacobian(shape.unit().centre()), inverse = jacobian.inverse();
  return jacobian.colwise().norm().maxCoeff() *
         std::max(inverse.rowwise().norm().maxCoeff(), shape.is_simplex ? inverse.colwise().sum().norm() : 0);
}
} // namespace

ElementSum sum_over(const LagrangeSpace &space, const std::vector<int> &numbers, const Index size,
                    const std::function<Matrix(Index)> &matrix_of)
{
  ElementSum sum(size, space.mesh.size());
  for_own_indices(space.mesh.size(),
                  [&](const Index element)
                  {
                    const auto [unknowns, expansion] = space.dependence(element);
                    std::vector<int> &indices = sum.elements[element].indices, rows;
                    for (int i = 0; i < unknowns.size(); ++i)
                      if (numbers[unknowns[i]] >= 0)
                      {
                        indices.push_back(numbers[unknowns[i]]);
                        rows.push_back(i);
                      }
                    if (!rows.empty())
                      sum.elements[element].matrix =
                          (expansion.size() == 0 ? matrix_of(element)
                                                 : congruent(matrix_of(element), expansion))(rows, rows);
                  });
  return sum;
}

void for_each_run(const Index n_elements, const std::function<void(Index, Index)> &use)
{
  // Short enough for the first cache.
  constexpr Index run = 32;
  const auto [first, last] = own_share(n_elements);
  for_each_index((last - first + run - 1) / run,
                 [&](const Index i) { use(first + i * run, std::min(run, last - first - i * run)); });
}

TwoLevel::TwoLevel(const LagrangeSpace &space, const ElementMatrices &stiffness,
                   const std::vector<bool> &is_fixed, const bool floats)
  : space(space), stiffness(stiffness),
    is_free(Array::NullaryExpr(space.n_unknowns(), [&](const Index i) { return is_fixed[i] ? 0. : 1.; })),
    local_products(Matrix::Zero(space.n_local(), space.mesh.size()))
{
  for_own_indices(space.mesh.size(),
                  [&](const Index element) { local_products.col(element) = stiffness.diagonal(element); });
  Vector diagonal = space.gather(local_products);
  sum_over_ranks(diagonal);
  inverse_diagonal = is_free / diagonal.array().abs();
  set_up_linear(floats);
  set_up_flat();
  if (!linear_inverse || !flat_inverse)
    throw std::domain_error("the finite element matrix is not positive definite");
}

void TwoLevel::set_up_linear(const bool floats)
{
  const LagrangeSpace linear(space.mesh, std::vector(space.degrees.size(), 1));
  const Matrix change = linear.change_to(space.degrees);
  std::vector<Eigen::Triplet<double>> entries;
  std::vector<bool> is_wanted(space.numbering.expansion.rows());
  std::vector<int> unknown_at(is_wanted.size());
  for (int unknown = 0; const int node : space.numbering.own_node)
  {
    is_wanted[node] = true;
    unknown_at[node] = unknown++;
  }
  for (Index element = 0; element < space.mesh.size(); ++element)
    for (Index i = 0; i < change.rows(); ++i)
      if (const int node = space.numbering.nodes(i, element); is_wanted[node])
      {
        is_wanted[node] = false;
        for (Index j = 0; j < change.cols(); ++j)
          if (std::abs(change(i, j)) > 1e-12)
            entries.emplace_back(unknown_at[node], linear.numbering.nodes(j, element), change(i, j));
      }
  from_linear.resize(space.n_unknowns(), linear.numbering.expansion.rows());
  from_linear.setFromTriplets(entries.begin(), entries.end());
  if (!linear.is_plain())
    from_linear = from_linear * linear.numbering.expansion;

  // A hat is fixed if it reaches a fixed unknown.
  const Vector reach = from_linear.transpose() * (1 - is_free).matrix();
  std::vector<int> numbers(linear.n_unknowns(), -1);
  entries.clear();
  for (int unknown = floats ? 1 : 0; unknown < numbers.size(); ++unknown)
    if (reach[unknown] == 0)
      entries.emplace_back(unknown, numbers[unknown] = static_cast<int>(entries.size()), 1);
  Eigen::SparseMatrix<double, Eigen::RowMajor> kept(linear.n_unknowns(), std::ssize(entries));
  kept.setFromTriplets(entries.begin(), entries.end());
  if (kept.cols() < kept.rows())
    from_linear = from_linear * kept;

  ElementSum sum = sum_over(linear, numbers, kept.cols(),
                            [&](const Index element) { return stiffness.linear_matrix(element); });
  linear_inverse = kept.cols() > most_for_coarse_factors && space.degrees.size() == 1 && has_mpi()
                       ? multigrid(std::move(sum).assembled(false), coarse_accuracy)
                       : replicated_cholesky(std::move(sum).assembled(true));
}

void TwoLevel::set_up_flat()
{
  std::vector<int> numbers(space.n_unknowns(), -1);
  for (Index element = 0; element < space.mesh.size(); ++element)
    if (aspect_of(space.mesh.shape(element)) >
        (space.degrees.size() > 1 ? flat_aspect_for_systems : flat_aspect))
      for (const int unknown : space.dependence(element).unknowns)
        // Some unknown must be left out, in case nothing fixes the level.
        if (numbers[unknown] < 0 && is_free[unknown] > 0 && unknown > 0)
        {
          numbers[unknown] = static_cast<int>(flat_unknowns.size());
          flat_unknowns.push_back(unknown);
          inverse_diagonal[unknown] = 0;
        }
  flat_inverse = replicated_cholesky(sum_over(space, numbers, std::ssize(flat_unknowns),
                                              [&](const Index element) { return stiffness.matrix(element); })
                                         .assembled(true));
}

Vector TwoLevel::product(const Vector &unknowns) const
{
  const Numbering &numbering = space.numbering;
  Vector expanded;
  const Vector &at_nodes = space.is_plain() ? unknowns : expanded = numbering.expansion * unknowns;
  for_each_run(space.mesh.size(),
               [&](const Index first, const Index count)
               {
                 AlignedMatrix own(space.n_local(), count);
                 own.noalias() = numbering.nodes.middleCols(first, count)
                                     .unaryExpr([&](const int node) { return at_nodes[node]; });
                 stiffness.multiply(first, own, local_products.middleCols(first, count));
               });
  Vector result = Vector::Zero(at_nodes.size());
  const auto [first, last] = own_share(space.mesh.size());
  for (Index i = first * space.n_local(); i < last * space.n_local(); ++i)
    result[numbering.nodes(i)] += local_products(i);
  if (!space.is_plain())
    result = numbering.expansion.transpose() * result;
  sum_over_ranks(result);
  result.array() *= is_free;
  return result;
}

Vector TwoLevel::linear_correction(const Vector &residual) const
{
  return from_linear * linear_inverse->solve(from_linear.transpose() * residual);
}

Vector TwoLevel::solve(const Vector &right, const double accuracy) const
{
  const Vector wanted = right.array() * is_free;
  const auto preconditioner = [&](const Vector &residual)
  {
    Vector move = linear_correction(residual);
    move.array() += inverse_diagonal * residual.array();
    move(flat_unknowns) += flat_inverse->solve(residual(flat_unknowns));
    return move;
  };
  Vector solution = linear_correction(wanted);
  if (accuracy >= 1)
    return solution;
  solution += conjugate_gradients([&](const Vector &v) { return product(v); }, preconditioner,
                                  wanted - product(solution), [&](const double gained, const double left)
                                  { return left <= accuracy * accuracy * gained; });
  return solution + linear_correction(wanted - product(solution));
}
} // namespace dealnn
