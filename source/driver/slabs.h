// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/driver/options.h>
#include <dealnn/equation/flow.h>

namespace dealnn
{
/// The times at which the slabs end: those of the saved flow if there is one, and otherwise by the flow's
/// scales and its data. A steady flow has one slab, which ends at zero.
std::vector<double> slab_ends(const FlowEquation &equation, const NetworkOptions &options);
} // namespace dealnn
