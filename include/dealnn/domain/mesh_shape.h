// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/mesh.h>

namespace dealnn
{
/// Whether the boundary turns inwards at a corner or an edge, where solutions are singular.
bool has_reentrant_corner(const Mesh &mesh);

/// For each cell, the first cell of the connected piece of the mesh that holds it.
std::vector<int> connected_pieces(const Mesh &mesh);
} // namespace dealnn
