// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/assessment/foreign.h>
#include <dealnn/driver/task.h>
#include <dealnn/field/snapshot.h>
#include <dealnn/space/archive.h>
#include <dealnn/training/windowed_systems.h>

namespace dealnn
{
namespace
{
Layout layout_for(const System &system, const double start, const double end)
{
  Layout layout{system.domain.box(),
                system.n_components(),
                system.is_unsteady(),
                {std::from_range, system.domain.periodic()}};
  if (system.is_unsteady())
    layout.box = layout.box.times_interval(start, end);
  for (const Unknown &unknown : system.unknowns)
    if (unknown.is_multiplier())
      layout.lowered.append_range(unknown.components());
  return layout;
}

/// Sets a windowed network to the least-squares fit of a field, one component at a time.
void fit_to(const Field &field, const Batches &batches, const Vector &rest, Network &network)
{
  Batches inside(std::from_range, batches | std::views::filter([](const Points &points)
                                                               { return points.place.is_interior(); }));
  for_each_index(std::ssize(inside),
                 [&](const Index i) { inside[i].given = field.evaluate(inside[i], Channels::value); });
  for (int region = 0; region < network.spaces.size(); ++region)
  {
    const auto &space = dynamic_cast<const WindowedSpace &>(network.space(region));
    for (int component = 0; component < space.layout.n_components; ++component)
    {
      std::vector<Window> windows = space.windows;
      for (int window = 0; window < windows.size(); ++window)
        windows[window].degree = space.degree(window, component);
      Network scalar({std::make_shared<WindowedSpace>(
          Layout{space.layout.box, 1, space.layout.has_time, space.layout.periodic}, windows, space.step)});
      const Expression gap = Variable{Variable::jet, 0} - Expression(Variable{Variable::given, component});
      Objective objective(scalar, {{Place{region}, {Channels::value, {gap / local_length}}}});
      objective.set_points(inside);
      const auto own =
          Eigen::seqN(network.start(region) + space.range(0, component).start, scalar.parameters.size());
      solve_quadratic(objective, scalar.parameters = rest(own), 1);
      network.parameters(own) = scalar.parameters;
    }
  }
}

/// The weight of held values and interfaces among least squares.
double least_squares_penalty(const Domain &domain, const bool is_linear)
{
  constexpr double for_windows = 4;
  return is_linear ? for_windows : std::min(1., 2. / domain.dimension());
}
} // namespace

Task::Task(Judge &judge, const Options &options, const double start, const double end, const Field *before)
  : system(judge.system), domain(system.domain), layout(layout_for(system, start, end)), the_judge(judge),
    options(options), start(start), end(end), before(before)
{
}

Form Task::choose_form(const std::optional<Form> wanted, const bool is_linear) const
{
  if (system.has_energy && wanted == Form::galerkin)
    throw InputError("Training/Form", "this equation has the forms ritz and pinn");
  // Strong residuals converge to a wrong answer where the solution has no square-integrable second
  // derivatives.
  if (system.has_energy)
    return wanted
               ? *wanted
               : (is_linear || !system.has_smooth_conductance || system.has_kinks_or_corners() ? Form::ritz
                                                                                               : Form::pinn);
  if (wanted == Form::ritz || (wanted == Form::galerkin && !is_linear))
    throw InputError("Training/Form",
                     "this equation has the form pinn and, for a windowed network, galerkin");
  const bool can_use_galerkin =
      is_linear && !options.training.is_sampled(domain) &&
      options.training.optimizer.value_or(OptimizerType::gauss_newton) == OptimizerType::gauss_newton;
  return wanted.value_or(can_use_galerkin ? Form::galerkin : Form::pinn);
}

Terms Task::terms(const Form form, const bool is_linear, const double stiffening) const
{
  constexpr double for_windows = 8,
                   for_nets = 50; // A net can steepen at the boundary far more than polynomials can.
  return form == Form::ritz ? ritz_terms(system, (is_linear ? for_windows : for_nets) * stiffening)
                            : residual_terms(system, least_squares_penalty(domain, is_linear), true);
}

Terms Task::indicators() const
{
  Terms terms = residual_terms(system, 1, false, std::isfinite(last_easing) ? last_easing : 1);
  return system.has_infinite_energy ? weighted_for_l2(std::move(terms)) : terms;
}

void Task::add_start(const Batches &in_space, Batches &all) const
{
  const Program initial(system.initial);
  for (const Points &points : in_space)
    if (points.place.is_interior())
    {
      Points &first = all.emplace_back(at_time(points, start));
      first.given = before != nullptr ? before->evaluate(first, Channels::value) : points.run(initial);
      first.place = System::initial_place;
    }
}

Batches Task::gauss_points(const Partitions &partitions) const
{
  constexpr int extra_in_time = 3; // Beyond the degree, for the nonlinear terms.
  if (!system.is_unsteady())
    return domain.batches(partitions.overlaid(system.data_rule));
  const Partition &own = partitions.of(0);
  int order = 1;
  for (int node = 0; node < own.size(); ++node)
    order = std::max(order, layout.periodic.empty() && own.size() == 1
                                ? own[node].order
                                : static_cast<int>(own[node].degree) + extra_in_time);
  const LineRule &times = gauss_rule(order);
  const Batches in_space =
      domain.batches(Partitions(own.in_first_axes(domain.dimension())).overlaid(system.data_rule));
  Batches all =
      system.extruded(in_space, start + (end - start) * times.points, (end - start) * times.weights);
  add_start(in_space, all);
  return all;
}

Batches Task::samples(const Quadrature kind, const Index n_interior, const Index n_boundary,
                      const RandomStream &stream) const
{
  Batches all = domain.samples(kind, n_interior, n_boundary, stream);
  if (!system.is_unsteady())
    return all;
  for (std::size_t i = 0; i < all.size(); ++i)
  {
    all[i] = at_time(all[i], 0);
    all[i].x.rightCols(1) =
        start + (end - start) *
                    unit_samples(Quadrature::monte_carlo, all[i].size(), 1, stream.child(1000 + i)).array();
    all[i].weights *= end - start;
  }
  add_start(domain.samples(kind, n_boundary, 1, stream.child(999)), all);
  return all;
}

Batches Task::gauss_or_sampled_points(const Network &network) const
{
  constexpr int rough_order = 16;
  return domain.mesh() != nullptr ? gauss_points(network.partitions())
                                  : network.space().partition().sort(domain.survey(rough_order));
}

double Task::solve_by_newton(Network &network, const Form form, const Batches &points)
{
  constexpr double share_of_tolerance = 1. / 300, rounding = 1e-13;
  const std::unique_ptr<WindowedSystem> equations =
      form == Form::galerkin
          ? windowed_galerkin(system, network, points, options.tolerance)
          : windowed_least_squares(system, network, points, least_squares_penalty(domain, true));
  if (last)
    fit_to(*last, points, equations->rest, network);
  Vector unknowns = network.parameters;
  last_easing = continue_to_solution(*equations, unknowns, last_easing, equations->rest,
                                     system.discretisation.safe_easing,
                                     std::max(share_of_tolerance * options.tolerance, rounding),
                                     [&] { return options.must_stop(Options::training_share); });
  network.parameters = unknowns;
  last = std::isfinite(last_easing) ? std::optional(network) : std::nullopt;
  least_easing = std::min(least_easing.value_or(INFINITY), last_easing);
  return equations->loss(unknowns);
}

void Task::archive(Archive &state, const Network &network)
{
  const auto &[name, unit] = system.discretisation.eased;
  if (state.is_reading ? !state.has("last_" + name) : !least_easing)
    return;
  double last_value = last_easing * unit, least_value = least_easing.value_or(INFINITY) * unit;
  state("last_" + name, last_value);
  state("least_" + name, least_value);
  if (!state.is_reading)
    return;
  last_easing = last_value / unit;
  least_easing = std::isfinite(least_value) ? std::optional(least_value / unit) : std::nullopt;
  last = std::isfinite(last_easing) ? std::optional(network) : std::nullopt;
}

Candidate Task::candidate(const Network &network, const bool is_final) const
{
  constexpr int degree_of_nets = 8, extra_in_time = 4;
  if (!system.is_unsteady())
    return is_final ? final_candidate(network, domain, options.tolerance)
                    : Candidate{network, network.partitions_for_judging()};
  const Partition partition = network.partitions_for_judging().of(0);
  double degree = network.space().is_linear() ? 1 : degree_of_nets;
  for (int node = 0; node < partition.size(); ++node)
    degree = std::max(degree, partition[node].degree);
  const LineRule &rule = gauss_rule(static_cast<int>(degree) + extra_in_time);
  return {.field = network,
          .partitions = partition.in_first_axes(domain.dimension()),
          .times = {start + (end - start) * rule.points, (end - start) * rule.weights}};
}

double Task::by_residuals(const Network &network) const
{
  constexpr double eddy_share =
      1. / 16; // Of the domain: the scale at which convection is taken to dissipate.
  const Batches points = gauss_or_sampled_points(network);
  Objective residuals(network, residual_terms(system, 1));
  residuals.set_points(points);
  const double residual = std::sqrt(2 * residuals.evaluate(network.parameters).value);
  if (system.discretisation.speed == 0 && !system.is_unsteady())
    return residual / measure_sizes(system, integrator_for(network, points, system.channels())).energy_size;
  // A network that has yet to find the solution says nothing of its size.
  return residual / (2 * system.lead().scale / system.length) /
         std::sqrt((system.mean_conductance + system.discretisation.speed * eddy_share * system.length) *
                   domain.measure() * (system.is_unsteady() ? end - start : 1));
}

double Task::judge(Network &network)
{
  const Candidate own = candidate(network, false);
  for (const Unknown &unknown : system.unknowns)
    if (unknown.floats)
    {
      Integrands values;
      for (int region = 0; region < domain.n_regions(); ++region)
        values[{region}] = {system.state({}).value(unknown.first), 1.};
      const Batches points =
          domain.mesh() != nullptr ? domain.batches(own.partitions) : gauss_or_sampled_points(network);
      const Vector sums = integrate_field(values, points, &network, system.channels(), end).values;
      network.add_constant(unknown.first, -sums[0] / sums[1]);
    }

  // On a large mesh the evidence costs more than a solve. The residuals overstate the error severalfold,
  // which is good enough while it is far too large.
  constexpr int many_cells_in_space = 1000, many_cells = 20000;
  constexpr double overstatement = 3;
  const Mesh *mesh = domain.mesh();
  const bool is_large =
      mesh != nullptr && mesh->n_given_cells > (domain.dimension() == 3 ? many_cells_in_space : many_cells);
  if (is_large && system.has_energy && system.exact.empty() && !system.has_infinite_energy &&
      network.space().is_linear())
    if (const double rough = by_residuals(network) / overstatement; rough > 2 * options.tolerance)
      return rough;

  // With no evidence the residuals still say roughly when to stop.
  const std::optional<double> error = the_judge.estimate(own);
  return error ? *error : by_residuals(network);
}
} // namespace dealnn
