// SPDX-License-Identifier: LGPL-2.1-or-later
#include <dealnn/equation/poisson.h>

#include <algorithm>

namespace dealnn
{
void PoissonEquation::require_no_contact(const std::vector<int> &bodies) const
{
  // As a share of a cell, so that two meshes of one curved surface count too.
  constexpr double contact_gap = 1e-4;
  const Mesh &mesh = *domain.mesh();
  for (const Side &side : mesh.topology->sides)
  {
    const Place place = domain.place_of(side, *mesh.topology);
    if (!place.is_boundary() ||
        (!parts[place.part].names.empty() && folded(parts[place.part].names) != "all"))
      continue;
    const Cell &cell = mesh.cells[side.element];
    const Points face = MappedRule::whole(cell, side.face, 2).points;
    const double depth = mesh.measures[side.element] / face.weights.sum();
    const auto meets_other = [&](const Index q)
    {
      const auto found =
          mesh.locate((face.x.row(q) + contact_gap * depth * face.normals.row(q)).transpose(), 1e-12);
      return found && bodies[found->cell] != bodies[side.element];
    };
    for (Index q = 0; q < face.size(); ++q)
      if (meets_other(q))
        throw InputError(
            "Domain/Mesh file",
            std::format("two bodies touch or overlap at {}, but share no face, so no heat could "
                        "cross. Merge their nodes (in gmsh, by Coherence or BooleanFragments). If "
                        "they are meant to be apart, name those faces in a Boundary section",
                        face.describe(q)));
  }
}

bool PoissonEquation::is_constant_on_each(const std::vector<int> &bodies) const
{
  const Mesh &mesh = *domain.mesh();
  std::map<int, double> levels;
  const auto agrees = [&](const Place &place, const int cell)
  {
    const double weight = is_essential(place) ? 1 : *mass(place).constant(),
                 value = *(is_essential(place) ? g(place) : load(place)).constant();
    return weight == 0
               ? value == 0
               : std::abs(levels.emplace(bodies[cell], value / weight).first->second * weight - value) <=
                     1e-13 * std::abs(value);
  };
  const auto agrees_at = [&](const Side &side)
  {
    return agrees(domain.place_of(side, *mesh.topology), side.element) &&
           agrees({domain.region_of(side.element)}, side.element);
  };
  return has_constant_data && !has_term() && std::ranges::all_of(mesh.topology->sides, agrees_at);
}

void PoissonEquation::examine_bodies(const Batches &batches)
{
  const std::vector<int> bodies = connected_pieces(*domain.mesh());
  if (std::ranges::max(bodies) == 0)
    return;
  needs_mesh_windows = true;
  Integrands resistances;
  for (int region = 0; region < domain.n_regions(); ++region)
    resistances[{region}] = {1. / k(region)};
  // The energy norm if the bodies' levels were spread across the domain.
  const double if_joined =
      scale / domain.box().longest_side() * domain.measure() / std::sqrt(integrate(resistances, batches)[0]);
  least_energy_size = has_constant_solution ? 0 : if_joined * (is_constant_on_each(bodies) ? 1e-2 : 1e-8);
}
} // namespace dealnn
