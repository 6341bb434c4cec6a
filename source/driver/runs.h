// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/driver/solve.h>

namespace dealnn
{
Solution solve_by_training(Judge &judge, const Options &options);

/// Builds an explicit network for each component, from the exact solution or else from the reference.
Solution solve_by_construction(Judge &judge, const Options &options);

/// Whether Network/File names an ONNX model, which is only judged.
bool is_audit(const Options &options);
Solution solve_by_audit(Judge &judge, const Options &options);

/// The first key that asks for something that only boxes offer. Empty if there is none.
std::string key_for_boxes(bool has_energy, const Options &options);

/// Whether a network without a file gets windows that follow the mesh, by the options or by default.
bool prefers_mesh_windows(const System &system, const Options &options);

/// `saved` is null, or the contents of a network.json to go on from.
Solution solve_with_mesh_windows(Judge &judge, const Options &options, const nlohmann::json *saved);

/// The times at which the slabs end: those of the saved network if there is one, and otherwise by the
/// system's scales and its data. A steady problem has one slab, which ends at zero.
std::vector<double> slab_ends(const System &system, const NetworkOptions &options);
} // namespace dealnn
