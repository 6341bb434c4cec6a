// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/mesh.h>
#include <dealnn/formula/expression.h>

namespace dealnn
{
/// These give the same geometry in other cells, each of which keeps its material. Nothing is returned where
/// that cannot be done.

/// Cuts the long cells of thin parts across. Elements keep their cell's shape when they are refined, so
/// without this the ends of a thin part could never be resolved. A mesh with hanging nodes is kept, and so is
/// one of simplices, whose long edges are split first.
Mesh with_stout_cells(Mesh mesh);

/// Cuts a mesh of boxes at a plane across an axis.
std::optional<Mesh> cut_at_plane(const Mesh &mesh, int axis, double position);

/// Splits quadrilaterals into four triangles, and straight hexahedra into 24 tetrahedra.
std::optional<Mesh> as_simplices(const Mesh &mesh);

struct LevelCut
{
  Mesh mesh;
  /// How far the new faces miss the surface, as a share of its size. Zero for a plane.
  double misfit;
};

/// Cuts one material's simplices along the surface on which a smooth formula is zero, in at most so many
/// cells. Cells are bent to follow it.
std::optional<LevelCut> cut_at_zero(Mesh mesh, const Expression &level, int material, Index most_cells);
} // namespace dealnn
