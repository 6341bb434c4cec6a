// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/domain/raw_mesh.h>
#include <dealnn/equation/sections.h>
#include <dealnn/formula/program.h>

#include <boost/pending/disjoint_sets.hpp>

#include <ranges>

namespace dealnn
{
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

Formula::Formula(std::string the_key, std::string the_text, const Scope &scope, const bool may_be_derived)
  : key(std::move(the_key)), text(std::move(the_text))
{
  try
  {
    require(may_be_derived || !is_derived(), "only a whole Source, Value or Initial velocity can be 'exact'");
    if (!is_derived())
      expression = parse_formula(text, scope);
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

bool has_reentrant_corner(const Mesh &mesh)
{
  constexpr double flat_cosine = 0.9; // Faces that bend less stand for a smooth boundary.
  const UnitCell unit = mesh.unit();
  const Numbering numbering = mesh.topology->number(1);
  std::multimap<int, Points> at_vertices;
  for (const Side &side : mesh.topology->sides)
  {
    if (side.neighbour >= 0)
      continue;
    constexpr double inset = 0.002; // A little inside the face, a point shows which way the face goes.
    const std::vector<Index> &vertices = unit.nodes_on(side.face, 1);
    const Matrix on_face = unit.nodes(1)(vertices, Eigen::all);
    const Matrix inside = ((1 - inset) * on_face).rowwise() + inset * on_face.colwise().mean();
    const Points corners = MappedRule::at(mesh.cells[side.element], side.face, inside).points;
    for (Index row = 0; const Index vertex : vertices)
    {
      const Points own = corners.subset({row++});
      const auto [first, last] = at_vertices.equal_range(numbering.nodes(vertex, side.element));
      for (auto other = first; other != last; ++other)
        if (own.normals.row(0).dot(other->second.normals.row(0)) < flat_cosine &&
            (other->second.x - own.x).row(0).dot((own.normals - other->second.normals).row(0)) >= 0)
          return true;
      at_vertices.emplace(numbering.nodes(vertex, side.element), own);
    }
  }
  return false;
}

std::vector<int> connected_pieces(const Mesh &mesh)
{
  boost::disjoint_sets_with_storage<> sets(mesh.cells.size());
  for (const Side &side : mesh.topology->sides)
    if (side.neighbour >= 0)
      sets.union_set(side.element, side.neighbour);
  std::vector<int> pieces(mesh.cells.size());
  std::map<std::size_t, int> first_cells;
  for (int cell = 0; cell < pieces.size(); ++cell)
    pieces[cell] = first_cells.emplace(sets.find_set(cell), cell).first->second;
  return pieces;
}
} // namespace dealnn
