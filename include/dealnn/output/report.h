// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/output/plots.h>

#include <nlohmann/json_fwd.hpp>

namespace dealnn
{
/// What a run has to show. All text is plain.
struct Report
{
  std::string title;
  /// As they are printed.
  std::string problem, table, verdict;
  std::vector<Plot> plots;
};

/// A page that needs no other file and runs no script. The result's entries, with its parameters, come last.
std::string to_html(const Report &report, const nlohmann::json &result);
} // namespace dealnn
