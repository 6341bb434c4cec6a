// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/output/vtu.h>

namespace dealnn
{
/// Cells of one VTK type, with named columns at their points.
struct VtuGrid
{
  /// The points, a row for each.
  Matrix x;
  Columns columns;
  /// A column for each cell.
  Eigen::MatrixXi connectivity;
  std::uint8_t type = 0;
};

/// In double precision, which deal.II's own writer lacks.
std::string vtu_text(const VtuGrid &grid);

/// The record that joins pieces with such columns.
std::string pvtu_text(const Columns &columns, const std::vector<std::string> &pieces);
} // namespace dealnn
