// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/driver/solve.h>
#include <dealnn/output/vtu.h>

namespace dealnn
{
/// The network, the reference, their difference and the system's own pictures at one time. The arguments must
/// outlive it.
ColumnSource columns_of(const System &system, const Solution &solution, double time);

/// solution.vtu at the end time and, if there is time, a series with its solution.pvd.
Files picture_files(const System &system, const Solution &solution);
} // namespace dealnn
