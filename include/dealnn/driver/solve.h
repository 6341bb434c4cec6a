// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/assessment/judge.h>
#include <dealnn/driver/options.h>

#include <nlohmann/json_fwd.hpp>

namespace dealnn
{
/// A network with all that is known of it.
struct Solution
{
  std::shared_ptr<const Field> network;
  /// The network or, for a constructed one, its windowed polynomial, which is far cheaper to evaluate.
  std::shared_ptr<const Field> picture;
  Summary summary;
  std::vector<Progress> history;
  /// Empty or null where there is none.
  std::optional<History> reference;
  std::shared_ptr<const Field> indicator;
  /// Elements that resolve the solution, for pictures.
  std::shared_ptr<const Topology> elements;
  /// The contents of network.json. Empty for an ONNX model.
  std::function<nlohmann::json()> save;
  /// The bytes of network.onnx, given the text of network.json. Empty unless the windows follow the mesh.
  std::function<std::string(const std::string &)> to_onnx;
};

/// Audits, constructs or trains a network, as the options say, and judges it. Training goes on until the
/// tolerance is met or nothing more can be done.
Solution solve(const System &system, const Options &options);
} // namespace dealnn
