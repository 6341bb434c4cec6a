// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/mesh.h>

namespace dealnn
{
/// The same geometry with the long cells of thin parts cut across. Elements keep their cell's shape when they
/// are refined, so without this the ends of a thin part could never be resolved. A mesh with hanging nodes is
/// kept, and so is one of simplices, whose long edges are split first.
Mesh with_stout_cells(Mesh mesh);
} // namespace dealnn
