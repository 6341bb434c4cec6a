// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/equation/system.h>
#include <dealnn/parameters/keys.h>
#include <dealnn/parameters/text.h>

namespace dealnn
{
System::System(const Claims &claims, std::vector<Unknown> given, const std::string &constants,
               const double end_time)
  : domain(claims.geometry, claims.regions,
           claim_ids("Boundary", claims.boundaries, claims.geometry.boundary_names)),
    sections(claims.sections), unknowns(std::move(given)), end_time(end_time),
    needs_mesh_windows(!claims.are_slits_parted),
    length((domain.box().upper - domain.box().lower).minCoeff()),
    origins(std::from_range, std::views::iota(0, domain.n_regions())),
    scope{constants_of(constants), dimension(), false, is_unsteady()}
{
  require_within("Equation/End time", end_time, {0});
  if (is_unsteady() && domain.n_regions() > 1)
    throw InputError("Equation/End time", "a problem in time has one material, and no slit");
  for (int first = 0; Unknown &unknown : unknowns)
    unknown.first = std::exchange(first, first + unknown.size);
  initial.resize(n_components());
  for (const Place &place : domain.places() | std::views::keys)
    if (place.part != Domain::periodic_part)
      places.push_back(place);
  for (const std::string &names : claims.boundaries)
  {
    if (!domain.periodic().empty() && domain.boundary_measure(parts.size()) == 0 && folded(names) != "all")
      throw InputError("Boundary " + names, "all of these faces are periodic, so they take no condition");
    parts.push_back({names});
  }
  parts.emplace_back();
}

void System::expect(const Formula &formula, const Sign sign, std::function<bool(const Place &)> applies)
{
  checks.emplace_back([formula, sign, applies = std::move(applies)](const Batches &batches)
                      { check_values(formula, sign, batches, applies); });
}

Expressions System::read(const std::string &key, const std::string &text, const int size, const Place &where,
                         const Sign sign, const std::function<Expressions()> &derive)
{
  if (derive && folded(text) == "exact")
    return derive();
  const std::vector<std::string> pieces =
      size == 1 || folded(text) == "0" ? std::vector(size, text) : split_list(text, ';');
  if (pieces.size() != size)
    throw InputError(
        key, std::format("it needs {} components, separated by ';', and has {}", size, pieces.size()));
  scope.has_normal = where.is_boundary();
  Expressions components;
  for (const std::string &piece : pieces)
  {
    const Formula formula(key, piece, scope);
    expect(formula, sign, [=](const Place &place)
           { return where.is_boundary() ? place.part == where.part : place == where; });
    components.push_back(formula.expression);
  }
  return components;
}

void System::read_exact_solution(const std::string &text)
{
  for (int region = 0; region < domain.n_regions() && !text.empty(); ++region)
    exact = read("Equation/Exact solution", text, n_components(), {region});
}

State System::exact_state(const Place &place, const std::string &needed_for) const
{
  if (exact.empty())
    throw InputError(needed_for, "'exact' needs an 'Exact solution' in the section Equation");
  return {place, channels(), exact};
}
} // namespace dealnn
