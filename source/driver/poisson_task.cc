// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/driver/poisson_task.h>
#include <dealnn/form/poisson_forms.h>
#include <dealnn/training/objective_system.h>

namespace dealnn
{
PoissonTask::PoissonTask(const PoissonEquation &equation, PoissonJudge &judge, const Options &options)
  : Task(equation.domain, {equation.domain.box()}), equation(equation), poisson_judge(judge), options(options)
{
  offsets = Vector::Constant(1, equation.offset);
  scales = Vector::Constant(1, equation.scale);
}

Form PoissonTask::choose_form(const std::optional<Form> wanted, const bool is_linear) const
{
  if (equation.has_term())
    return choose_without_energy(wanted, is_linear, options.training);
  if (wanted == Form::galerkin)
    throw InputError("Training/Form", "a Poisson problem has the forms ritz and pinn");
  // Strong residuals converge to a wrong answer where the solution has no square-integrable second
  // derivatives.
  return wanted
             ? *wanted
             : (is_linear || !equation.has_smooth_diffusion || equation.has_kinks_or_corners() ? Form::ritz
                                                                                               : Form::pinn);
}

Terms PoissonTask::terms(const Form form, const bool is_linear, const double stiffening) const
{
  // A net can steepen at the boundary far more than polynomials can, so its Nitsche penalty is larger.
  return form == Form::ritz
             ? ritz_terms(equation, (is_linear ? 8 : 50) * stiffening)
             : residual_terms(equation, is_linear ? 4 : std::min(1., 2. / domain.dimension()), true);
}

Terms PoissonTask::indicators() const
{
  Terms terms = residual_terms(equation, 1);
  return equation.has_infinite_energy ? weighted_for_l2(std::move(terms)) : terms;
}

double PoissonTask::solve_in_linear_space(Network &network, const Form form, const Batches &points)
{
  // With no Cholesky factor to show that the penalty is too small, it is a safe one.
  ObjectiveSystem system(
      network, points, [&](const double damping)
      { return form == Form::galerkin ? ritz_terms(equation, 24, 1 / damping) : terms(form, true, 1); });
  Vector unknowns = network.parameters;
  system.origin = system.velocities(unknowns);
  const double accuracy = std::max(options.tolerance / 300, 1e-13);
  if (form != Form::galerkin)
    system.set_viscosity(1);
  has_diverged =
      !(form == Form::galerkin ? continue_in_strength(system, unknowns, accuracy, [&]
                                                      { return options.must_stop(Options::training_share); })
                               : newton(system, unknowns, accuracy));
  return system.loss(network.parameters = unknowns);
}

double PoissonTask::judge(Network &network)
{
  if (equation.floats)
  {
    Integrands values;
    for (int region = 0; region < domain.n_regions(); ++region)
      values[{region}] = {Variable{Variable::jet, 0}};
    network.add_constant(0, -integrate_field(values, gauss_or_sampled_points(network), &network).values[0] /
                                domain.measure());
  }
  const auto by_residuals = [&]
  {
    const Batches points = gauss_or_sampled_points(network);
    Objective residuals(network, residual_terms(equation, 1));
    residuals.set_points(points);
    return std::sqrt(2 * residuals.evaluate(network.parameters).value) /
           measure_sizes(equation, integrator_for(network, points)).energy_size;
  };
  // On a large mesh the evidence costs more than a solve. The residuals overstate the error severalfold,
  // which is good enough while it is far too large.
  const Mesh *mesh = domain.mesh();
  const bool is_large = mesh != nullptr && mesh->n_given_cells > (domain.dimension() == 3 ? 1000 : 20000);
  if (is_large && !equation.exact && !equation.has_infinite_energy && network.space().is_linear())
    if (const double rough = by_residuals() / 3; rough > 2 * poisson_judge.tolerance())
      return rough;
  const std::optional<double> error = poisson_judge.estimate({network, network.partitions_for_judging()});
  // With no evidence the residuals still say roughly when to stop.
  return error ? *error : by_residuals();
}
} // namespace dealnn
