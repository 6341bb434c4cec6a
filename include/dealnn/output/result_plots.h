// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/driver/options.h>
#include <dealnn/output/plots.h>

namespace dealnn
{
/// The convergence history, and each measured error beside its bound, from the entries of result.json.
std::vector<Plot> result_plots(const nlohmann::json &result, const std::vector<Progress> &history);
} // namespace dealnn
