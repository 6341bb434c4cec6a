// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/equations/flow/equation.h>
#include <dealnn/parameters/text.h>

namespace dealnn
{
namespace
{
std::vector<Unknown> velocity_and_pressure(const Geometry &geometry, const FlowProblem &problem)
{
  constexpr double pressure_allowance = 10; // It is a derivative's worth less accurate.
  if (geometry.box.dimension() < 2 || geometry.box.dimension() > 3)
    throw InputError("Domain/Dimension", "a flow has 2 or 3 dimensions");
  for (const auto &[name, value] :
       {std::pair("Viscosity", problem.viscosity), std::pair("Density", problem.density)})
    if (!(value > 0))
      throw InputError(std::string("Equation/") + name, std::format("it must be positive, not {}", value));
  return {{"velocity", geometry.box.dimension(), "momentum"},
          {"pressure", 1, "divergence", 1 / problem.density, pressure_allowance}};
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

FlowEquation::FlowEquation(const Geometry &geometry, const FlowProblem &problem, const double tolerance)
  : System(Claims(geometry, names_of(problem.boundaries)), velocity_and_pressure(geometry, problem),
           problem.constants, problem.end_time),
    d(dimension()), viscosity(problem.viscosity), density(problem.density), force(d)
{
  discretisation = {.second_derivatives = Channels::laplacian,
                    .eased = {"viscosity", viscosity},
                    .constructs_residuals = true};
  read_exact_solution(problem.exact_solution);
  std::string key = "Equation/Source";
  force = read(key, problem.source, d, {}, Sign::any,
               [&] { return -1. * momentum_residual(exact_state({}, key)); });
  key = "Equation/Initial velocity";
  if (!is_unsteady() && problem.initial_velocity != "0")
    throw InputError(key, "this key has no meaning without an 'End time'");
  initial = frozen(read(key, problem.initial_velocity, d, {}, Sign::any,
                        [&] { return exact_state({}, key).values(0, d); }),
                   0);
  initial.emplace_back();

  unknowns[1].floats = true;
  for (int part = 0; const auto &[names, type, value] : problem.boundaries)
  {
    key = "Boundary " + names + "/Value";
    if (!type)
      throw InputError("Boundary " + names + "/Type", "this key is required: one of velocity, outflow, slip");
    if (type == FlowBoundaryType::slip && value != "0")
      throw InputError(key, "this key has no meaning for a slip boundary");
    const auto derive = [&]
    {
      const State u = exact_state({0, part}, key);
      Expressions data = type == FlowBoundaryType::outflow ? density * normal_flux(u) : u.values(0, d);
      data.resize(d);
      return data;
    };
    boundaries.emplace_back(*type, read(key, value, d, {0, part}, Sign::any, derive));
    constexpr std::array patterns{"u = {:.100}", "rho nu du/dn - p n = {:.100}", "u.n = {} and no shear"};
    parts[part].description = format_pattern(patterns.at(static_cast<std::size_t>(*type)), value);
    unknowns[1].floats =
        unknowns[1].floats && (type != FlowBoundaryType::outflow || domain.boundary_measure(part) == 0);
    ++part;
  }
  if (const Place unnamed{0, static_cast<int>(boundaries.size())}; domain.places().contains(unnamed))
  {
    const Batches points = domain.survey(1);
    throw InputError(
        "Boundary all",
        std::format(
            "the faces around {} have no condition; name them in a section, or add 'subsection Boundary all'",
            std::ranges::find(points, unnamed, &Points::place)->describe(0)));
  }
  examine(tolerance);
  description = std::format(
      "  {}; Reynolds number {:.4g} from the speed {:.4g}, the length {:.4g} and the viscosity {:.4g}\n",
      is_unsteady() ? std::format("Up to t = {:g}", end_time) : "Steady",
      discretisation.speed * length / viscosity, discretisation.speed, length, viscosity);
}

Expressions FlowEquation::flux(const State &u, const int component) const
{
  if (component == d)
    return Expressions(d);
  Expressions stress = conductance(u) * u.gradient(component);
  stress[component] = stress[component] - u.value(d) / density;
  return stress;
}

Expression FlowEquation::source(const State &u, const int component) const
{
  return component == d ? u.divergence() / density
                        : force[component] - dot(u.values(0, d), u.gradient(component));
}

Expressions FlowEquation::transposed_slope(const State &u) const
{
  Expressions slope(d);
  for (int a = 0; a < d; ++a)
    for (int axis = 0; axis < d; ++axis)
      slope[a] = slope[a] + u.slope(axis, a) * normal(axis);
  return slope;
}

Condition FlowEquation::condition(const State &u) const
{
  const auto &[type, data] = boundaries[u.place.part];
  if (type == FlowBoundaryType::outflow)
    return {.flux = 1 / density * data};
  // Without shear, the tangential part of ν ∂u/∂n is minus that of ν∇uᵀn.
  if (type == FlowBoundaryType::slip)
    return {dot_normal(u.values(0, d)) * normal_vector(d), -conductance(u) * transposed_slope(u)};
  return {u.values(0, d) - data};
}

Expressions FlowEquation::momentum_residual(const State &u) const
{
  Expressions residual = interior_residual(u);
  residual.pop_back();
  return residual;
}

Named FlowEquation::readings(const State &u, const bool is_galerkin) const
{
  if (!u.place.is_boundary())
    return {{"energy", {density / 2 * squared_norm(u.values(0, d))}}};
  // Where the velocity is constant along a face, ∇uᵀn vanishes, and a network's value for it would only be
  // noise.
  const auto &[type, data] = boundaries[u.place.part];
  const bool is_rigid =
      type == FlowBoundaryType::velocity &&
      std::ranges::all_of(frozen(data, 1), [](const Expression &g) { return g.constant().has_value(); });
  return {{"flux", {dot_normal(u.values(0, d))}},
          {"force", -density * (is_rigid ? 0 : viscosity) * transposed_slope(u) -
                        density * boundary_flux(u, is_galerkin)}};
}

std::string FlowEquation::why_diverged(const double easing) const
{
  return std::format("Newton's method did not converge: it reached the viscosity {:.4g}, not {:.4g}. The "
                     "flow may not be steady; try an End time",
                     easing * viscosity, viscosity);
}
} // namespace dealnn
