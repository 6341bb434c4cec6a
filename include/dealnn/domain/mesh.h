// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/limits.h>
#include <dealnn/domain/topology.h>

#include <map>
#include <set>
#include <string>

namespace dealnn
{
/// Physical names and numbers, each with the boundary or material ids that it stands for.
using Names = std::map<std::string, std::set<int>>;

/// Cells with polynomial maps, in 1, 2 or 3 dimensions.
class Mesh
{
public:
  /// The topology's elements are the cells. Throws an InputError if one is inverted or has no volume.
  Mesh(std::vector<Cell> cells, std::shared_ptr<const Topology> topology);

  int dimension() const { return box.dimension(); }
  /// After the global refinements that were asked for.
  double n_refined_cells() const
  {
    return std::ldexp(static_cast<double>(cells.size()), dimension() * refinements);
  }

  UnitCell unit() const { return topology->unit; }

  /// Whether every cell is a box that is parallel to the axes.
  bool has_box_cells() const;

  /// The same geometry and names in other cells.
  Mesh with_cells(std::vector<Cell> other_cells, std::shared_ptr<const Topology> other_topology) const;

  struct Location
  {
    int cell;
    UnitPoint unit_point;
  };

  /// A cell that holds x or, failing that, misses it by at most `slack` of its size. A guess at the cell is
  /// tried first.
  std::optional<Location> locate(const Vector &x, double slack = 1e-9, int guess = -1) const;

  std::vector<Cell> cells;
  std::shared_ptr<const Topology> topology;
  std::vector<double> measures;
  Box box;
  Names boundary_names, material_names;
  /// How often the finite element reference halves the cells before it starts.
  int refinements = 0;
  /// The cells as the user counts them: after the global refinements, and before thin ones are cut.
  double n_given_cells;

private:
  struct Finder;
  std::shared_ptr<Finder> finder;
};

/// A box around a patch. For a curved cell it is that of sampled points.
Box box_around(const Cell &cell, const Patch &patch);
} // namespace dealnn
