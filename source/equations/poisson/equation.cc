// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/equations/poisson/equation.h>
#include <dealnn/equations/poisson/fitted_mesh.h>
#include <dealnn/parameters/text.h>

namespace dealnn
{
namespace
{
void check_boundary_keys(const PoissonProblem::Boundary &boundary)
{
  const std::string section = "Boundary " + boundary.names;
  if (!boundary.type)
    throw InputError(section + "/Type", std::format("this key is required: one of {}",
                                                    joined(choice_names(BoundaryType()), ", ")));
  const bool needs_coefficient = *boundary.type >= BoundaryType::robin;
  if (needs_coefficient == boundary.coefficient.empty())
    throw InputError(section + "/Coefficient",
                     std::format("this key {} a {} boundary",
                                 needs_coefficient ? "is required on" : "has no meaning for",
                                 name_of(*boundary.type)));
}

void require_every_diffusion(const Claims &claims, const PoissonProblem &problem)
{
  const Geometry &geometry = claims.geometry;
  const auto has_own = [](const PoissonProblem::Material &material) { return !material.diffusion.empty(); };
  const auto given = std::ranges::find_if(problem.materials, has_own);
  if (!problem.diffusion.empty() || given == problem.materials.end() || !geometry.mesh)
    return;
  for (const auto &[cell, region] : std::views::zip(geometry.mesh->cells, claims.regions))
    if (const int section = claims.sections[region];
        section == problem.materials.size() || !has_own(problem.materials[section]))
    {
      // Names sort after numbers.
      std::string name;
      for (const auto &[own, ids] : geometry.material_names)
        name = ids.contains(cell.material) ? own : name;
      throw InputError(
          "Material " + given->names + "/Diffusion",
          std::format(
              "the material '{}' has none; give it a Diffusion too, or set one in Equation for all others",
              name));
    }
}

std::string description_of(const PoissonProblem::Boundary &boundary)
{
  constexpr std::array patterns{"u = {0}", "k du/dn = {0}", "k du/dn + ({1}) u = {0}",
                                "-k du/dn = ({1}) (u - ({0}))", "-k du/dn = 2 ({1}) (u - ({0}))"};
  return format_pattern(patterns.at(static_cast<std::size_t>(*boundary.type)), boundary.value,
                        boundary.coefficient);
}
} // namespace

/// The regions with their laws, which cutting the mesh changes together.
struct PoissonEquation::Regions : Claims
{
  Regions(const Geometry &given, const PoissonProblem &problem, const bool fits_mesh)
    : Claims(given, names_of(problem.boundaries), names_of(problem.materials))
  {
    if (!geometry.periodic.empty())
      throw InputError("Domain/Periodic", "this equation cannot be periodic");
    const Scope scope{constants_of(problem.constants), geometry.box.dimension()};
    const auto formula = [&](const PoissonProblem::Material &material, const std::string &name,
                             const std::string &own, const std::string &common)
    {
      return own.empty() ? Formula("Equation/" + name, common, scope, name == "Source")
                         : Formula("Material " + material.names + "/" + name, own, scope, name == "Source");
    };
    std::vector<Law> of_section;
    std::deque<PoissonProblem::Material> materials = problem.materials;
    materials.emplace_back();
    of_section.reserve(materials.size());
    for (const PoissonProblem::Material &material : materials)
      of_section.push_back({formula(material, "Diffusion", material.diffusion,
                                    problem.diffusion.empty() ? "1" : problem.diffusion),
                            formula(material, "Reaction", material.reaction, problem.reaction),
                            formula(material, "Source", material.source, problem.source)});

    require_every_diffusion(*this, problem);
    for (const int section : sections)
      laws.push_back(of_section[section]);
    if (fits_mesh && !geometry.shape)
      fit_mesh();
  }

  void fit_mesh()
  {
    std::vector<std::vector<Expression>> formulas;
    formulas.reserve(laws.size());
    for (const Law &law : laws)
      formulas.push_back({law.diffusion.expression, law.reaction.expression, law.source.expression});
    std::optional<FittedMesh> fitted = fit_to_jumps(*geometry.mesh, regions, formulas);
    if (!fitted)
      return;
    for (const std::vector<Law> given = std::exchange(laws, {}); const auto &[origin, own] : fitted->regions)
    {
      origins.push_back(origin);
      Law &law = laws.emplace_back(given[origin]);
      law.diffusion.expression = own[0];
      law.reaction.expression = own[1];
      law.source.expression = own[2];
    }
    // The gradient is wrong by its own size in a sliver, whose share of the body is at most 2d times the
    // misfit.
    error_of_cuts = std::sqrt(2 * geometry.box.dimension() * fitted->misfit);
    regions = std::move(fitted->numbers);
    geometry.mesh = std::make_shared<Mesh>(std::move(fitted->mesh));
  }

  std::vector<Law> laws;
  /// Empty unless the mesh was cut.
  std::vector<int> origins;
  double error_of_cuts = 0;
};

PoissonEquation::PoissonEquation(const Geometry &geometry, const PoissonProblem &problem,
                                 const double tolerance, const bool fits_mesh)
  : PoissonEquation(Regions(geometry, problem, fits_mesh), problem, tolerance)
{
}

PoissonEquation::PoissonEquation(Regions regions, const PoissonProblem &problem, const double tolerance)
  : System(regions, {Unknown()}, problem.constants), laws(std::move(regions.laws))
{
  constexpr double safe_penalty = 24; // No Cholesky factor shows that a Galerkin form's is too small.
  discretisation = {.second_derivatives = Channels::laplacian, .penalty = safe_penalty};
  error_of_cuts = regions.error_of_cuts;
  needs_mesh_windows = needs_mesh_windows || !regions.origins.empty();
  origins = regions.origins.empty() ? origins : regions.origins;
  if (problem.term)
  {
    const State u = state({}, Channels::gradient);
    term = problem.term->at(u.value(0), u.gradient(0), scope);
  }
  description = describe(problem.term ? " + " + problem.term->text() : "");
  has_energy = term.is_zero();
  read_exact_solution(problem.exact_solution);
  for (int region = 0; region < laws.size(); ++region)
  {
    auto &[diffusion, reaction, supply] = laws[region];
    if (supply.is_derived())
      supply.expression = -interior_residual(exact_state({region}, supply.key))[0];
    expect(diffusion, Sign::positive, [=](const Place &place) { return place.region == region; });
    expect(reaction, Sign::not_negative, std::bind_front(std::equal_to(), Place{region}));
    expect(supply, Sign::any, std::bind_front(std::equal_to(), Place{region}));
  }

  std::deque<PoissonProblem::Boundary> boundaries = problem.boundaries;
  boundaries.push_back({"", BoundaryType::neumann});
  for (const auto &[part, boundary] : std::views::zip(parts, boundaries))
  {
    check_boundary_keys(boundary);
    part.description = (part.names.empty() ? "insulated, " : "") + description_of(boundary);
  }
  scope.has_normal = true;
  for (const Place &place : places)
    if (place.is_boundary())
      add_condition(place, boundaries[place.part]);
  if (!problem.exact_solution_judges)
    exact.clear();
  examine(tolerance);
}

void PoissonEquation::add_condition(const Place &place, const PoissonProblem::Boundary &boundary)
{
  const std::string section = "Boundary " + boundary.names;
  auto &[is_held, value, coefficient] = conditions[place] = {
      boundary.type == BoundaryType::dirichlet,
      {section + "/Value", boundary.value, scope, true},
      {section + "/Coefficient", boundary.coefficient.empty() ? "0" : boundary.coefficient, scope}};
  if (boundary.type == BoundaryType::penalty)
    coefficient.expression = 2. * beta(place);
  if (value.is_derived())
  {
    const Condition residual = boundary_residual(exact_state(place, value.key));
    value.expression = is_held ? residual.mismatch[0] : -residual.flux[0];
  }
  else if (boundary.type >= BoundaryType::convection)
    value.expression = beta(place) * g(place);
  expect(coefficient, Sign::not_negative, std::bind_front(std::equal_to(), place));
  expect(value, Sign::any, std::bind_front(std::equal_to(), place));
}

Expression PoissonEquation::source(const State &u, int /*component*/) const
{
  return f(u.place.region) - c(u.place.region) * u.value(0) - lower_order(u);
}

Condition PoissonEquation::condition(const State &u) const
{
  return is_essential(u.place) ? Condition{.mismatch = {u.value(0) - g(u.place)}}
                               : Condition{.flux = {g(u.place) - beta(u.place) * u.value(0)}};
}

Expression PoissonEquation::lower_order(const State &u) const
{
  return u.inserted_in({term})[0] / u.easing;
}

std::map<Place, Expression> PoissonEquation::dirichlet_data() const
{
  std::map<Place, Expression> data;
  for (const auto &[place, condition] : conditions)
    if (condition.is_essential)
      data[place] = condition.value.expression;
  return data;
}

Expression PoissonEquation::mass(const Place &place) const
{
  return place.is_interior() ? c(place.region) : (place.is_boundary() ? beta(place) : 0.);
}

Expression PoissonEquation::load(const Place &place) const
{
  return place.is_interior() ? f(place.region)
                             : (place.is_boundary() && !is_essential(place) ? g(place) : 0.);
}

std::string PoissonEquation::describe(const std::string &term_text) const
{
  // By the regions as they were given, each with one of its parts.
  std::map<int, std::pair<int, double>> given;
  for (int region = 0; region < domain.n_regions(); ++region)
    given.try_emplace(origins[region], region, 0).first->second.second += domain.places().at({region});
  std::string text;
  for (const auto &[region, measure] : given | std::views::values)
    text += std::format("  -div(k grad u) + c u{} = f with k = {:.60}, c = {:.60}, f = {:.60}{}\n", term_text,
                        laws[region].diffusion.text, laws[region].reaction.text, laws[region].source.text,
                        given.size() > 1 ? std::format(" (measure {:.6g})", measure) : "");
  if (given.size() < domain.n_regions())
    text += std::format("  The mesh is cut where k jumps, into {} regions.\n", domain.n_regions());
  return text;
}
} // namespace dealnn
