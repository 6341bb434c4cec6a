// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/equation/system.h>
#include <dealnn/reference/element_mesh.h>

namespace dealnn
{
/// ElementMesh::refined for a system. Simplices at a singular corner or edge are not halved but cut
/// close to it, which leaves them long along an edge, as the solution is. Periodic faces stay alike.
std::optional<ElementMesh> graded(const System &system, const ElementMesh &mesh, const Vector &indicators,
                                  double share, Index max_elements);

/// The mesh after its global refinements, and with enough elements for an estimate to mean something.
ElementMesh first_elements(const Domain &domain);
} // namespace dealnn
