// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/element_sum.h>
#include <dealnn/algebra/parallel.h>
#include <dealnn/domain/triangulation.h>
#include <dealnn/parameters/text.h>
#include <dealnn/reference/lagrange.h>
#include <dealnn/reference/projection.h>

namespace dealnn
{
Mesh mesh_of(const WindowGrid &grid)
{
  const int d = std::min(grid.dimension(), 3);
  const auto listed = [&](const auto &values) { return joined(std::span(values.data(), d), ", "); };
  return generated_mesh(
      "subdivided_hyper_rectangle",
      std::format("{} : {} : {} : false", listed(grid.cells), listed(grid.box.lower), listed(grid.box.upper)),
      d);
}

std::optional<Vector> projection_errors(const Differentiable &function, const WindowGrid &grid,
                                        const int degree, const int order)
{
  constexpr double most_entries = 5e7;
  constexpr int rule_order = 48, rule_order_in_3d = 20, past_degree = 4; // The function is no polynomial.
  const int d = grid.dimension();
  if (d > 3 || degree == 0 ||
      static_cast<double>(grid.n_cells()) * std::pow(degree + 1, 2 * d) > most_entries)
    return std::nullopt;
  const Domain domain(mesh_of(grid));
  const ElementMesh mesh(domain, domain.mesh()->topology);
  const LagrangeSpace space(mesh, degree);
  const Partition rule(grid.box, d < 3 ? rule_order : rule_order_in_3d);

  const Matrix loads = mesh.sums(
      space.n_local(), rule, 2 * degree + past_degree, &function, Channels::value,
      [&](Index /*element*/, const ElementRule &own, const Matrix &jet)
      { return own.side < 0 ? own.moments(degree, own.points.weights.cwiseProduct(jet.col(0))) : Vector(); });
  const LineRule &gauss = gauss_rule(degree + 1);
  const Matrix basis = lagrange_table(degree, gauss.points),
               weighted = gauss.weights.matrix().asDiagonal() * basis;
  const Matrix mass = tensor_product(std::vector<Matrix>(d, grid.delta * basis.transpose() * weighted));
  ElementSum masses(space.n_unknowns(), mesh.size());
  for_own_indices(mesh.size(), [&](const Index element)
                  { masses.elements[element] = {space.dependence(element).unknowns, mass}; });
  const Matrix nodal = space.spread(std::move(masses).factored(true)->solve(space.gather(loads)));
  const Matrix modal = apply_tensor_product(
      std::vector<Matrix>(d, legendre_tables(degree, gauss.points, 0)[0].transpose() * weighted), nodal);

  const std::vector<MultiIndex> &indices = multi_indices_up_to(d, order);
  Matrix squares = Matrix::Zero(static_cast<Index>(indices.size()), mesh.size());
  mesh.visit(rule, 2 * degree + past_degree, nullptr, Channels::value,
             [&](const Index element, const ElementRule &own, const Matrix & /*jet*/)
             {
               const Matrix f = own.side < 0 ? function.derivatives(own.points.x, order) : Matrix();
               for (Index i = 0; i < f.cols(); ++i)
               {
                 std::vector<Matrix> tables(d);
                 for (int axis = 0; axis < d; ++axis)
                   tables[axis] = legendre_tables(degree, own.unit->grid[axis], indices[i][axis]).back() /
                                  std::pow(grid.delta, indices[i][axis]);
                 squares(i, element) += own.points.weights.dot(
                     (f.col(i) - apply_tensor_product(tables, modal.col(element))).cwiseAbs2());
               }
             });
  sum_over_ranks(squares);
  return sum_by_order(squares.rowwise().sum(), d, order).cwiseSqrt();
}
} // namespace dealnn
