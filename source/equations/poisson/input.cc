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

PoissonEquation::Law law_of(const PoissonProblem::Material &material, const PoissonProblem &problem,
                            const int dimension)
{
  Scope scope{.constants = constants_of(problem.constants), .dimension = dimension, .jet = Scope::value};
  const auto entry = [&](const std::string &name, const std::string &own, const std::string &common)
  {
    return own.empty() ? std::pair("Equation/" + name, common)
                       : std::pair("Material " + material.names + "/" + name, own);
  };
  PoissonEquation::Law law;
  const auto [key, text] =
      entry("Diffusion", material.diffusion, problem.diffusion.empty() ? "1" : problem.diffusion);
  if (const std::vector<std::string> pieces = split_list(text, ';'); pieces.size() > 1)
  {
    Expressions entries(pieces.size());
    std::ranges::transform(pieces, entries.begin(),
                           [&](const std::string &piece) { return Formula(key, piece, scope).expression; });
    std::tie(law.diffusion.key, law.diffusion.text) = std::pair(key, text);
    law.diffusion.set(law.tensor.emplace(key, entries, dimension).most());
    // The trace need not show it.
    if (std::ranges::any_of(entries, std::bind_back(&Expression::depends_on, Variable::jet)))
      law.diffusion.of_unknown = law.diffusion.expression;
  }
  else
    law.diffusion = {key, text, scope};
  const auto [reaction_key, reaction] = entry("Reaction", material.reaction, problem.reaction);
  law.reaction = {reaction_key, reaction, scope};
  scope.jet = Scope::slopes;
  const auto [source_key, source] = entry("Source", material.source, problem.source);
  law.source = {source_key, source, scope, true};
  return law;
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
    std::vector<Law> of_section;
    std::deque<PoissonProblem::Material> materials = problem.materials;
    materials.emplace_back();
    of_section.reserve(materials.size());
    for (const PoissonProblem::Material &material : materials)
      of_section.push_back(law_of(material, problem, geometry.box.dimension()));

    require_every_diffusion(*this, problem);
    for (const int section : sections)
      laws.push_back(of_section[section]);
    // Cuts follow one number at each point, and would not match across a period.
    const auto is_number = [](const Law &law) { return !law.tensor && !law.diffusion.of_unknown; };
    if (fits_mesh && !geometry.shape && geometry.periodic.empty() && std::ranges::all_of(laws, is_number))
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
      law.diffusion.set(own[0]);
      law.reaction.set(own[1]);
      law.source.set(own[2]);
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
  const bool has_tensor = std::ranges::any_of(laws, [](const Law &law) { return law.tensor.has_value(); });
  discretisation = {.second_derivatives = has_tensor ? Channels::hessian : Channels::laplacian,
                    .penalty = safe_penalty};
  error_of_cuts = regions.error_of_cuts;
  needs_mesh_windows = needs_mesh_windows || !regions.origins.empty() ||
                       (!domain.periodic().empty() && domain.n_regions() > 1);
  origins = regions.origins.empty() ? origins : regions.origins;
  if (problem.term)
  {
    const State u = state({}, Channels::gradient);
    term = problem.term->at(u.value(0), u.gradient(0), scope);
  }
  description = describe(problem.term ? " + " + problem.term->text() : "");
  read_exact_solution(problem.exact_solution);
  for (int region = 0; region < laws.size(); ++region)
    if (Formula &supply = laws[region].source; supply.is_derived())
      supply.set(-interior_residual(exact_state({region}, supply.key))[0]);

  std::deque<PoissonProblem::Boundary> boundaries = problem.boundaries;
  boundaries.push_back({"", BoundaryType::neumann});
  for (const auto &[part, boundary] : std::views::zip(parts, boundaries))
  {
    check_boundary_keys(boundary);
    part.description = (part.names.empty() ? "insulated, " : "") + description_of(boundary);
  }
  scope.has_normal = true;
  scope.jet = Scope::value;
  for (const Place &place : places)
    if (place.is_boundary())
      add_condition(place, boundaries[place.part]);

  constexpr int rough_order = 4;
  is_nonlinear =
      std::ranges::any_of(formulas(), [](const Formula *own) { return own->of_unknown.has_value(); });
  has_energy = term.is_zero() && !is_nonlinear;
  if (is_nonlinear)
    set_level(domain.survey(rough_order));
  for (int region = 0; const auto &[diffusion, reaction, supply, tensor] : laws)
  {
    expect(diffusion, tensor ? Sign::any : Sign::positive,
           [=](const Place &place) { return place.region == region; });
    for (const Formula &formula : {reaction, supply})
      expect(formula, Sign::any, std::bind_front(std::equal_to(), Place{region}));
    ++region;
  }
  for (const auto &[place, data] : conditions)
  {
    expect(data.coefficient, Sign::not_negative, std::bind_front(std::equal_to(), place));
    if (Formula held = laws[place.region].diffusion;
        data.is_essential && held.of_unknown && !laws[place.region].tensor)
    {
      held.expression = at(held, State(place, channels(), Expressions{data.value.expression}));
      expect(held, Sign::positive, std::bind_front(std::equal_to(), place));
    }
    expect(data.value, Sign::any, std::bind_front(std::equal_to(), place));
  }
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
  if (is_held && value.of_unknown)
    throw InputError(value.key, "a dirichlet boundary's value cannot depend on u");
  if (boundary.type == BoundaryType::penalty)
    coefficient.set(2. * beta(place));
  if (value.is_derived())
  {
    const Condition residual = boundary_residual(exact_state(place, value.key));
    value.set(is_held ? residual.mismatch[0] : -residual.flux[0]);
  }
  else if (boundary.type >= BoundaryType::convection)
    value.set(beta(place) * g(place));
}

std::vector<Formula *> PoissonEquation::formulas()
{
  std::vector<Formula *> all;
  for (Law &law : laws)
    all.append_range(std::array{&law.diffusion, &law.reaction, &law.source});
  for (FaceData &data : conditions | std::views::values)
    all.append_range(std::array{&data.value, &data.coefficient});
  return all;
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
