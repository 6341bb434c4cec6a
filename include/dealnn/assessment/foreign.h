// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/domain.h>
#include <dealnn/field/field.h>

namespace dealnn
{
/// Quadrature for a field of unknown make on a mesh, which is only ever evaluated inside its cells.
///
/// Cells are probed on a fine grid. Where the field is no polynomial of modest degree on a patch, the patch
/// is halved, and the partition follows. A feature that lies wholly between the first probes, some 400 along
/// each axis of a plane domain, is not seen.
Partition partition_for(const Field &field, const Domain &domain);
} // namespace dealnn
