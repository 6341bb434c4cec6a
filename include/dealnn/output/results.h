// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/driver/poisson_run.h>

namespace dealnn {
/// The entries of result.json that a summary holds.
nlohmann::json to_json(const Summary &summary);

std::string history_csv(const std::vector<Progress> &history);

/// The table that a run prints at its end, with the verdict and the notes as its last lines.
std::string summary_table(const Summary &summary);

/// What a run understood of its problem: the domain, and each condition as an equation.
std::string describe(const PoissonEquation &equation);

std::string version();
} // namespace dealnn
