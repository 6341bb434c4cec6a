// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/theory/windowed_polynomial.h>

namespace dealnn
{
/// The errors in W^{k,2}, for k up to `order`, of the L² projection of a function onto deal.II's continuous
/// Q_p on a grid. Derivatives are taken cell by cell. Nothing is returned above three dimensions or for too
/// many unknowns.
std::optional<Vector> projection_errors(const Differentiable &function, const WindowGrid &grid, int degree,
                                        int order);

/// The grid's cells as a mesh; in four dimensions, those of its first three axes.
Mesh mesh_of(const WindowGrid &grid);
} // namespace dealnn
