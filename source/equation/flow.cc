// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/polynomials.h>
#include <dealnn/domain/scan.h>
#include <dealnn/equation/flow.h>
#include <dealnn/field/formula_field.h>
#include <dealnn/field/snapshot.h>

namespace dealnn
{
namespace
{
Domain domain_for(const Geometry &geometry, const FlowProblem &problem)
{
  if (geometry.box.dimension() < 2 || geometry.box.dimension() > 3)
    throw InputError("Domain/Dimension", "a flow has 2 or 3 dimensions");
  return {geometry, std::vector<int>(geometry.mesh->cells.size()),
          claim_ids("Boundary", names_of(problem.boundaries), geometry.boundary_names)};
}

double largest(const Expression &formula, const Batches &batches, const Place &place)
{
  const Program program({formula});
  double result = 0;
  for (const Points &points : batches)
    result = points.place == place ? std::max(result, points.run(program).maxCoeff()) : result;
  return result;
}
} // namespace

Keys FlowProblem::Boundary::keys(const KeyBinder &bind)
{
  return {bind("Type", type,
               "Required: u = g; rho nu du/dn - p n = g; or no flow through the face and no shear."),
          bind("Value", value, "g, as in: 1; 0. Or the word exact.")};
}

Keys FlowProblem::keys(const KeyBinder &bind)
{
  return {
      bind("Viscosity", viscosity, "The kinematic nu in du/dt + u.grad u + grad p / rho - nu laplace u = f."),
      bind("Density", density, "rho."),
      bind("Source", source, "f, a force per mass; or the word exact."),
      bind("End time", end_time, "0 means steady."),
      bind("Initial velocity", initial_velocity, "A vector, or the word exact."),
      bind("Exact solution", exact_solution, "Optional: u; v; p, or u; v; w; p.")};
}

FlowJet::FlowJet(const Channels &channels) : channels(channels)
{
  for (int component = 0; component <= d(); ++component)
    for (const Expression &variable : unknown_jet(channels, column(component, 0)))
      columns.push_back(variable);
}

Expression FlowJet::divergence() const
{
  Expression sum;
  for (int axis = 0; axis < d(); ++axis)
    sum = sum + slope(axis, axis);
  return sum;
}

Expression FlowJet::acceleration(const int component) const
{
  Expression sum = channels.has_time ? slope(component, d()) : 0.;
  for (int axis = 0; axis < d(); ++axis)
    sum = sum + value(axis) * slope(component, axis);
  return sum;
}

Expression FlowJet::normal_slope(const int component) const
{
  return dot_normal({columns.begin() + column(component, 1), columns.begin() + column(component, 1 + d())});
}

Expression FlowJet::transposed_slope(const int component) const
{
  Expression sum;
  for (int axis = 0; axis < d(); ++axis)
    sum = sum + slope(axis, component) * normal(axis);
  return sum;
}

Expression squared_norm(const Expressions &vector)
{
  Expression sum;
  for (const Expression &entry : vector)
    sum = sum + entry * entry;
  return sum;
}

Expression dot_normal(const Expressions &vector)
{
  Expression sum;
  for (int axis = 0; axis < vector.size(); ++axis)
    sum = sum + vector[axis] * normal(axis);
  return sum;
}

Expressions FlowEquation::momentum_residual(const FlowJet &u, const double nu) const
{
  Expressions residual(d);
  for (int a = 0; a < d; ++a)
    residual[a] =
        u.acceleration(a) + u.slope(d, a) / density - nu * u.columns[u.column(a + 1, -1)] - source[a];
  return residual;
}

Expressions FlowEquation::boundary_residual(const int part, const FlowJet &u, const double nu) const
{
  const Part &own = parts[part];
  Expressions residual(d), velocity(d);
  for (int a = 0; a < d; ++a)
  {
    velocity[a] = u.value(a);
    if (own.type == FlowBoundaryType::velocity)
      residual[a] = u.value(a) - own.value[a];
    else if (own.type == FlowBoundaryType::outflow)
      residual[a] = nu * u.normal_slope(a) - (u.pressure() * normal(a) + own.value[a]) / density;
    else
      residual[a] = nu * (u.normal_slope(a) + u.transposed_slope(a));
  }
  if (own.type != FlowBoundaryType::slip)
    return residual;
  // The shear, then the flow through the face.
  const Expression across = dot_normal(residual);
  for (int a = 0; a < d; ++a)
    residual[a] = residual[a] - across * normal(a);
  residual.push_back(dot_normal(velocity));
  return residual;
}

Expression FlowEquation::frozen(const Expression &formula, const double time) const
{
  const Expression t = coordinate(d);
  return substitute(
      {formula}, [&](const Expression &node)
      { return node.identity() == t.identity() ? std::optional<Expression>(time) : std::nullopt; })[0];
}

Batches FlowEquation::extruded(const Batches &batches, const Array &times, const Array &weights) const
{
  if (!is_unsteady())
    return batches;
  Batches result;
  for (const Points &batch : batches)
  {
    Batches layers;
    for (Index i = 0; i < times.size(); ++i)
      layers.emplace_back(at_time(batch, times[i])).weights *= weights[i];
    result.push_back(concatenate(layers));
    result.back().length = batch.length;
    result.back().degree = batch.degree;
  }
  return result;
}

Expressions FlowEquation::vector_formula(const std::string &key, const std::string &text, const Scope &scope,
                                         const int size, const std::function<Expressions()> &derive)
{
  const std::optional<int> part = scope.has_normal ? std::optional<int>(parts.size() - 1) : std::nullopt;
  if (folded(text) == "exact" && exact.empty())
    throw InputError(key, "'exact' needs an 'Exact solution' in the section Equation");
  if (folded(text) == "exact")
    return derive();
  const std::vector<std::string> pieces =
      folded(text) == "0" ? std::vector<std::string>(size, "0") : split_list(text, ';');
  if (pieces.size() != size)
    throw InputError(
        key, std::format("it needs {} components, separated by ';', and has {}", size, pieces.size()));
  Expressions components;
  for (const std::string &piece : pieces)
    components.push_back(formulas.emplace_back(Formula(key, piece, scope), part).first.expression);
  return components;
}

FlowEquation::FlowEquation(const Geometry &geometry, const FlowProblem &problem, const double tolerance)
  : domain(domain_for(geometry, problem)), d(domain.dimension()), viscosity(problem.viscosity),
    density(problem.density), end_time(problem.end_time), source(d),
    length((domain.box().upper - domain.box().lower).minCoeff())
{
  for (const auto &[name, value] : {std::pair("Viscosity", viscosity), std::pair("Density", density)})
    if (!(value > 0))
      throw InputError(std::string("Equation/") + name, std::format("it must be positive, not {}", value));
  require_within("Equation/End time", end_time, {0});
  Scope scope{parse_constants(problem.constants), d, false, is_unsteady()};
  if (!problem.exact_solution.empty())
    exact = vector_formula("Equation/Exact solution", problem.exact_solution, scope, d + 1, {});
  const FlowJet solution(channels(Channels::laplacian), jet_of(exact, channels(Channels::laplacian)));
  source = vector_formula("Equation/Source", problem.source, scope, d,
                          [&] { return momentum_residual(solution, viscosity); });
  if (!is_unsteady() && problem.initial_velocity != "0")
    throw InputError("Equation/Initial velocity", "this key has no meaning without an 'End time'");
  for (const Expression &component :
       vector_formula("Equation/Initial velocity", problem.initial_velocity, scope, d,
                      [&] { return Expressions(exact.begin(), exact.end() - 1); }))
    initial_velocity.push_back(frozen(component, 0));

  scope.has_normal = true;
  for (const auto &[names, type, value] : problem.boundaries)
  {
    const std::string section = "Boundary " + names;
    if (!type)
      throw InputError(section + "/Type", "this key is required: one of velocity, outflow, slip");
    if (type == FlowBoundaryType::slip && value != "0")
      throw InputError(section + "/Value", "this key has no meaning for a slip boundary");
    const auto part = static_cast<int>(parts.size());
    parts.push_back({names, value, *type, Expressions(d)});
    parts.back().value =
        vector_formula(section + "/Value", value, scope, d,
                       [&]
                       {
                         Expressions data = boundary_residual(part, solution, viscosity);
                         for (Expression &component : data)
                           component =
                               component * (parts[part].type == FlowBoundaryType::outflow ? density : 1);
                         return data;
                       });
    if (domain.boundary_measure(part) > 0)
      used_parts.push_back(part);
    else if (folded(names) != "all")
      throw InputError(section, "all of these faces are periodic, so they take no condition");
    pressure_floats =
        pressure_floats && (type != FlowBoundaryType::outflow || domain.boundary_measure(part) == 0);
  }
  check(problem, tolerance);
}

void FlowEquation::check(const FlowProblem &problem, const double tolerance)
{
  const LineRule &times = gauss_rule(5);
  Expressions data = initial_velocity;
  for (const double time : {0.37 * end_time, end_time})
    for (int a = 0; a < d; ++a)
    {
      data.push_back(frozen(source[a], time));
      for (const int part : used_parts)
        data.push_back(frozen(parts[part].value[a], time));
    }
  data_rule = scan(data, domain.box(), std::min(1e-4, tolerance / 100));
  const Batches in_space = domain.batches(Partition(domain.box(), 12).overlaid(data_rule));
  const Batches batches = extruded(in_space, end_time * times.points, times.weights),
                at_start = extruded(in_space, Array::Zero(1), Array::Ones(1));
  for (const Points &points : in_space)
    if (points.place.part == parts.size())
      throw InputError("Boundary all", std::format("the faces around {} have no condition; name them in a "
                                                   "section, or add 'subsection Boundary all'",
                                                   points.describe(0)));
  for (const auto &entry : formulas)
    check_values(entry.first, Sign::any, batches,
                 [&](const Place &place) { return place.part == entry.second.value_or(-1); });

  speed = std::sqrt(largest(squared_norm(initial_velocity), at_start, {}));
  // A force per mass drives no more than viscosity, inertia and time allow.
  double push = std::sqrt(largest(squared_norm(source), batches, {}));
  Integrands flows{{Place(), {0., 0., 0.}}};
  for (const int part : used_parts)
  {
    const double size = std::sqrt(largest(squared_norm(parts[part].value), batches, {0, part}));
    if (parts[part].type == FlowBoundaryType::velocity)
    {
      const Expression out = dot_normal(parts[part].value), amount = Expression::apply(Operation::abs, {out});
      flows[{0, part}] = {(amount - out) / 2., (amount + out) / 2., size};
      speed = std::max(speed, size);
    }
    else
      push = std::max(push, size / density / domain.box().longest_side());
  }
  speed = std::max(speed, std::min({push * length * length / (8 * viscosity), std::sqrt(2 * push * length),
                                    is_unsteady() ? push * end_time : INFINITY}));
  speed = speed > 0 ? speed : viscosity / length;

  for (const double time : times.points)
    if (const Vector sums =
            integrate(flows, extruded(in_space, Array::Constant(1, time * end_time), Array::Ones(1)));
        pressure_floats && std::abs(sums[0] - sums[1]) >
                               std::clamp(tolerance / 10, 1e-9, 1e-3) * (sums[0] + sums[1] + 0.01 * sums[2]))
      throw InputError("Boundary " + problem.boundaries[used_parts[0]].names,
                       std::format("there is no solution: the inflow, {:.6g}, and the outflow, {:.6g}, do "
                                   "not balance. Make a boundary an outflow, or make them equal",
                                   sums[0], sums[1]));

  for (int a = 0; a < d; ++a)
  {
    std::map<Place, Expression> velocities;
    for (const int part : used_parts)
      if (parts[part].type == FlowBoundaryType::velocity)
        velocities[{0, part}] = frozen(parts[part].value[a], 0.37 * end_time);
    jumping_parts.merge(parts_with_jumps(domain, velocities, std::clamp(tolerance / 10, 1e-8, 1e-4) * speed));
    has_infinite_energy = !jumping_parts.empty();
  }
  if (!exact.empty())
    check_exact_solution(batches, at_start, tolerance);
}

void FlowEquation::check_exact_solution(const Batches &batches, const Batches &at_start,
                                        const double tolerance) const
{
  const FlowJet u(channels(Channels::laplacian), jet_of(exact, channels(Channels::laplacian)));
  const double stress = speed * (speed + viscosity / length);
  const auto require_small = [&](const Expressions &residual, const double size, const Place &place,
                                 const Batches &points, const std::string &what)
  {
    const double mean =
        std::sqrt(integrate({{place, {squared_norm(residual)}}}, points)[0] / domain.places().at(place));
    if (!(mean <= std::clamp(tolerance / 10, 1e-8, 1e-3) * size))
      throw InputError("Equation/Exact solution",
                       std::format("it fails {}: the residual has a root mean square of {:.3g}", what, mean));
  };
  require_small(momentum_residual(u, viscosity), stress / length, {}, batches, "the momentum equation");
  require_small({u.divergence()}, speed / length, {}, batches, "div u = 0");
  for (const int part : used_parts)
    require_small(boundary_residual(part, u, viscosity),
                  parts[part].type == FlowBoundaryType::outflow ? stress : speed, {0, part}, batches,
                  "the condition on '" + parts[part].names + "'");
  for (int a = 0; a < d && is_unsteady(); ++a)
    require_small({exact[a] - initial_velocity[a]}, speed, {}, at_start, "the initial velocity");
  for (const int axis : domain.periodic())
  {
    const Expression x = coordinate(axis), moved = x + domain.box().side(axis);
    const Expressions shifted =
        substitute(exact, [&](const Expression &node)
                   { return node.identity() == x.identity() ? std::optional(moved) : std::nullopt; });
    for (int a = 0; a <= d; ++a)
      require_small({shifted[a] - exact[a]}, a < d ? speed : density * stress, {}, batches, "to be periodic");
  }
}
} // namespace dealnn
