// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/assessment/flow_judge.h>
#include <dealnn/bound/torus_bound.h>
#include <dealnn/field/formula_field.h>
#include <dealnn/parameters/text.h>
#include <dealnn/reference/taylor_hood.h>

#include <ranges>

namespace dealnn
{
namespace
{
/// The integrals of expressions in the jet of a finite element flow, on its own elements.
Vector integrate_on_elements(const Integrands &integrands, const ElementField &field,
                             const Partition &partition)
{
  std::map<Place, Program> programs;
  for (const auto &[place, expressions] : integrands)
    programs.emplace(place, Program(expressions));
  const Matrix sums = field.mesh.sums(
      static_cast<Index>(integrands.begin()->second.size()), partition, 2 * field.degree + 2, nullptr,
      Channels::value,
      [&](const Index element, const ElementRule &rule, const Matrix & /*jet*/)
      {
        Points points = rule.points;
        set_resolution(rule, field.degree, points);
        const auto program = programs.find(points.place);
        return program == programs.end()
                   ? Vector()
                   : Vector(points.run(program->second, field.jet(element, rule)).transpose() *
                            points.weights);
      });
  return sums.rowwise().sum();
}

/// The same flow with a pressure of mean zero, unless an outflow fixes it.
std::unique_ptr<const ElementField> levelled(const FlowEquation &equation, const FlowHistory &history,
                                             const double time)
{
  const auto field = history.at(time);
  Matrix values = field->values;
  if (equation.pressure_floats)
    values.bottomRows(values.rows() / (equation.d + 1)).array() -=
        integrate_on_elements({{Place(), {FlowJet({equation.d, Channels::gradient}).pressure()}}}, *field,
                              Partition(equation.domain.box(), 1))[0] /
        equation.domain.measure();
  return std::make_unique<ElementField>(history.mesh, history.degree, std::move(values));
}
} // namespace

FlowCandidate FlowCandidate::followed_by(const FlowCandidate &slab, const double end) const
{
  const auto joined = [](const Array &a, const Array &b)
  { return (Array(a.size() + b.size()) << a, b).finished(); };
  FlowCandidate result{field,
                       slab.partition,
                       {joined(times.points, slab.times.points), joined(times.weights, slab.times.weights)},
                       is_galerkin,
                       slabs};
  result.slabs[end] = slab.partition;
  return result;
}

const Partition &FlowCandidate::partition_at(const double time) const
{
  const auto slab = slabs.lower_bound(time);
  return slab == slabs.end() ? partition : slab->second;
}

FlowJudge::FlowJudge(const FlowEquation &equation, JudgeOptions the_options)
  : equation(equation), options(with_clock(std::move(the_options))),
    probes(locate_probes(equation.domain, options.probes, equation.end_time))
{
}

const FlowReference *FlowJudge::reference()
{
  if (!solved_reference)
  {
    const Stopwatch stopwatch(reference_seconds);
    solved_reference.emplace();
    try
    {
      if (options.use_reference)
        *solved_reference =
            solve_reference(equation, options.tolerance,
                            options.effort(equation.exact.empty() ? (equation.d == 3 ? 120000 : 150000)
                                                                  : (equation.d == 3 ? 13333 : 50000),
                                           JudgeOptions::reference_share));
    }
    catch (const std::domain_error &error)
    {
      notes.push_back(std::format("No FEM reference: {}.", error.what()));
    }
  }
  return *solved_reference ? &**solved_reference : nullptr;
}

Batches FlowJudge::points_for(const Partition &partition, const int extra) const
{
  return in_batches_of(1024,
                       equation.domain.batches(partition.overlaid(equation.data_rule).enriched(1, extra)));
}

void FlowJudge::for_each_instant(const FlowCandidate &candidate, const int extra,
                                 const std::function<void(double, double, const Batches &)> &use) const
{
  const Partition *present = nullptr;
  Batches points;
  for (Index i = 0; i < candidate.times.points.size(); ++i)
  {
    if (const Partition *own = &candidate.partition_at(candidate.times.points[i]);
        std::exchange(present, own) != own)
      points = points_for(*own, extra);
    use(candidate.times.points[i], candidate.times.weights[i], points);
  }
}

Snapshot FlowJudge::snapshot(const Field &field, const bool has_time, const double time,
                             const Batches &points) const
{
  Snapshot result(field, has_time, time);
  if (equation.pressure_floats)
  {
    const Vector sums = integrate_field({{Place(), {Variable{Variable::jet, equation.d}, 1.}}}, points,
                                        &result, Channels::value)
                            .values;
    result.level = sums[0] / sums[1];
  }
  return result;
}

FlowDistance FlowJudge::from_exact(const FlowCandidate &candidate, const int extra) const
{
  const bool has_time = equation.is_unsteady();
  const FormulaField exact(equation.exact, equation.channels(Channels::value).dimension, has_time);
  FlowDistance distance(equation);
  const auto add = [&](const double time, const double weight, const Batches &points)
  {
    // Both levels are taken at one point, so that a large one costs no digits.
    Snapshot v(candidate.field, has_time, time), u(exact, has_time, time);
    for (Snapshot *own : {&v, &u})
      own->level =
          equation.pressure_floats ? own->evaluate(points[0].subset({0}), Channels::value)(0, equation.d) : 0;
    distance.add_instant(sum_in_order(static_cast<Index>(points.size()), distance.n_sums(),
                                      [&](const Index j) -> Vector
                                      {
                                        const Points &own = points[j];
                                        return own.place.is_interior()
                                                   ? distance.sums(own.weights,
                                                                   v.evaluate(own, Channels::gradient),
                                                                   u.evaluate(own, Channels::gradient))
                                                   : Vector::Zero(distance.n_sums());
                                      }),
                         weight);
  };
  for_each_instant(candidate, extra, add);
  return distance;
}

FlowDistance FlowJudge::from_reference(const FlowCandidate &candidate, const FlowHistory &history) const
{
  FlowDistance distance(equation);
  for (Index i = 0; i < candidate.times.points.size(); ++i)
  {
    const auto u = history.at(candidate.times.points[i]);
    Snapshot v(candidate.field, equation.is_unsteady(), candidate.times.points[i]);
    const Points middle = history.mesh.centre(0);
    v.level =
        equation.pressure_floats
            ? (v.evaluate(middle, Channels::value) - u->evaluate(middle, Channels::value))(0, equation.d)
            : 0;
    const Matrix sums = history.mesh.sums(
        distance.n_sums(), candidate.partition_at(candidate.times.points[i]), 2 * history.degree, &v,
        Channels::gradient,
        [&](const Index element, const ElementRule &rule, const Matrix &jet)
        {
          return rule.side < 0 ? distance.sums(rule.points.weights, jet, u->jet(element, rule)) : Vector();
        });
    distance.add_instant(sums.rowwise().sum(), candidate.times.weights[i]);
  }
  return distance;
}

std::optional<double> FlowJudge::estimate(const FlowCandidate &candidate)
{
  if (!equation.exact.empty())
  {
    const FlowDistance distance = from_exact(candidate, 1);
    return leading(distance.energy(), distance.l2(), distance.pressure());
  }
  const FlowReference *fem = reference();
  if (fem == nullptr)
    return std::nullopt;
  const FlowDistance distance = from_reference(candidate, *fem->solution);
  return with_own_errors(*fem, distance.energy(), distance.l2(), distance.pressure());
}

double FlowJudge::least_estimate()
{
  return equation.exact.empty() && reference() != nullptr ? with_own_errors(*reference(), 0, 0, 0) : 0;
}

double FlowJudge::with_own_errors(const FlowReference &fem, const double energy, const double l2,
                                  const double pressure) const
{
  // Training cannot get closer to a coarse reference than that reference's own error.
  const auto with = [&](const double own, const double allowed, const double found)
  { return own <= allowed / 2 ? found + own : found * allowed / std::max(own, allowed); };
  const double tolerance = options.tolerance;
  return leading(with(fem.energy_error, tolerance, energy), with(fem.l2_error, tolerance, l2),
                 with(fem.pressure_error, 10 * tolerance, pressure));
}

void FlowJudge::add_residuals(const FlowCandidate &candidate, Summary &summary) const
{
  const FlowJet u(equation.channels(Channels::laplacian));
  Integrands integrands{{Place(),
                         {squared_norm(equation.momentum_residual(u, equation.viscosity)),
                          squared_norm({u.divergence()}), 0.}}};
  for (const int part : equation.used_parts)
    integrands[{0, part}] = {0., 0., squared_norm(equation.boundary_residual(part, u, equation.viscosity))};
  Vector squares = Vector::Zero(3);
  for_each_instant(candidate, 3,
                   [&](const double time, const double weight, const Batches &points)
                   {
                     squares += integrate_field(integrands,
                                                equation.extruded(points, Array::Constant(1, time),
                                                                  Array::Constant(1, weight)),
                                                &candidate.field, Channels::laplacian)
                                    .values;
                   });
  summary.residuals = {{"divergence", std::sqrt(squares[1])}, {"boundary", std::sqrt(squares[2])}};
  if (candidate.field.is_smooth())
    summary.residuals["momentum"] = std::sqrt(squares[0]);
  if (!equation.is_unsteady())
    return;
  Expressions gaps = equation.initial_velocity;
  for (int a = 0; a < equation.d; ++a)
    gaps[a] = gaps[a] - Variable{Variable::jet, a};
  const Snapshot start(candidate.field, true, 0);
  summary.residuals["initial"] =
      std::sqrt(integrate_field({{Place(), {squared_norm(gaps)}}}, points_for(candidate.partition_at(0), 3),
                                &start, Channels::value)
                    .values[0]);
}

void FlowJudge::add_end_state(const FlowCandidate &candidate, const Batches &points,
                              const FlowHistory *history, Summary &summary) const
{
  // The kinetic energy, then each part's flux and force.
  const int d = equation.d;
  const auto integrands = [&](const bool is_galerkin)
  {
    const FlowJet u({d, Channels::gradient});
    Expressions velocity(d);
    for (int a = 0; a < d; ++a)
      velocity[a] = u.value(a);
    const std::size_t size = 1 + equation.parts.size() * (1 + d);
    Integrands result{{Place(), Expressions(size)}};
    result[{}][0] = equation.density / 2 * squared_norm(velocity);
    for (const int part : equation.used_parts)
    {
      Expressions &own = result[{0, part}] = Expressions(size);
      own[1 + part * (1 + d)] = dot_normal(velocity);
      const Expressions force = traction(equation, part, u, is_galerkin);
      for (int a = 0; a < d; ++a)
        own[2 + part * (1 + d) + a] = equation.frozen(force[a], equation.end_time);
    }
    return result;
  };
  const Snapshot last = snapshot(candidate.field, equation.is_unsteady(), equation.end_time, points);
  const Vector own =
      integrate_field(integrands(candidate.is_galerkin), points, &last, Channels::gradient).values;
  const Vector fem =
      history != nullptr
          ? integrate_on_elements(integrands(true), *levelled(equation, *history, equation.end_time),
                                  equation.data_rule)
          : Vector();
  summary.energy = own[0];
  if (history != nullptr)
    summary.reference["energy"] = fem[0];
  for (const int part : equation.used_parts)
  {
    const Index start = 1 + Index(part) * (1 + d);
    Summary::Boundary &boundary = summary.boundaries[equation.parts[part].names];
    boundary.numbers = {{"measure", equation.domain.boundary_measure(part)}, {"flux", own[start]}};
    const Index n_forces = equation.jumping_parts.contains(part) ? 0 : d;
    if (n_forces == 0)
      summary.notes.push_back(
          std::format("The force on '{}' is left out: it is infinite where the velocity jumps.",
                      equation.parts[part].names));
    boundary.force.assign_range(own.segment(start + 1, n_forces));
    if (history == nullptr)
      continue;
    boundary.numbers["reference_flux"] = fem[start];
    boundary.reference_force.assign_range(fem.segment(start + 1, n_forces));
  }
}

void FlowJudge::add_probes(const FlowCandidate &candidate, const FlowHistory *history, Summary &summary) const
{
  std::map<double, std::pair<std::vector<std::size_t>, Batches>> by_time;
  for (std::size_t i = 0; i < probes.size(); ++i)
  {
    auto &[numbers, located] = by_time[equation.is_unsteady() ? options.probes[i].back() : 0];
    numbers.push_back(i);
    located.emplace_back(probes[i].x.leftCols(equation.d));
  }
  summary.probes.resize(probes.size());
  for (const auto &[time, members] : by_time)
  {
    const auto fem = history != nullptr ? levelled(equation, *history, time) : nullptr;
    const std::vector<Summary::Probe> found = evaluate_probes(
        members.second,
        snapshot(candidate.field, equation.is_unsteady(), time, points_for(candidate.partition_at(time), 3)),
        fem.get());
    for (std::size_t i = 0; i < found.size(); ++i)
      summary.probes[members.first[i]] = {options.probes[members.first[i]], found[i].value,
                                          found[i].reference};
  }
}

Summary FlowJudge::assess(const FlowCandidate &candidate)
{
  const FlowReference *fem = reference();
  const double tolerance = options.tolerance;
  Summary summary;
  summary.tolerance = tolerance;
  summary.notes = notes;
  summary.domain = describe(equation.domain);
  summary.figures = {{"energy", tolerance}, {"l2", tolerance}, {"pressure", 10 * tolerance}};
  const auto numbers_of = [&](const FlowDistance &distance)
  {
    return equation.has_infinite_energy ? Numbers{{"l2", distance.plain_l2()}}
                                        : Numbers{{"l2", distance.plain_l2()},
                                                  {"energy", distance.energy()},
                                                  {"pressure", distance.pressure()}};
  };
  if (fem != nullptr)
  {
    const FlowDistance distance = from_reference(candidate, *fem->solution);
    summary.reference_errors = numbers_of(distance);
    summary.reference = {
        {"unknowns", fem->unknowns},
        {"degree", fem->solution->degree},
        {"estimated_error", equation.has_infinite_energy ? fem->l2_error : fem->energy_error}};
    summary.figures = {
        Figure::from_reference("energy", distance.energy(), fem->energy_error, tolerance),
        Figure::from_reference("l2", distance.l2(), fem->l2_error, tolerance),
        Figure::from_reference("pressure", distance.pressure(), fem->pressure_error, 10 * tolerance)};
  }
  if (!equation.exact.empty())
  {
    const FlowDistance distance = from_exact(candidate, 3);
    summary.exact_errors = numbers_of(distance);
    summary.figures = {{"energy", tolerance, Evidence::exact, distance.energy()},
                       {"l2", tolerance, Evidence::exact, distance.l2()},
                       {"pressure", 10 * tolerance, Evidence::exact, distance.pressure()}};
  }
  if (equation.has_infinite_energy)
  {
    summary.figures = {summary.figures[1]};
    summary.notes.emplace_back("The boundary velocity jumps, so the true energy is infinite: only the "
                               "velocity's L2 error is judged.");
  }
  summary.decide();
  add_residuals(candidate, summary);
  add_end_state(candidate, points_for(candidate.partition, 3), fem != nullptr ? fem->solution.get() : nullptr,
                summary);
  add_probes(candidate, fem != nullptr ? fem->solution.get() : nullptr, summary);
  summary.seconds = {{"reference", reference_seconds}};

  if (options.use_bound && equation.is_unsteady() && equation.domain.periodic().size() == equation.d &&
      !candidate.slabs.empty())
    add_bound(candidate, summary);
  return summary;
}

void FlowJudge::add_bound(const FlowCandidate &candidate, Summary &summary) const
{
  const Stopwatch stopwatch(summary.seconds["bound"]);
  // Its points are evenly spaced, so the finest feature sets their number.
  const Partition &data = equation.data_rule;
  double n_points =
      std::max(equation.d == 2 ? 64. : 24., data.size() > 1 ? 8 / data.finest_share() : 3. * data[0].order);
  if (n_points > (equation.d == 2 ? 256 : 64))
  {
    summary.notes.emplace_back("No error bound: the data have features too small for its grid.");
    return;
  }
  for (const Partition &partition : candidate.slabs | std::views::values)
    n_points = std::max<double>(n_points, (equation.d == 2 ? 3 : 1) * partition[0].order);
  const double upper =
      torus_bound(equation, candidate.field, {std::from_range, candidate.slabs | std::views::keys},
                  static_cast<int>(n_points));

  const FlowJet values({equation.d, Channels::value});
  const Integrands speeds{{Place(), {squared_norm({values.columns.begin(), values.columns.end() - 1})}}};
  double square = 0;
  for_each_instant(candidate, 3,
                   [&](const double time, const double weight, const Batches &points)
                   {
                     const Snapshot own(candidate.field, true, time);
                     square += weight * integrate_field(speeds, points, &own, Channels::value).values[0];
                   });
  summary.bound_norm = "l2";
  summary.bound_doubt = "the residuals' largest values are taken on a grid";
  if (upper < std::sqrt(square))
    summary.bound["upper"] = upper / (std::sqrt(square) - upper);
  else
    summary.notes.emplace_back(
        "No error bound: over this interval the flow may amplify errors beyond its own size.");
  summary.note_doubt();
}
} // namespace dealnn
