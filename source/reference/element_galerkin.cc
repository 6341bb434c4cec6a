// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/abort.h>
#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/parallel.h>
#include <dealnn/field/snapshot.h>
#include <dealnn/reference/element_galerkin.h>

namespace dealnn
{
namespace
{
/// Conjugate gradients on stored matrices.
class IterativeInverse : public Inverse, ElementMatrices
{
public:
  IterativeInverse(const LagrangeSpace &space, std::vector<Matrix> &&given, const double accuracy)
    : matrices(std::move(given)),
      from_linear(LagrangeSpace(space.mesh, std::vector(space.degrees.size(), 1)).change_to(space.degrees)),
      iteration(space, *this, std::vector<bool>(space.n_unknowns()), false), accuracy(accuracy)
  {
  }

  Vector solve(const Vector &right) const override { return iteration.solve(right, accuracy); }

private:
  Matrix matrix(const Index element) const override { return matrices[element]; }
  Vector diagonal(const Index element) const override { return matrices[element].diagonal(); }
  Matrix linear_matrix(const Index element) const override
  {
    return congruent(matrices[element], from_linear);
  }

  void multiply(const Index first, const ConstMatrixView &functions, MatrixView products) const override
  {
    for (Index i = 0; i < functions.cols(); ++i)
      dealnn::multiply(matrices[first + i], functions.col(i), products.col(i));
  }

  std::vector<Matrix> matrices;
  Matrix from_linear;
  TwoLevel iteration;
  double accuracy;
};
} // namespace

std::vector<int> degrees_for(const System &system, const int degree)
{
  std::vector<int> degrees;
  for (const Unknown &unknown : system.unknowns)
    degrees.insert(degrees.end(), unknown.size, degree - (unknown.is_multiplier() ? 1 : 0));
  return degrees;
}

ElementGalerkin::ElementGalerkin(const System &system, const ElementMesh &mesh, const int degree)
  : system(system), space(mesh, degrees_for(system, degree)), rules(mesh.size()), dependences(mesh.size())
{
  // In space, factors fill in fast. One that serves many time steps is worth more.
  constexpr Index in_plane = 1000000, in_space = 25000, for_many_steps = 60000;
  max_direct = system.dimension() < 3 ? in_plane : (system.is_unsteady() ? for_many_steps : in_space);
  for (Index row = 0; const int own : space.degrees)
  {
    const int last_node = space.numbering.nodes.topRows(row += mesh.unit().n_nodes(own)).maxCoeff();
    starts.push_back(
        std::ranges::count_if(space.numbering.own_node, [&](const int node) { return node <= last_node; }));
  }
  for (const bool is_inside : {true, false})
  {
    // A product of two gradients has two degrees less on a simplex. A nonlinear term gets two more.
    const bool has_no_mass =
        std::ranges::all_of(system.places, [&](const Place &place)
                            { return !place.is_interior() || system.mass(place).is_zero(); });
    const int extra =
        !system.has_energy ? 2 : (is_inside && has_no_mass && mesh.unit().is_simplex && degree > 2 ? -2 : 0);
    mesh.visit(
        system.data_rule, 2 * degree + extra, nullptr, Channels::value,
        [&](const Index element, const ElementRule &rule, const Matrix & /*jet*/)
        { rules[element].emplace_back(rule).points = rule.resolved(degree); },
        [&](const Place &place)
        {
          return is_inside ? place.is_interior() : place.is_boundary() && place.part != Domain::periodic_part;
        });
  }
  for_own_indices(mesh.size(),
                  [&](const Index element) { dependences[element] = space.dependence(element); });
}

void ElementGalerkin::set_time_step(const double new_time, const double new_rate, const Vector &new_past)
{
  time = new_time;
  past = new_past;
  if (std::exchange(rate, new_rate) != new_rate)
    set_easing(1);
}

void ElementGalerkin::set_easing(const double easing)
{
  form.emplace(galerkin_terms(system, easing, rate));
}

Vector ElementGalerkin::integrate_element(const Index element, const Vector &unknowns, Matrix *jacobian) const
{
  // A slight compliance in the Jacobian alone fixes a multiplier's level and gives pivots; the solution has
  // none.
  constexpr double slight = 1e-7;
  const double compliance =
      slight / (system.mean_conductance + system.discretisation.speed * system.length +
                system.mean_capacity * rate.value_or(0) * system.length * system.length);
  // A spring does the same for any other level that floats.
  const double spring = slight * system.mean_conductance / std::pow(system.domain.box().longest_side(), 2);
  const LagrangeSpace::Dependence &dependence = dependences[element];
  const Vector coefficients = dependence.expand(unknowns(dependence.unknowns));
  Vector residual = Vector::Zero(space.n_local());
  for (const ElementRule &rule : rules[element])
  {
    std::map<int, WeakForm::Basis> by_degree;
    std::vector<const WeakForm::Basis *> bases;
    bases.reserve(space.degrees.size());
    for (const int degree : space.degrees)
      bases.push_back(by_degree.contains(degree)
                          ? &by_degree[degree]
                          : &(by_degree[degree] = rule.basis(degree, Channels::gradient)));
    Points points = rate ? at_time(rule.points, time) : rule.points;
    const Vector before =
        rate && rule.side < 0 ? Vector(dependence.expand(past(dependence.unknowns))) : Vector();
    points.given.resize(before.size() > 0 ? points.size() : 0, system.n_components());
    for (Index row = 0; const Unknown &unknown : system.unknowns)
      for (const int component : unknown.components())
      {
        const Matrix &values = bases[component]->front();
        if (before.size() > 0)
          points.given.col(component) = values * before.segment(row, values.cols());
        const double factor = unknown.is_multiplier() ? -compliance * unknown.coupling * unknown.coupling
                                                      : (unknown.floats ? spring : 0);
        if (jacobian != nullptr && rule.side < 0 && factor != 0)
          jacobian->diagonal().segment(row, values.cols()) +=
              factor * values.cwiseAbs2().transpose() * points.weights;
        row += values.cols();
      }
    form->add(points, bases, coefficients, residual, jacobian);
  }
  return residual;
}

std::unique_ptr<Inverse> ElementGalerkin::inverted(std::vector<Matrix> &&jacobians) const
{
  if (size() > max_direct && iterative_accuracy > 0)
  {
    for (Matrix &own : system.has_energy ? std::span<Matrix>() : jacobians)
      own = (own + own.transpose()).eval() / 2;
    return std::make_unique<IterativeInverse>(space, std::move(jacobians), iterative_accuracy);
  }
  ElementSum sum(size(), space.mesh.size());
  for_own_indices(space.mesh.size(),
                  [&](const Index element)
                  {
                    const auto &[unknowns, expansion] = dependences[element];
                    Matrix own = std::move(jacobians[element]);
                    sum.elements[element] = {unknowns, expansion.size() > 0 ? congruent(own, expansion)
                                                                            : std::move(own)};
                  });
  if (size() > max_direct && has_mpi() && system.unknowns.size() == 2 && system.has_multiplier())
    return saddle_point(std::move(sum).assembled(false), starts[system.lead().size],
                        system.unknowns[1].floats);
  return std::move(sum).factored(system.has_energy);
}

bool ElementGalerkin::step(Vector &unknowns, const bool renew)
{
  if (renew)
    inverse.reset();
  std::vector<Matrix> jacobians(space.mesh.size());
  Matrix residuals = Matrix::Zero(space.n_local(), space.mesh.size());
  for_own_indices(space.mesh.size(),
                  [&](const Index element)
                  {
                    Matrix *jacobian =
                        renew ? &jacobians[element].setZero(space.n_local(), space.n_local()) : nullptr;
                    residuals.col(element) = integrate_element(element, unknowns, jacobian);
                  });
  Vector total = space.gather(residuals);
  sum_over_ranks(total);
  try
  {
    if (renew && total.allFinite())
      inverse = inverted(std::move(jacobians));
    if (!inverse)
      return false;
    unknowns -= inverse->solve(total);
  }
  catch (const std::domain_error &error)
  {
    // Only a nonlinear system can try again from elsewhere.
    if (system.has_energy || dynamic_cast<const Aborted *>(&error) != nullptr)
      throw;
    return false;
  }
  for (const Unknown &unknown : system.unknowns)
    if (auto own = unknowns.segment(starts[unknown.first], starts[unknown.first + 1] - starts[unknown.first])
                       .array();
        unknown.floats)
      own -= own.mean();
  return true;
}

Vector ElementGalerkin::interpolate(const Expressions &formulas) const
{
  const Program program(formulas);
  Matrix values(system.n_components() * space.mesh.unit().n_nodes(space.degree), space.mesh.size());
  for_each_index(
      values.cols(), [&](const Index element)
      { values.col(element) = space.mesh.nodes(element, space.degree).points.run(program).reshaped(); });
  // Formulas such as sin(r)/r fail at single points.
  return interpolate(ElementField(space.mesh, space.degree, values.array().isFinite().select(values, 0)));
}

Vector ElementGalerkin::interpolate(const ElementField &field) const
{
  Matrix local(space.n_local(), space.mesh.size());
  for (Index row = 0; const auto &[component, degree] : std::views::enumerate(space.degrees))
  {
    const Matrix own = field.component(static_cast<int>(component)).values_on(space.mesh, degree);
    local.middleRows(std::exchange(row, row + own.rows()), own.rows()) = own;
  }
  return space.unknowns_of(local);
}

std::shared_ptr<const ElementField> ElementGalerkin::field_of(const Vector &unknowns) const
{
  Matrix values = space.spread(unknowns);
  if (system.has_multiplier())
    values = space.change_to(std::vector(space.degrees.size(), space.degree)) * values;
  return std::make_shared<ElementField>(space.mesh, space.degree, std::move(values));
}
} // namespace dealnn
