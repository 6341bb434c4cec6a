// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/domain/mesh_shape.h>
#include <dealnn/equation/system.h>
#include <dealnn/formula/program.h>

namespace dealnn
{
std::vector<int> System::separate_bodies()
{
  constexpr double contact_gap = 1e-4; // Of a cell, so that two meshes of one curved surface count too.
  const Mesh &mesh = *domain.mesh();
  std::vector<int> bodies = connected_pieces(mesh);
  if (std::ranges::max(bodies) == 0)
    return bodies;
  needs_mesh_windows = true;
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
            std::format("two bodies touch or overlap at {}, but share no face, so nothing could "
                        "cross. Merge their nodes (in gmsh, by Coherence or BooleanFragments). If "
                        "they are meant to be apart, name those faces in a Boundary section",
                        face.describe(q)));
  }
  return bodies;
}

void System::require_held(const std::vector<int> &bodies) const
{
  constexpr double rounding = 1e-13;
  // What costs no energy is affine, as a rigid motion is. So these fields' strains and mismatches tell.
  const Mesh &mesh = *domain.mesh();
  std::vector<Expressions> fields;
  for (int component = 0; component < n_components(); ++component)
    for (int axis = -1; axis < dimension(); ++axis)
      if (!domain.periodic().contains(axis))
        fields.emplace_back(n_components())[component] =
            axis < 0 ? 1. : (coordinate(axis) - mesh.box.centre()[axis]) / mesh.box.longest_side();
  std::map<Place, Program> programs;
  for (const Place &place : places)
  {
    Expressions roots;
    for (const Expressions &field : fields)
    {
      roots.append_range(place.is_boundary() ? held_part(place, field)
                                             : energy_roots(State(place, channels(), field)));
      roots.append_range(sqrt(mass(place)) * field);
    }
    programs.emplace(place, Program(roots));
  }

  const auto n = std::ssize(fields);
  std::map<int, std::map<Place, Matrix>> grams;
  for (const Side &side : mesh.topology->sides)
    for (const Place &place : {domain.place_of(side, *mesh.topology), Place{domain.region_of(side.element)}})
      if (programs.contains(place) && side.neighbour < 0)
      {
        const Points points =
            MappedRule::whole(mesh.cells[side.element], place.is_boundary() ? side.face : -1, 2).points;
        const Matrix roots = points.weights.cwiseSqrt().asDiagonal() * points.run(programs.at(place));
        add_gram(roots.reshaped(roots.size() / n, n), 1,
                 grams[bodies[side.element]].try_emplace(place, Matrix::Zero(n, n)).first->second);
      }
  for (const auto &[body, by_place] : grams)
  {
    Matrix sum = -rounding * Matrix::Identity(n, n);
    for (const Matrix &gram : by_place | std::views::values)
      sum += gram / (gram.trace() + 1e-300);
    if (!factor_cholesky(sum))
      throw InputError("Boundary all",
                       std::format("the body at {} can move freely, so there is no single solution. "
                                   "Hold it on enough faces",
                                   Points(mesh.cells[body].nodes).describe(0)));
  }
}
} // namespace dealnn
