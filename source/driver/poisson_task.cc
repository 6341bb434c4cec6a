// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/driver/poisson_task.h>
#include <dealnn/form/poisson_forms.h>
#include <dealnn/formula/derivative.h>
#include <dealnn/training/objective_system.h>

namespace dealnn
{
namespace
{
/// Whether the boundary turns inwards at a corner or an edge, where solutions are singular.
bool has_reentrant_corner(const Mesh &mesh)
{
  const int d = mesh.dimension();
  const Numbering numbering = mesh.topology->number(1);
  std::multimap<int, Points> at_vertices;
  for (const Side &side : mesh.topology->sides)
  {
    if (side.neighbour >= 0)
      continue;
    const Patch face = Patch().face_patch(side.face);
    // A little inside the face, so that the point shows which way the face goes.
    const Points corners =
        MappedRule::at(mesh.cells[side.element], face, Array::LinSpaced(2, 1e-3, 1 - 1e-3)).points;
    for (int vertex = 0, row = 0; vertex < 1 << d; ++vertex)
      if ((vertex >> (side.face / 2)) % 2 == side.face % 2)
      {
        const Points own = corners.subset({row++});
        const auto [first, last] = at_vertices.equal_range(numbering.nodes(vertex, side.element));
        for (auto other = first; other != last; ++other)
          if (own.normals.row(0).dot(other->second.normals.row(0)) < 0.9 &&
              (other->second.x - own.x).row(0).dot((own.normals - other->second.normals).row(0)) >= 0)
            return true;
        at_vertices.emplace(numbering.nodes(vertex, side.element), own);
      }
  }
  return false;
}
} // namespace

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
  const auto is_rough = [&]
  {
    return domain.n_regions() > 1 || may_jump(equation.k(0)) ||
           (domain.mesh() != nullptr && has_reentrant_corner(*domain.mesh()));
  };
  return wanted ? *wanted : (is_linear || is_rough() ? Form::ritz : Form::pinn);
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
  ObjectiveSystem system(network, points,
                         [&](const double damping) {
                           return form == Form::galerkin ? ritz_terms(equation, 24, 1 / damping)
                                                         : terms(form, true, 1);
                         });
  Vector unknowns = network.parameters;
  system.origin = system.velocities(unknowns);
  const double accuracy = std::max(options.tolerance / 300, 1e-13);
  if (form != Form::galerkin)
    system.set_viscosity(1);
  has_diverged = !(form == Form::galerkin
                       ? continue_in_strength(system, unknowns, accuracy, [&] { return options.must_stop(); })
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
           measure_sizes(equation, network, points).energy_size;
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
