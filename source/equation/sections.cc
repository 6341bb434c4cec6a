// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/domain/raw_mesh.h>
#include <dealnn/equation/sections.h>
#include <dealnn/formula/program.h>

#include <ranges>

namespace dealnn
{
namespace
{
/// One function of x cannot jump across a slit, so the planes of the first few divide the mesh.
struct Slits
{
  /// A number for each cell, which differs between the two sides of each such plane.
  std::vector<int> sides;
  bool are_all_parted = true;
};
Slits find_slits(const Mesh &mesh)
{
  constexpr std::size_t max_planes = 6;
  const double grain = 1e3 * mesh.box.resolution();
  std::set<std::vector<long long>> centres;
  std::vector<Points> planes;
  for (const Side &side : mesh.topology->sides)
  {
    if (side.neighbour >= 0)
      continue;
    const Points centre = MappedRule::whole(mesh.cells[side.element], side.face, 0).points;
    std::vector<long long> rounded(mesh.dimension());
    for (int axis = 0; axis < mesh.dimension(); ++axis)
      rounded[axis] = std::llround((centre.x(0, axis) - mesh.box.lower[axis]) / grain);
    const auto holds_centre = [&](const Points &plane)
    { return std::abs((centre.x - plane.x).cwiseProduct(plane.normals).sum()) < grain; };
    if (!centres.insert(rounded).second && planes.size() <= max_planes &&
        std::none_of(planes.begin(), planes.end(), holds_centre))
      planes.push_back(centre);
  }
  std::vector<int> sides(mesh.cells.size());
  for (const Points &plane : planes | std::views::take(max_planes))
    for (std::size_t cell = 0; cell < sides.size(); ++cell)
      sides[cell] =
          2 * sides[cell] +
          ((mesh.cells[cell].nodes.colwise().mean() - plane.x).cwiseProduct(plane.normals).sum() > 0 ? 1 : 0);
  return {sides, planes.size() <= max_planes};
}
} // namespace

std::map<int, int> claim_ids(const std::string &word, const std::vector<std::string> &sections,
                             const Names &names)
{
  const int n = static_cast<int>(sections.size());
  std::map<int, int> claims;
  int rest = n;
  for (int i = 0; i < n; ++i)
  {
    const std::string key = word + " " + sections[i];
    if (folded(sections[i]) == "all" && std::exchange(rest, i) == n)
      continue;
    for (const int id : ids_named(names, sections[i], key))
      if (const auto [first, is_new] = claims.emplace(id, i); !is_new)
        throw InputError(key, std::format("it claims a part of the mesh that '{} {}' claims too", word,
                                          sections[first->second]));
  }
  for (const auto &entry : names)
    for (const int id : entry.second)
      claims.emplace(id, rest);
  return claims;
}

Claims::Claims(Geometry given, std::vector<std::string> boundaries)
  : geometry(std::move(given)), boundaries(std::move(boundaries)),
    regions(geometry.mesh ? geometry.mesh->cells.size() : 1)
{
}

Claims::Claims(Geometry given, std::vector<std::string> boundaries, const std::vector<std::string> &materials)
  : Claims(std::move(given), std::move(boundaries))
{
  const std::map<int, int> claims = claim_ids("Material", materials, geometry.material_names);
  const Slits slits = geometry.mesh ? find_slits(*geometry.mesh) : Slits{{0}};
  are_slits_parted = slits.are_all_parted;
  sections.clear();
  // Numbered by their first cells, so that the order of the sections changes nothing.
  std::map<std::pair<int, int>, int> numbers;
  for (std::size_t cell = 0; cell < regions.size(); ++cell)
  {
    const int section = claims.at(geometry.mesh ? geometry.mesh->cells[cell].material : 0);
    const auto [entry, is_new] = numbers.emplace(std::pair(section, slits.sides[cell]), sections.size());
    if (is_new)
      sections.push_back(section);
    regions[cell] = entry->second;
  }
}

Constants constants_of(const std::string &text)
try
{
  return parse_constants(text);
}
catch (const InputError &error)
{
  throw InputError("Constants", error.what());
}

Formula::Formula(std::string the_key, std::string the_text, const Scope &scope, const bool may_be_derived)
  : key(std::move(the_key)), text(std::move(the_text))
{
  try
  {
    require(may_be_derived || !is_derived(),
            "'exact' can only be the whole of a source, a boundary's value or an initial value");
    if (!is_derived())
      set(parse_formula(text, scope));
  }
  catch (const InputError &error)
  {
    throw InputError(key, error.what());
  }
}

bool Formula::is_derived() const
{
  return folded(text) == "exact";
}

void check_values(const Formula &formula, const Sign sign, const Batches &batches,
                  const std::function<bool(const Place &)> &applies)
{
  const Program program({formula.expression});
  for (const Points &points : batches)
  {
    const Matrix values = applies(points.place) ? points.run(program) : Matrix();
    for (Index q = 0; q < values.rows(); ++q)
    {
      const double value = values(q, 0);
      const bool has_wrong_sign =
          (sign == Sign::positive && value <= 0) || (sign == Sign::not_negative && value < 0);
      if (has_wrong_sign || !std::isfinite(value))
        throw InputError(formula.key,
                         std::format("'{:.200}' gives {:.6g} at {}, but must be {}", formula.text,
                                     std::isnan(value) ? NAN : value, points.describe(q),
                                     has_wrong_sign
                                         ? (sign == Sign::positive ? "positive" : "zero or positive")
                                         : "a finite number"));
    }
  }
}
} // namespace dealnn
