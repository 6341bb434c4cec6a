// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/equation/poisson.h>
#include <dealnn/reference/element_mesh.h>

namespace dealnn
{
/// ElementMesh::refined for a Poisson problem. Simplices at a singular corner or edge are not halved but cut
/// close to it, which leaves them long along an edge, as the solution is.
std::optional<ElementMesh> graded(const PoissonEquation &equation, const ElementMesh &mesh,
                                  const Vector &indicators, double share, Index max_elements);
} // namespace dealnn
