// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/cell.h>
#include <dealnn/domain/partition.h>

namespace dealnn
{
/// Cuts a patch into pieces on which Gauss rules integrate what the partition describes, times a polynomial
/// of the given degree in the cell's coordinates. The cuts are exact where the cell is parallel to the axes.
std::vector<Piece> pieces_of(const Cell &cell, const Patch &patch, const Partition &partition,
                             int degree = 0);
} // namespace dealnn
