// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/element_sum.h>
#include <dealnn/algebra/parallel.h>
#include <dealnn/algebra/polynomials.h>
#include <dealnn/bound/equilibration.h>

#include <numeric>

namespace dealnn
{
namespace
{
/// The integrals over [0, 1] of the Legendre polynomials on a stretch of it, times the columns of a table.
Matrix legendre_moments(const int degree, const double from, const double to, const Matrix &at_gauss_points)
{
  const LineRule &rule = gauss_rule(degree + 2);
  return legendre_tables(degree, from + (to - from) * rule.points, 0)[0].transpose() *
         (std::abs(to - from) * rule.weights).matrix().asDiagonal() * at_gauss_points;
}

void add_weighted(const Matrix &a, const Vector &weights, const Matrix &b, MatrixView sum)
{
  if (!weights.isZero(0))
    multiply(a, weights.asDiagonal() * b, sum, Transpose::first, 1);
}
} // namespace

Equilibration::Equilibration(const PoissonEquation &equation, const ElementMesh &mesh, const int degree)
  : equation(equation), mesh(mesh), d(equation.domain.dimension()), degree(degree),
    n_face(static_cast<Index>(std::pow(degree + 1, d - 1))), n_potential(n_face * (degree + 1)),
    n_component(n_face * (degree + 2)), divergence(n_potential, d * n_component),
    traces(Matrix::Zero(2 * n_face * d, d * n_component)), locals(mesh.size()),
    faces(mesh.topology->sides.size()), sides_of(mesh.size())
{
  for (int axis = 0; axis < d; ++axis)
  {
    std::vector<Matrix> factors(d, Matrix::Identity(degree + 1, degree + 1));
    factors[axis] =
        legendre_moments(degree, 0, 1, lagrange_table(degree + 1, gauss_rule(degree + 2).points, true));
    divergence.middleCols(axis * n_component, n_component) = tensor_product(factors);
    for (const int end : {0, 1})
    {
      factors[axis] = (2 * end - 1) * lagrange_table(degree + 1, Array::Constant(1, end));
      traces.block((2 * axis + end) * n_face, axis * n_component, n_face, n_component) =
          tensor_product(factors);
    }
  }
  for (auto [element, last] = own_share(mesh.size()); element < last; ++element)
    locals[element] = {{},
                       Matrix::Zero(n_potential, n_potential),
                       Vector::Zero(d * n_component),
                       Vector::Zero(n_potential),
                       {},
                       {}};
  for (int i = 0; i < faces.size(); ++i)
  {
    const Side &side = mesh.topology->sides[i];
    faces[i] = {Matrix::Zero(n_face, n_face), Vector::Zero(n_face), Vector::Zero(n_face)};
    sides_of[side.element].push_back(i);
    if (side.neighbour >= 0)
      sides_of[side.neighbour].push_back(i);
  }
}

std::vector<Matrix> Equilibration::tables(const ElementRule &rule, const int axis) const
{
  std::vector<Matrix> result(d);
  for (int a = 0; a < d; ++a)
    if (rule.side >= 0 && mesh.topology->sides[rule.side].face / 2 == a)
      result[a] = Matrix::Ones(1, 1);
    else
      result[a] =
          a == axis ? lagrange_table(degree + 1, rule.grid[a]) : legendre_tables(degree, rule.grid[a], 0)[0];
  return result;
}

void Equilibration::add(const Index element, const ElementRule &rule, const Matrix &residual)
{
  const Vector &weights = rule.points.weights;
  (rule.side < 0 ? locals[element].load : faces[rule.side].load) +=
      tensor_moments(tables(rule, -1), weights.cwiseProduct(residual.col(Residual::r)));
  for (int axis = 0; axis < d && residual.cols() > Residual::e; ++axis)
  {
    const Array along = residual.rightCols(d).cwiseProduct(rule.tangents.at(axis)).rowwise().sum();
    locals[element].flux_load.segment(axis * n_component, n_component) -= tensor_moments(
        tables(rule, axis), rule.unit_weights * along / residual.col(Residual::diffusion).array());
  }
}

void Equilibration::eliminate(Local &local) const
{
  const Index n_traces = traces.rows();
  Matrix flux(divergence.cols(), n_traces + 1 + n_potential);
  flux << traces.transpose(), local.flux_load, divergence.transpose();
  bool is_definite = factor_cholesky(local.flux_mass);
  solve_cholesky(local.flux_mass, flux);
  Matrix potential(n_potential, flux.cols());
  multiply(divergence, flux, potential);
  potential.col(n_traces) += local.load;
  local.mass += potential.rightCols(n_potential);
  is_definite = factor_cholesky(local.mass) && is_definite;
  if (!is_definite)
    throw std::domain_error("an element is too distorted for the equilibrated flux");
  solve_cholesky(local.mass, potential.leftCols(n_traces + 1));
  local.response.resize(flux.rows() + n_potential, n_traces + 1);
  local.response << flux.leftCols(n_traces + 1), potential.leftCols(n_traces + 1);
  multiply(flux.rightCols(n_potential), -potential.leftCols(n_traces + 1),
           local.response.topRows(flux.rows()), Transpose::none, 1);
  local.flux_mass = local.mass = Matrix();
}

Matrix Equilibration::transfer(const Side &side) const
{
  std::vector<Matrix> factors;
  std::vector<int> targets;
  for (int axis = 0; axis < d; ++axis)
    if (axis != side.face / 2)
    {
      const Side::Run &run = side.runs.at(axis);
      factors.push_back(legendre_moments(degree, run.from, run.to,
                                         legendre_tables(degree, gauss_rule(degree + 2).points, 0)[0]));
      targets.push_back(run.axis);
    }
  Matrix result = tensor_product(factors);
  if (d == 3 && targets[0] > targets[1])
    for (auto column : result.colwise())
      Matrix::Map(column.data(), degree + 1, degree + 1).transposeInPlace();
  return result;
}

std::pair<std::vector<int>, Matrix> Equilibration::connection(const Index element) const
{
  std::vector<int> rows;
  Matrix change = Matrix::Zero(traces.rows(), n_face * static_cast<Index>(sides_of[element].size()));
  for (const int i : sides_of[element])
  {
    const Side &side = mesh.topology->sides[i];
    const bool is_own = side.element == element;
    change.block((is_own ? side.face : side.neighbour_face) * n_face, static_cast<Index>(rows.size()), n_face,
                 n_face) = is_own ? Matrix::Identity(n_face, n_face) : transfer(side);
    for (int j = 0; j < n_face; ++j)
      rows.push_back(faces[i].start < 0 ? -1 : faces[i].start + j);
  }
  return {rows, change};
}

void Equilibration::solve()
{
  const Residual coefficients(equation, nullptr);
  const Index n_flux = divergence.cols(), n_traces = traces.rows();
  mesh.visit(
      equation.coefficient_rule, 2 * degree + 2, nullptr, Channels::value,
      [&](const Index element, const ElementRule &rule, const Matrix &none)
      {
        const Matrix values = coefficients.at(rule.points, none),
                     potentials = tensor_product(tables(rule, -1));
        Local &local = locals[element];
        add_weighted(potentials, rule.points.weights.cwiseProduct(values.col(Residual::mass)), potentials,
                     rule.side < 0 ? local.mass : faces[rule.side].mass);
        if (rule.side >= 0)
          return;
        if (local.flux_mass.size() == 0)
          local.flux_mass.setZero(n_flux, n_flux);
        const Array weights = rule.unit_weights / rule.determinant / values.col(Residual::diffusion).array();
        std::vector<Matrix> components;
        for (int a = 0; a < d; ++a)
        {
          components.push_back(tensor_product(tables(rule, a)));
          for (int b = 0; b <= a; ++b)
            add_weighted(components[a],
                         weights *
                             rule.tangents.at(a).cwiseProduct(rule.tangents.at(b)).rowwise().sum().array(),
                         components[b],
                         local.flux_mass.block(a * n_component, b * n_component, n_component, n_component));
        }
      });

  int size = 0;
  for (std::size_t i = 0; i < faces.size(); ++i)
    if (!equation.is_essential(equation.domain.place_of(mesh.topology->sides[i], *mesh.topology)))
      faces[i].start = std::exchange(size, size + n_face);
  ElementSum sum(size, mesh.size());
  Vector right = Vector::Zero(size);
  reduce_in_order(mesh.size(),
                  [&](const Index element)
                  {
                    eliminate(locals[element]);
                    const auto [rows, change] = connection(element);
                    Matrix outflows(n_traces, n_traces + 1);
                    multiply(traces, locals[element].response.topRows(n_flux), outflows);
                    sum.elements[element] = {rows, congruent(outflows.leftCols(n_traces), change)};
                    return [&, rows = rows, load = Vector(change.transpose() * outflows.col(n_traces))]
                    {
                      for (Index i = 0; i < load.size(); ++i)
                        if (rows[i] >= 0)
                          right[rows[i]] -= load[i];
                    };
                  });
  for (const Face &face : faces)
    if (face.start >= 0)
    {
      std::vector<int> rows(n_face);
      std::iota(rows.begin(), rows.end(), face.start);
      if (!face.mass.isZero(0))
        sum.elements.push_back({rows, face.mass});
      right.segment(face.start, n_face) += face.load;
    }
  sum_over_ranks(right);
  SparseMatrix matrix = std::move(sum).assembled(true);
  // Pins the level. What the data fail to balance then stays on the first face.
  if (equation.floats && matrix.coeff(0, 0) != 0)
    matrix.coeffRef(0, 0) *= 2;
  const std::unique_ptr<Inverse> inverse = cholesky(matrix);
  if (!inverse)
    throw std::domain_error("the matrix of the equilibrated flux is not positive definite");
  const Vector all = inverse->solve(right);

  for (Face &face : faces)
    if (face.start >= 0)
      face.trace = all.segment(face.start, n_face);
  for_own_indices(mesh.size(),
                  [&](const Index element)
                  {
                    const auto [rows, change] = connection(element);
                    const Vector around = Vector::NullaryExpr(change.cols(), [&, &rows = rows](const Index i)
                                                              { return rows[i] < 0 ? 0 : all[rows[i]]; });
                    Local &local = locals[element];
                    local.solution =
                        local.response.leftCols(n_traces) * (change * around) + local.response.col(n_traces);
                    local.response = Matrix();
                  });
}

Equilibration::Values Equilibration::at(const Index element, const ElementRule &rule) const
{
  const std::vector<Matrix> potentials = tables(rule, -1);
  const Array density = rule.unit_weights / rule.points.weights.array();
  if (rule.side >= 0)
  {
    const Face &face = faces[rule.side];
    return {apply_tensor_product(potentials, face.trace),
            density * apply_tensor_product(potentials, face.mass * face.trace - face.load).array(),
            {}};
  }
  const Vector &solution = locals[element].solution;
  Values values{apply_tensor_product(potentials, solution.tail(n_potential)),
                density *
                    apply_tensor_product(potentials, divergence * solution.head(divergence.cols())).array(),
                Matrix::Zero(rule.points.size(), d)};
  for (int axis = 0; axis < d; ++axis)
    values.flux += Vector(density * apply_tensor_product(tables(rule, axis),
                                                         solution.segment(axis * n_component, n_component))
                                        .array())
                       .asDiagonal() *
                   rule.tangents.at(axis);
  return values;
}

double Equilibration::outflow(const int side) const
{
  const Side &own = mesh.topology->sides[side];
  return traces.row(own.face * n_face).dot(locals[own.element].solution.head(divergence.cols()));
}
} // namespace dealnn
