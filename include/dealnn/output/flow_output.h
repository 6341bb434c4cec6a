// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/driver/flow_run.h>
#include <dealnn/output/vtu.h>

namespace dealnn
{
/// What a run understood of its problem: the domain, the Reynolds number, and each condition as an equation.
std::string describe(const FlowEquation &equation);

/// The network, the reference, their difference and the size of the momentum residual at one time. The
/// arguments must outlive it.
ColumnSource flow_columns(const FlowEquation &equation, const FlowSolution &solution, double time);

/// solution.vtu at the end time and, for an unsteady flow, a series with its solution.pvd.
Files flow_pictures(const FlowEquation &equation, const FlowSolution &solution);
} // namespace dealnn
