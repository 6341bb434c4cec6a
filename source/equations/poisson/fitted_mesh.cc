// SPDX-License-Identifier: LGPL-2.1-or-later
#include "switches.h"

#include <dealnn/domain/cutting.h>
#include <dealnn/domain/jump_search.h>
#include <dealnn/equations/poisson/fitted_mesh.h>

#include <boost/pending/disjoint_sets.hpp>

#include <algorithm>
#include <ranges>

namespace dealnn
{
namespace
{
constexpr int max_switches = 400;
constexpr Index fitting_growth = 3, fitting_cells = 20000, fitting_cells_in_3d = 30000;

Points centre_of(const Cell &cell)
{
  return Points(cell.at(cell.unit().centre().head(cell.dimension()).transpose()));
}

/// While it works, a cell's material is its group.
class Fitter
{
public:
  Fitter(const Mesh &given, const std::vector<int> &numbers,
         const std::vector<std::vector<Expression>> &formulas)
    : mesh(given), given(given), formulas(formulas),
      most_cells(fitting_growth * std::ssize(given.cells) +
                 (given.dimension() == 3 ? fitting_cells_in_3d : fitting_cells))
  {
    std::map<std::pair<int, int>, int> known;
    for (const auto &[cell, region] : std::views::zip(mesh.cells, numbers))
    {
      const auto [entry, is_new] = known.emplace(std::pair(region, cell.material), groups.size());
      if (is_new)
        groups.push_back({{region, formulas[region]}, cell.material});
      cell.material = entry->second;
    }
  }

  std::optional<FittedMesh> run()
  {
    int n_switches = 0;
    for (int group = 0; group < groups.size(); ++group)
      while (const std::optional<Switch> next = next_switch(group))
      {
        if (++n_switches > max_switches || !cut(next->level, group))
          return result();
        divide(group, *next);
      }
    for (const Group &group : groups)
      for (const auto &[axis, position] : planes_of_layers(group.formulas[0], mesh.box))
        if (std::optional<Mesh> finer = mesh.has_box_cells() && std::ssize(mesh.cells) < most_cells
                                            ? cut_at_plane(mesh, axis, position)
                                            : std::nullopt)
        {
          mesh = std::move(*finer);
          has_layers = true;
        }
    return result();
  }

private:
  struct Group : FittedMesh::Region
  {
    int material;
  };

  auto cells_of(const int group)
  {
    return mesh.cells | std::views::filter([=](const Cell &cell) { return cell.material == group; });
  }

  std::optional<Switch> next_switch(const int group)
  {
    const Expression &formula = groups[group].formulas[0];
    if (!may_jump_in(Program({formula}), mesh.box))
      return std::nullopt;
    Batches nodes;
    for (const Cell &cell : cells_of(group))
      nodes.emplace_back(cell.nodes);
    return first_switch(formula, concatenate(nodes).x);
  }

  bool cut(const Expression &level, const int group)
  try
  {
    constexpr double curved = 1.02, straight = 1 - 1e-10; // Room for a bulge; a mere touch is no crossing.
    const Program program({level});
    const auto is_crossed = [&](const Cell &cell)
    {
      const Enclosure own =
          program.enclose({box_around(cell, {}).coordinates(cell.degree > 1 ? curved : straight).data()})[0];
      return own.lower < 0 && own.upper > 0;
    };
    if (std::ranges::none_of(cells_of(group), is_crossed))
      return true;

    std::optional<Mesh> finer;
    if (const std::optional<Vector> slopes = slopes_of(level, mesh.dimension());
        slopes && (slopes->array() != 0).count() == 1 && mesh.has_box_cells())
    {
      int axis = 0;
      slopes->cwiseAbs().maxCoeff(&axis);
      const Vector start = mesh.box.centre();
      finer = cut_at_plane(mesh, axis,
                           start[axis] - Points(start.transpose()).run(program)(0, 0) / (*slopes)[axis]);
    }
    else if (std::optional<Mesh> simplices = mesh.unit().is_simplex ? mesh : as_simplices(mesh))
      if (std::optional<LevelCut> done = cut_at_zero(std::move(*simplices), level, group, most_cells))
      {
        finer = std::move(done->mesh);
        misfit = std::max(misfit, done->misfit);
      }
    if (!finer || std::ssize(finer->cells) > 2 * most_cells)
      return false;
    mesh = std::move(*finer);
    return true;
  }
  catch (const InputError &)
  {
    // A sliver has no volume.
    return false;
  }

  void divide(const int group, const Switch &at)
  {
    const Group whole = groups[group];
    const Program program({at.level});
    std::array numbers{-1, -1};
    for (Cell &cell : mesh.cells)
    {
      if (cell.material != group)
        continue;
      const int side = centre_of(cell).run(program)(0, 0) < 0 ? 0 : 1;
      if (numbers.at(side) < 0)
      {
        numbers.at(side) = numbers.at(1 - side) < 0 ? group : static_cast<int>(groups.size());
        (numbers.at(side) == group ? groups[group] : groups.emplace_back(whole)).formulas = substitute(
            whole.formulas,
            [&](const Expression &node)
            {
              return node.identity() == at.node.identity() ? std::optional(at.sides.at(side)) : std::nullopt;
            });
      }
      cell.material = numbers.at(side);
    }
  }

  /// A region is a connected set of cells with the same formulas, or all of a given region that is not
  /// divided.
  std::optional<FittedMesh> result() const
  {
    const auto are_alike = [](const Group &a, const Group &b)
    {
      return a.origin == b.origin &&
             std::ranges::equal(a.formulas, b.formulas, {}, &Expression::identity, &Expression::identity);
    };
    std::set<int> divided;
    for (const Group &a : groups)
      for (const Group &b : groups)
        if (a.origin == b.origin && a.formulas[0].identity() != b.formulas[0].identity())
          divided.insert(a.origin);
    if (divided.empty() && !has_layers)
      return std::nullopt;

    const auto group_of = [&](const std::size_t cell) -> const Group &
    { return groups[mesh.cells[cell].material]; };
    boost::disjoint_sets_with_storage<> sets(mesh.cells.size());
    for (const Side &side : mesh.topology->sides)
      if (side.neighbour >= 0 && are_alike(group_of(side.element), group_of(side.neighbour)))
        sets.union_set(side.element, side.neighbour);
    FittedMesh fitted{mesh, {}, {}, misfit};
    std::map<Index, int> numbers;
    for (std::size_t cell = 0; cell < mesh.cells.size(); ++cell)
    {
      const Group &group = group_of(cell);
      const bool is_divided = divided.contains(group.origin);
      const auto [entry, is_new] = numbers.emplace(
          is_divided ? static_cast<Index>(sets.find_set(cell)) : -1 - group.origin, numbers.size());
      if (is_new)
        fitted.regions.push_back({group.origin, is_divided ? group.formulas : formulas[group.origin]});
      fitted.numbers.push_back(entry->second);
      fitted.mesh.cells[cell].material = group.material;
    }
    const double growth = static_cast<double>(mesh.cells.size()) / static_cast<double>(given.cells.size());
    fitted.mesh.refinements = std::max(0, given.refinements - std::ilogb(growth) / mesh.dimension());
    return is_faithful(fitted) ? std::optional(std::move(fitted)) : std::nullopt;
  }

  /// A layer that is hardly thicker than the misfit would have moved off its formula.
  bool is_faithful(const FittedMesh &fitted) const
  {
    constexpr double rounding = 1e-9, wrong_share = 1e-4; // Of the volume on which the formulas agree.
    constexpr int rule_degree = 5;
    std::vector<Program> both;
    both.reserve(fitted.regions.size());
    for (const FittedMesh::Region &region : fitted.regions)
      both.emplace_back(std::vector{region.formulas[0], formulas[region.origin][0]});
    Array balance = Array::Zero(std::ssize(both));
    for (const auto &[cell, region] : std::views::zip(fitted.mesh.cells, fitted.numbers))
    {
      const Points points = MappedRule::whole(cell, -1, rule_degree).points;
      const Eigen::ArrayXXd values = points.run(both[region]);
      balance[region] += ((values.col(0) - values.col(1)).abs() <= rounding * values.col(1).abs())
                             .select(wrong_share * points.weights.array(), -points.weights.array())
                             .sum();
    }
    return (balance > 0).all();
  }

  Mesh mesh;
  const Mesh &given;
  const std::vector<std::vector<Expression>> &formulas;
  Index most_cells;
  std::vector<Group> groups;
  double misfit = 0;
  bool has_layers = false;
};
} // namespace

std::optional<FittedMesh> fit_to_jumps(const Mesh &mesh, const std::vector<int> &numbers,
                                       const std::vector<std::vector<Expression>> &formulas)
{
  const auto may_jump = [&](const auto &own)
  {
    return may_jump_in(Program({own[0]}), mesh.box) ||
           (!planes_of_layers(own[0], mesh.box).empty() && mesh.has_box_cells());
  };
  return std::ranges::any_of(formulas, may_jump) ? Fitter(mesh, numbers, formulas).run() : std::nullopt;
}
} // namespace dealnn
