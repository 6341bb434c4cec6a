// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace dealnn
{
/// The bytes of an ONNX model (opset 13, doubles) for the contents of a network.json. Its input x has a row
/// of physical coordinates for each point. Empty for a network of more than double precision.
std::string to_onnx(const nlohmann::json &network);
} // namespace dealnn
