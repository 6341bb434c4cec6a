// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/equation/fitted_mesh.h>
#include <dealnn/equation/poisson.h>
#include <dealnn/field/formula_field.h>
#include <dealnn/formula/derivative.h>
#include <dealnn/parameters/text.h>

#include <ranges>

namespace dealnn
{
namespace
{
Scope scope_of(const Geometry &geometry, const PoissonProblem &problem, const bool has_normal)
try
{
  return {parse_constants(problem.constants), geometry.box.dimension(), has_normal};
}
catch (const InputError &error)
{
  throw InputError("Constants", error.what());
}

void check_keys(const PoissonProblem::Boundary &boundary)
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

/// `sections` has the number of each material's section.
void require_every_diffusion(const Geometry &geometry, const PoissonProblem &problem,
                             const std::map<int, int> &sections)
{
  const auto has_own = [](const PoissonProblem::Material &material) { return !material.diffusion.empty(); };
  const auto given = std::ranges::find_if(problem.materials, has_own);
  if (!problem.diffusion.empty() || given == problem.materials.end() || !geometry.mesh)
    return;
  for (const Cell &cell : geometry.mesh->cells)
    if (const int section = sections.at(cell.material);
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

Domain PoissonEquation::make_domain(Geometry geometry, const PoissonProblem &problem, const bool fits_mesh)
{
  if (!geometry.periodic.empty())
    throw InputError("Domain/Periodic", "only flow problems can be periodic");
  const Scope scope = scope_of(geometry, problem, false);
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

  const std::map<int, int> sections =
      claim_ids("Material", names_of(problem.materials), geometry.material_names);
  require_every_diffusion(geometry, problem, sections);
  const Slits slits = geometry.mesh ? find_slits(*geometry.mesh) : Slits{{0}};
  const std::vector<int> &sides = slits.sides;
  needs_mesh_windows = !slits.are_all_parted;
  const auto key_of = [&](const std::size_t cell)
  { return std::pair(sections.at(geometry.mesh ? geometry.mesh->cells[cell].material : 0), sides[cell]); };
  std::map<std::pair<int, int>, int> numbers;
  std::vector<int> regions(sides.size());
  // Numbered by their first cells, so that the order of the sections changes nothing.
  for (std::size_t cell = 0; cell < sides.size(); ++cell)
  {
    const auto [entry, is_new] = numbers.emplace(key_of(cell), laws.size());
    if (is_new)
      laws.push_back(of_section[entry->first.first]);
    regions[cell] = entry->second;
  }
  origins.assign_range(std::views::iota(0, static_cast<int>(laws.size())));
  if (fits_mesh && !geometry.shape)
    fit_mesh(geometry, regions);
  return {geometry, regions, claim_ids("Boundary", names_of(problem.boundaries), geometry.boundary_names)};
}

void PoissonEquation::fit_mesh(Geometry &geometry, std::vector<int> &regions)
{
  std::vector<std::vector<Expression>> formulas;
  formulas.reserve(laws.size());
  for (const Law &law : laws)
    formulas.push_back({law.diffusion.expression, law.reaction.expression, law.source.expression});
  std::optional<FittedMesh> fitted = fit_to_jumps(*geometry.mesh, regions, formulas);
  if (!fitted)
    return;
  origins.clear();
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
  needs_mesh_windows = true;
  regions = std::move(fitted->numbers);
  geometry.mesh = std::make_shared<Mesh>(std::move(fitted->mesh));
}

PoissonEquation::PoissonEquation(const Geometry &geometry, const PoissonProblem &problem,
                                 const double tolerance, const bool fits_mesh)
  : domain(make_domain(geometry, problem, fits_mesh))
{
  if (problem.term)
  {
    const std::vector<Expression> u = unknown_jet({domain.dimension(), Channels::gradient});
    term = problem.term->at(u[0], {u.begin() + 1, u.end()}, scope_of(geometry, problem, false));
    term_text = problem.term->text();
  }
  if (!problem.exact_solution.empty())
    exact.emplace("Equation/Exact solution", problem.exact_solution, scope_of(geometry, problem, false));

  for (int region = 0; region < laws.size(); ++region)
    if (Formula &source = laws[region].source; source.is_derived())
      source.expression = -interior_residual(region, exact_jet(source));

  std::deque<PoissonProblem::Boundary> boundaries = problem.boundaries;
  boundaries.push_back({"", BoundaryType::neumann});
  for (const PoissonProblem::Boundary &boundary : boundaries)
  {
    check_keys(boundary);
    parts.push_back({boundary.names, description_of(boundary)});
  }
  for (const auto &[place, measure] : domain.places())
    if (place.is_boundary())
      add_condition(place, boundaries[place.part], scope_of(geometry, problem, true));
  scan_data(tolerance);

  const Batches batches =
      domain.mesh() != nullptr
          ? domain.batches(
                Partitions(Partition(domain.box(), has_constant_data && !exact ? 1 : 12)).overlaid(data_rule))
          : domain.survey(16);
  check_data(batches);
  check_anchors(batches);
  if (floats && has_term())
    throw InputError(
        "Boundary all",
        "this equation needs a Dirichlet or Robin boundary, or a Reaction, to fix the level of u");
  if (floats)
    balance(batches, tolerance);
  estimate_size(batches);
  if (domain.mesh() != nullptr)
    examine_bodies(batches);
  if (domain.mesh() != nullptr)
    jumping_parts = parts_with_jumps(
        domain, dirichlet_data(), std::clamp(tolerance / 10, 1e-8, 1e-4) * scale + 1e-13 * std::abs(offset));
  has_infinite_energy = !jumping_parts.empty();
  if (!problem.exact_solution_judges)
    exact.reset();
  if (exact)
    check_exact_solution(batches, tolerance);
}

std::vector<Expression> PoissonEquation::exact_jet(const Formula &needed_for) const
{
  if (!exact)
    throw InputError(needed_for.key, "'exact' needs an 'Exact solution' in the section Equation");
  return jet_of(exact->expression, {domain.dimension(), Channels::laplacian});
}

void PoissonEquation::add_condition(const Place &place, const PoissonProblem::Boundary &boundary,
                                    const Scope &scope)
{
  const std::string section = "Boundary " + boundary.names;
  Condition &condition = conditions[place] = {
      boundary.type == BoundaryType::dirichlet,
      {section + "/Value", boundary.value, scope, true},
      {section + "/Coefficient", boundary.coefficient.empty() ? "0" : boundary.coefficient, scope}};

  if (boundary.type == BoundaryType::penalty)
    condition.coefficient.expression = 2. * beta(place);
  if (condition.value.is_derived())
    condition.value.expression = -boundary_residual(place, exact_jet(condition.value));
  else if (boundary.type >= BoundaryType::convection)
    condition.value.expression = beta(place) * g(place);
}

std::map<Place, Expression> PoissonEquation::dirichlet_data() const
{
  std::map<Place, Expression> data;
  for (const auto &[place, condition] : conditions)
    if (condition.is_essential)
      data[place] = condition.value.expression;
  return data;
}

bool PoissonEquation::has_kinks_or_corners() const
{
  return domain.n_regions() > 1 || (domain.mesh() != nullptr && has_reentrant_corner(*domain.mesh()));
}

Expression PoissonEquation::lower_order(const std::vector<Expression> &u) const
{
  return substitute({term},
                    [&](const Expression &node)
                    {
                      const bool is_unknown =
                          node.operation() == Operation::variable && node.variable().kind == Variable::jet;
                      return is_unknown ? std::optional(u.at(node.variable().index)) : std::nullopt;
                    })[0];
}

Expression PoissonEquation::normal_flux(const int region, const std::vector<Expression> &u) const
{
  Expression slope;
  for (int axis = 0; axis < domain.dimension(); ++axis)
    slope = slope + u[1 + axis] * normal(axis);
  return k(region) * slope;
}

Expression PoissonEquation::interior_residual(const int region, const std::vector<Expression> &u) const
{
  Expression residual = f(region) - c(region) * u[0] - lower_order(u) + k(region) * u[1 + domain.dimension()];
  for (int axis = 0; axis < domain.dimension(); ++axis)
    residual = residual + derivative(k(region), axis) * u[1 + axis];
  return residual;
}

Expression PoissonEquation::boundary_residual(const Place &place, const std::vector<Expression> &u) const
{
  return is_essential(place) ? g(place) - u[0] : g(place) - beta(place) * u[0] - normal_flux(place.region, u);
}

Expression PoissonEquation::energy_density(const Place &place, const std::vector<Expression> &u) const
{
  Expression slopes;
  for (int axis = 1; axis <= domain.dimension() && place.is_interior(); ++axis)
    slopes = slopes + u[axis] * u[axis];
  return k(place.region) * slopes / 2. + (mass(place) * u[0] / 2. - load(place)) * u[0];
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
} // namespace dealnn
