// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/driver/solve.h>

namespace dealnn
{
/// The entries of result.json that a summary holds.
nlohmann::json to_json(const Summary &summary);

std::string history_csv(const std::vector<Progress> &history);

/// The network beside the reference, then residuals, errors and bounds.
std::string comparison_table(const Summary &summary);

/// A constructed network's constants, and its errors for each order. Empty for other networks.
std::string construction_table(const Summary &summary);

/// The last lines of a run: the verdict, and the notes.
std::string verdict(const Summary &summary);

/// What a run understood of its problem: the domain, and each condition as an equation.
std::string describe(const System &system);

std::string version();
} // namespace dealnn
