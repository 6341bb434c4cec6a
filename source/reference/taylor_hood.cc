// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/parallel.h>
#include <dealnn/field/snapshot.h>
#include <dealnn/reference/taylor_hood.h>

namespace dealnn
{
void set_resolution(const ElementRule &rule, const int degree, Points &points)
{
  double steepest = 0;
  for (int axis = 0; axis < rule.dimension(); ++axis)
    steepest =
        std::max(steepest,
                 rule.cotangents.at(axis).rowwise().norm().dot(rule.points.weights.normalized().cwiseAbs2()));
  // Rounded, so that each rule on a face gives the same penalty.
  points.length = std::exp2(std::round(std::log2(1 / steepest) + 0.137));
  points.degree = degree;
}

TaylorHood::TaylorHood(const FlowEquation &equation, const ElementMesh &mesh, const int degree)
  : equation(equation), d(equation.d), velocity(mesh, degree), pressure(mesh, degree - 1),
    elements(mesh.size())
{
  // A factor that serves many time steps is worth more.
  max_direct = d == 3 ? (equation.is_unsteady() ? 60000 : 25000) : 1000000;
  velocity.join_periodic_faces();
  pressure.join_periodic_faces();
  mesh.visit(equation.data_rule, 2 * degree + 2, nullptr, Channels::value,
             [&](const Index element, const ElementRule &rule, const Matrix & /*jet*/)
             { set_resolution(rule, degree, elements[element].rules.emplace_back(rule).points); });
  for_own_indices(
      mesh.size(),
      [&](const Index element)
      {
        const std::array own{velocity.dependence(element), pressure.dependence(element)};
        auto &[unknowns, expansion] = elements[element].dependence;
        if (own[0].expansion.size() + own[1].expansion.size() > 0)
          expansion.setZero(d * velocity.n_local() + pressure.n_local(),
                            static_cast<Index>(d * own[0].unknowns.size() + own[1].unknowns.size()));
        for (int component = 0; component <= d; ++component)
        {
          const LagrangeSpace::Dependence &part = own.at(component / d);
          const Matrix block = expansion.size() > 0
                                   ? part.expand(Matrix::Identity(static_cast<Index>(part.unknowns.size()),
                                                                  static_cast<Index>(part.unknowns.size())))
                                   : Matrix();
          if (expansion.size() > 0)
            expansion.block(component * velocity.n_local(), static_cast<Index>(unknowns.size()), block.rows(),
                            block.cols()) = block;
          for (const int unknown : part.unknowns)
            unknowns.push_back(static_cast<int>(component * velocity.n_unknowns()) + unknown);
        }
      });
}

void TaylorHood::set_time_step(const double new_time, const double new_rate, const Vector &new_history)
{
  time = new_time;
  history = new_history;
  if (std::exchange(rate, new_rate) != new_rate)
    set_viscosity(equation.viscosity);
}

void TaylorHood::set_viscosity(const double viscosity)
{
  form.emplace(galerkin_terms(equation, viscosity, rate));
}

bool TaylorHood::step(Vector &unknowns, const bool renew)
{
  ElementSum jacobians(size(), static_cast<Index>(elements.size()));
  if (renew)
    inverse.reset();
  Vector total = Vector::Zero(size());
  const Index n_local = d * velocity.n_local() + pressure.n_local();
  reduce_in_order(static_cast<Index>(elements.size()),
                  [&](const Index element)
                  {
                    const LagrangeSpace::Dependence &dependence = elements[element].dependence;
                    const Vector coefficients = dependence.expand(unknowns(dependence.unknowns));
                    Vector residual = Vector::Zero(n_local);
                    Matrix jacobian = Matrix::Zero(renew ? n_local : 0, n_local);
                    for (const ElementRule &rule : elements[element].rules)
                    {
                      if (!form->acts_on(rule.points.place))
                        continue;
                      const WeakForm::Basis of_velocity = rule.basis(velocity.degree, Channels::gradient),
                                            of_pressure = rule.basis(pressure.degree, Channels::gradient);
                      std::vector<const WeakForm::Basis *> bases(d + 1, &of_velocity);
                      bases.back() = &of_pressure;
                      Points points = rate ? at_time(rule.points, time) : rule.points;
                      if (rate)
                        points.given = of_velocity[0] * dependence.expand(history(dependence.unknowns))
                                                            .topRows(d * velocity.n_local())
                                                            .reshaped(velocity.n_local(), d);
                      form->add(points, bases, coefficients, residual, renew ? &jacobian : nullptr);
                      // A slight compressibility in the Jacobian alone fixes the pressure's level and gives
                      // pivots; the solution has none.
                      const double compliance = 1e-7 / (equation.density * equation.density) /
                                                (equation.viscosity + equation.speed * equation.length +
                                                 rate.value_or(0) * std::pow(equation.length, 2));
                      if (renew && rule.side < 0)
                        jacobian.diagonal().tail(pressure.n_local()) -=
                            compliance * of_pressure[0].cwiseAbs2().transpose() * points.weights;
                    }
                    if (dependence.expansion.size() > 0)
                      residual = dependence.expansion.transpose() * residual;
                    if (renew)
                      jacobians.elements[element] = {dependence.unknowns,
                                                     dependence.expansion.size() > 0
                                                         ? congruent(jacobian, dependence.expansion)
                                                         : std::move(jacobian)};
                    return [&, residual]
                    {
                      for (Index i = 0; i < residual.size(); ++i)
                        total[dependence.unknowns[i]] += residual[i];
                    };
                  });
  sum_over_ranks(total);
  if (renew && total.allFinite())
    inverse = size() > max_direct && has_mpi()
                  ? saddle_point(std::move(jacobians).assembled(false), d * velocity.n_unknowns(),
                                 equation.pressure_floats)
                  : std::move(jacobians).factored(false);
  if (!inverse)
    return false;
  try
  {
    unknowns -= inverse->solve(total);
  }
  catch (const std::domain_error &)
  {
    return false;
  }
  if (auto level = unknowns.tail(pressure.n_unknowns()).array(); equation.pressure_floats)
    level -= level.mean();
  return true;
}

Vector TaylorHood::interpolate(const Field &field) const
{
  Vector unknowns(size());
  unknowns << field.evaluate(Points(velocity.positions), Channels::value).leftCols(d).reshaped(),
      field.evaluate(Points(pressure.positions), Channels::value).col(d);
  return unknowns.array().isFinite().select(unknowns, 0);
}

Matrix TaylorHood::nodal_values(const Vector &unknowns) const
{
  Matrix values((d + 1) * velocity.n_local(), velocity.mesh.size());
  for (int component = 0; component < d; ++component)
    values.middleRows(component * velocity.n_local(), velocity.n_local()) =
        velocity.spread(unknowns.segment(component * velocity.n_unknowns(), velocity.n_unknowns()));
  values.bottomRows(velocity.n_local()) =
      velocity.mesh.unit().degree_change(pressure.degree, velocity.degree) *
      pressure.spread(unknowns.tail(pressure.n_unknowns()));
  return values;
}
} // namespace dealnn
