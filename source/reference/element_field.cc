// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/parallel.h>
#include <dealnn/formula/program.h>
#include <dealnn/reference/element_field.h>

#include <Eigen/LU>

namespace dealnn
{
namespace
{
/// The second derivatives of a polynomial in the unit cell.
Matrix unit_hessian(const UnitCell unit, const int degree, const Vector &nodal_values, const UnitPoint &point)
{
  const Matrix slopes =
      UnitRule::at_nodes(unit, -1, degree)->jets(degree, (nodal_values.array() - nodal_values[0]).matrix());
  return slopes.rightCols(unit.dimension).transpose() *
         unit.basis_at(degree, point, true).rightCols(unit.dimension);
}
} // namespace

Matrix ElementField::jet(const Index element, const ElementRule &rule) const
{
  const int d = rule.dimension();
  const Index n_local = mesh.unit().n_nodes(degree);
  if (values.rows() == n_local)
    return rule.jet(degree, values.col(element));
  Matrix result(rule.points.size(), values.rows() / n_local * (1 + d));
  for (Index component = 0; component * n_local < values.rows(); ++component)
    result.middleCols(component * (1 + d), 1 + d) =
        rule.jet(degree, values.col(element).segment(component * n_local, n_local));
  return result;
}

Eigen::RowVectorXd ElementField::jet_at(const Index element, const UnitPoint &point,
                                        const Channels::Kind kind) const
{
  const UnitCell unit = mesh.unit();
  const int d = unit.dimension;
  const Channels channels{d, kind};
  const Matrix basis = unit.basis_at(degree, point, kind != Channels::value);
  const auto components = values.col(element).reshaped(basis.rows(), values.rows() / basis.rows());
  if (kind == Channels::value)
    return basis.col(0).transpose().lazyProduct(components);

  const Cell &shape = mesh.shape(element);
  const Matrix inverse = shape.jacobian(point).inverse().topLeftCorner(d, d);
  Matrix jets = Matrix::Zero(channels.size(), components.cols());
  for (Index component = 0; component < components.cols(); ++component)
  {
    const Vector own = components.col(component);
    auto jet = jets.col(component);
    jet[0] = basis.col(0).dot(own);
    jet.segment(1, d) =
        inverse.transpose() * (basis.rightCols(d).transpose() * (own.array() - own[0]).matrix());
    if (kind == Channels::gradient)
      continue;
    const Matrix hessian =
        congruent(unit_hessian(unit, degree, own, point) -
                      unit_hessian(unit, shape.degree, shape.nodes * jet.segment(1, d), point),
                  inverse);
    for (Index channel = 1 + d; const auto &pairs : channels.pairs())
    {
      for (const auto &[i, j] : pairs)
        jet[channel] += hessian(i, j);
      ++channel;
    }
  }
  return jets.reshaped().transpose();
}

Matrix ElementField::evaluate(const Points &points, const Channels::Kind kind) const
{
  constexpr double reach = 2e-3; // Of a cell: a point on a curved surface may lie that far outside.
  Matrix result =
      Matrix::Constant(points.size(), n_components() * Channels{points.dimension(), kind}.size(), NAN);
  for_each_index(points.size(),
                 [&](const Index q)
                 {
                   const auto location = mesh.domain->mesh()->locate(
                       points.x.row(q), reach, points.cells.empty() ? -1 : points.cells[q]);
                   if (!location)
                     return;
                   const Index element = mesh.topology->element_at(location->cell, location->unit_point);
                   result.row(q) = jet_at(
                       element, mesh.topology->placement(element).from_cell(location->unit_point), kind);
                 });
  return result;
}

ElementField ElementField::component(const int number) const
{
  const Index n_local = mesh.unit().n_nodes(degree);
  return {mesh, degree, values.middleRows(number * n_local, n_local)};
}

Matrix ElementField::values_on(const ElementMesh &other, const int other_degree) const
{
  const UnitCell unit = mesh.unit();
  const UnitRule &nodes = *UnitRule::at_nodes(unit, -1, other_degree);
  if (n_components() > 1)
  {
    Matrix all(n_components() * nodes.size(), other.size());
    for (int number = 0; number < n_components(); ++number)
      all.middleRows(number * nodes.size(), nodes.size()) = component(number).values_on(other, other_degree);
    return all;
  }
  if (other.topology == mesh.topology)
    return other_degree == degree ? values : nodes.values(degree, values);
  Matrix result(nodes.size(), other.size());
  for_each_index(other.size(),
                 [&](const Index element)
                 {
                   const Placement own = other.topology->placement(element);
                   const Index parent = mesh.topology->element_at(other.topology->elements[element].cell,
                                                                  own.to_cell(unit.centre()));
                   const Placement whole = mesh.topology->placement(parent);
                   const Placement within{whole.from_cell(own.origin), whole.axes.inverse() * own.axes};
                   if (own == whole)
                     result.col(element) = nodes.values(degree, values.col(parent));
                   else
                     multiply(unit.basis(degree, within.rows_to_cell(unit.nodes(other_degree))),
                              values.col(parent), result.col(element));
                 });
  return result;
}

Integrator ElementField::integrator(const Partitions &partitions, const int rule_degree,
                                    const std::optional<Channels> &written) const
{
  return [=, this](const Integrands &integrands)
  {
    std::map<Place, Program> programs;
    bool has_penalties = false;
    for (auto [place, expressions] : integrands)
    {
      narrow(expressions, written.value_or(Channels{mesh.unit().dimension, Channels::laplacian}),
             Channels::gradient);
      has_penalties =
          has_penalties ||
          std::ranges::any_of(expressions, std::bind_back(&Expression::depends_on, Variable::batch));
      programs.emplace(place, Program(expressions));
    }
    const Index size = std::ssize(integrands.begin()->second);
    const Matrix sums = mesh.sums(
        size, partitions, rule_degree, this, Channels::gradient,
        [&](Index /*element*/, const ElementRule &rule, const Matrix &jet)
        {
          const Program &program = programs.at(rule.points.place);
          const Matrix values =
              has_penalties ? rule.resolved(degree).run(program, jet) : rule.points.run(program, jet);
          return Vector(values.transpose().lazyProduct(rule.points.weights));
        },
        [&](const Place &place) { return programs.contains(place); });
    return Integrals{sums.rowwise().sum(), Vector::Zero(size)};
  };
}
} // namespace dealnn
