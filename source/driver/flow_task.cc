// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/driver/flow_task.h>
#include <dealnn/form/flow_forms.h>
#include <dealnn/space/archive.h>
#include <dealnn/training/galerkin.h>
#include <dealnn/training/objective_system.h>

namespace dealnn
{
namespace
{
Layout layout_for(const FlowEquation &equation, const double start, const double end)
{
  Layout layout{equation.domain.box(),
                equation.d + 1,
                equation.is_unsteady(),
                {equation.domain.periodic().begin(), equation.domain.periodic().end()}};
  if (equation.is_unsteady())
  {
    layout.box.lower.conservativeResize(equation.d + 1);
    layout.box.upper.conservativeResize(equation.d + 1);
    layout.box.lower[equation.d] = start;
    layout.box.upper[equation.d] = end;
  }
  return layout;
}

/// Sets a windowed network to the least-squares fit of a field, one component at a time.
void fit(Network &network, const Field &field, const Batches &batches)
{
  Batches inside;
  std::copy_if(batches.begin(), batches.end(), std::back_inserter(inside),
               [](const Points &points) { return points.place.is_interior(); });
  for_each_index(static_cast<Index>(inside.size()),
                 [&](const Index i) { inside[i].given = field.evaluate(inside[i], Channels::value); });
  const auto &space = dynamic_cast<const WindowedSpace &>(network.space());
  for (int component = 0; component < space.layout.n_components; ++component)
  {
    Layout layout = space.layout;
    layout.n_components = 1;
    std::vector<Window> windows = space.windows;
    for (int window = 0; window < windows.size(); ++window)
      windows[window].degree = space.degree(window, component);
    Network scalar({std::make_shared<WindowedSpace>(layout, windows, space.step)});
    const Expression gap = Variable{Variable::jet, 0} - Expression(Variable{Variable::given, component});
    Objective objective(scalar, {{Place(), {Channels::value, {gap / local_length}}}});
    objective.set_points(inside);
    solve_quadratic(objective, scalar.parameters, 1);
    network.parameters.segment(space.range(0, component).start, scalar.parameters.size()) = scalar.parameters;
  }
}

} // namespace

FlowTask::FlowTask(const FlowEquation &equation, FlowJudge &judge, const Options &options, const double start,
                   const double end, const Field *before)
  : Task(equation.domain, layout_for(equation, start, end)), equation(equation), flow_judge(judge),
    options(options), start(start), end(end), before(before)
{
  offsets = Vector::Zero(equation.d + 1);
  scales = Vector::Constant(equation.d + 1, equation.speed / 2);
  scales[equation.d] =
      equation.density * equation.speed * (equation.speed / 4 + 4 * equation.viscosity / equation.length);
}

Form FlowTask::choose_form(const std::optional<Form> wanted, const bool is_linear) const
{
  return choose_without_energy(wanted, is_linear, options.training);
}

Terms FlowTask::terms(Form /*form*/, bool /*is_linear*/, double /*stiffening*/) const
{
  return flow_residual_terms(equation, equation.viscosity);
}

Terms FlowTask::indicators() const
{
  Terms terms =
      flow_residual_terms(equation, std::isfinite(last_viscosity) ? last_viscosity : equation.viscosity);
  return equation.has_infinite_energy ? weighted_for_l2(std::move(terms)) : terms;
}

void FlowTask::add_start(const Batches &in_space, Batches &all) const
{
  const Program initial(equation.initial_velocity);
  for (const Points &points : equation.is_unsteady() ? in_space : Batches())
    if (points.place.is_interior())
    {
      Points &first = all.emplace_back(at_time(points, start));
      first.given = before != nullptr ? before->evaluate(first, Channels::value) : points.run(initial);
      first.place = FlowEquation::initial_place;
    }
}

Batches FlowTask::gauss_points(const Partitions &partitions) const
{
  const Partition &own = partitions.of(0);
  int order = 1;
  for (int node = 0; node < own.size(); ++node)
    order =
        std::max(order, layout.periodic.empty() && own.size() == 1 ? own[node].order
                                                                   : static_cast<int>(own[node].degree) + 3);
  const LineRule &times = gauss_rule(order);
  const Batches in_space = domain.batches(own.in_first_axes(equation.d).overlaid(equation.data_rule));
  Batches all =
      equation.extruded(in_space, start + (end - start) * times.points, (end - start) * times.weights);
  add_start(in_space, all);
  return all;
}

Batches FlowTask::samples(const Quadrature kind, const Index n_interior, const Index n_boundary,
                          const RandomStream &stream) const
{
  Batches all = domain.samples(kind, n_interior, n_boundary, stream);
  if (!equation.is_unsteady())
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

double FlowTask::solve_in_linear_space(Network &network, const Form form, const Batches &points)
{
  if (last)
    fit(network, *last, points);
  const double accuracy = std::max(options.tolerance / 300, 1e-13), safe = equation.speed * equation.length;
  Vector unknowns = network.parameters;
  const auto solve = [&](NonlinearSystem &system)
  {
    last_viscosity =
        continue_in_viscosity(system, unknowns, last_viscosity, equation.viscosity, safe, accuracy,
                              [&] { return options.must_stop(Options::training_share); });
  };
  double loss = NAN;
  if (form == Form::galerkin)
  {
    WindowedGalerkin system(
        network, points, [&](const double viscosity) { return galerkin_terms(equation, viscosity); },
        {equation.speed, equation.density, std::clamp(1e-5 * options.tolerance, 1e-14, 1e-10)});
    solve(system);
    loss = system.residual_norm;
  }
  else
  {
    ObjectiveSystem system(network, points,
                           [&](const double viscosity) { return flow_residual_terms(equation, viscosity); });
    solve(system);
    loss = system.loss(unknowns);
  }
  network.parameters = unknowns;
  last = std::isfinite(last_viscosity) ? std::optional(network) : std::nullopt;
  least_viscosity = std::min(least_viscosity, last_viscosity);
  return loss;
}

void FlowTask::archive(Archive &state, const Network &network)
{
  state("last_viscosity", last_viscosity);
  state("least_viscosity", least_viscosity);
  if (state.is_reading && std::isfinite(last_viscosity))
    last = network;
}

FlowCandidate FlowTask::candidate(const Network &network) const
{
  const Partition partition = network.partitions_for_judging().of(0);
  double degree = network.space().is_linear() ? 1 : 8;
  for (int node = 0; node < partition.size(); ++node)
    degree = std::max(degree, partition[node].degree);
  const LineRule &rule = gauss_rule(equation.is_unsteady() ? static_cast<int>(degree) + 4 : 1);
  const double duration = equation.is_unsteady() ? end - start : 1;
  return {network,
          partition.in_first_axes(equation.d),
          {start + (end - start) * rule.points, duration * rule.weights}};
}

double FlowTask::judge(Network &network)
{
  const FlowCandidate own = candidate(network);
  network.add_constant(
      equation.d,
      -flow_judge.snapshot(network, equation.is_unsteady(), end, flow_judge.points_for(own.partition, 0))
           .level);
  if (const std::optional<double> error = flow_judge.estimate(own))
    return *error;
  // With no evidence the residuals still say roughly when to stop.
  Objective residuals(network, flow_residual_terms(equation, equation.viscosity));
  residuals.set_points(gauss_points(network.partitions()));
  const double dissipation = (equation.viscosity + equation.speed * equation.length / 16) *
                             std::pow(equation.speed / equation.length, 2) * domain.measure() *
                             own.times.weights.sum();
  return std::sqrt(2 * residuals.evaluate(network.parameters).value / dissipation);
}
} // namespace dealnn
