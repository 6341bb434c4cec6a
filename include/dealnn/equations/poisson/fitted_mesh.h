// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/mesh.h>
#include <dealnn/formula/expression.h>

namespace dealnn
{
/// A mesh that is cut where formulas jump, so that the jumps become interfaces between regions.
struct FittedMesh
{
  struct Region
  {
    /// The given region that it is part of, and that region's formulas without the switches that are decided.
    int origin;
    std::vector<Expression> formulas;
  };

  Mesh mesh;
  /// By cell.
  std::vector<int> numbers;
  std::vector<Region> regions;
  /// How far curved interfaces miss the jumps, as a share of their size.
  double misfit = 0;
};

/// Follows the switches of each region's first formula, as far as it can. `numbers` has each cell's region.
/// Nothing is returned if that changes nothing.
std::optional<FittedMesh> fit_to_jumps(const Mesh &mesh, const std::vector<int> &numbers,
                                       const std::vector<std::vector<Expression>> &formulas);
} // namespace dealnn
