// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/polynomials.h>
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
} // namespace dealnn
