// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/form/weak_form.h>
#include <dealnn/reference/lower_order_solve.h>
#include <dealnn/training/newton.h>

namespace dealnn
{
namespace
{
class SystemWithTerm : public NonlinearSystem
{
public:
  SystemWithTerm(const PoissonEquation &equation, EllipticSystem &system, const Matrix &loads)
    : equation(equation), system(system), loads(loads)
  {
  }

  void set_viscosity(const double damping) override
  {
    std::vector<Expression> u = unknown_jet({equation.domain.dimension(), Channels::gradient}),
                            factors(u.size());
    u[0] = u[0] + equation.offset;
    factors[0] = equation.lower_order(u) / damping;
    WeakTerms terms;
    for (int region = 0; region < equation.domain.n_regions(); ++region)
      terms[{region}] = factors;
    form.emplace(terms);
  }

  /// The term's moments and, unless that list is empty, each element's Jacobian.
  Matrix moments(const Matrix &rise, std::vector<Matrix> &jacobians) const
  {
    const int degree = system.space.degree;
    return system.space.mesh.sums(rise.rows(), equation.data_rule, 2 * degree + 2, nullptr, Channels::value,
                                  [&](const Index element, const ElementRule &rule, const Matrix & /*jet*/)
                                  {
                                    Vector own = Vector::Zero(rise.rows());
                                    Matrix *jacobian = jacobians.empty() ? nullptr : &jacobians[element];
                                    if (jacobian != nullptr && jacobian->size() == 0)
                                      jacobian->setZero(own.size(), own.size());
                                    if (rule.side >= 0)
                                      return own;
                                    const WeakForm::Basis basis = rule.basis(degree, Channels::gradient);
                                    form->add(rule.points, {&basis}, rise.col(element), own, jacobian);
                                    return own;
                                  });
  }

  bool step(Vector &unknowns, const bool renew) override
  {
    const Matrix rise = unknowns.reshaped(loads.rows(), loads.cols());
    std::vector<Matrix> jacobians(renew ? loads.cols() : 0);
    const Matrix residual = loads - system.apply(rise) - moments(rise, jacobians);
    if (!residual.allFinite() || (renew && !system.factor_with(jacobians)))
      return false;
    unknowns += system.solve(residual, system.zero(), 0).reshaped();
    return true;
  }

  Vector velocities(const Vector &unknowns) const override { return unknowns; }

private:
  const PoissonEquation &equation;
  EllipticSystem &system;
  const Matrix &loads;
  std::optional<WeakForm> form;
};
} // namespace

Matrix solve_with_term(const PoissonEquation &equation, EllipticSystem &system, const Matrix &loads,
                       Matrix &rise, const double accuracy)
{
  SystemWithTerm with_term(equation, system, loads);
  Vector unknowns = rise.reshaped();
  if (!continue_in_strength(with_term, unknowns, accuracy, [] { return false; }))
    throw std::domain_error("Newton's method did not converge");
  rise = unknowns.reshaped(loads.rows(), loads.cols());
  std::vector<Matrix> none;
  return with_term.moments(rise, none);
}
} // namespace dealnn
