// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/driver/solve.h>

namespace dealnn
{
/// Whether the options leave it open that the network gets windows that follow the mesh.
bool may_get_mesh_windows(bool has_energy, const Options &options);

/// Judges a field of the domain's own cells, with a reference and a bound on its elements.
Summary assess_on_its_elements(const ElementField &field, Judge &judge);
} // namespace dealnn
