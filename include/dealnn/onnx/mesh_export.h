// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/domain.h>

#include <filesystem>

namespace dealnn
{
constexpr const char *onnx_metadata_key = "dealnn.network";

/// An ONNX model of windows on the mesh, given the nodal values on each element. It finds each point's
/// element by itself. `saved`, the text of network.json, goes into the metadata under the key above, since
/// such a graph cannot be traced.
std::string to_onnx(const Domain &domain, const Topology &elements, int degree, const Matrix &values,
                    const std::string &saved);

/// That text, or an empty one for any other model.
std::string saved_network_in(const std::string &model);

/// Whether two models have the same nodes and, up to rounding, the same weights.
bool have_same_graph(const std::string &a, const std::string &b);
} // namespace dealnn
