// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/driver/flow_run.h>

namespace dealnn
{
/// Whether Network/File names an ONNX model, which is only judged.
bool is_audit(const Options &options);

Solution solve_by_audit(const PoissonEquation &equation, const Options &options, PoissonJudge &judge);
FlowSolution solve_by_audit(const FlowEquation &equation, const Options &options, FlowJudge &judge);
} // namespace dealnn
