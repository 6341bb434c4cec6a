// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/limits.h>
#include <dealnn/reference/element_field.h>

#include <nlohmann/json_fwd.hpp>

namespace dealnn
{
/// The contents of network.json for windows on the mesh: a continuous field, with its cells.
nlohmann::json to_json(const ElementField &field);

bool has_mesh_windows(const nlohmann::json &file);

/// Throws an InputError if the file is damaged, or is for other cells than the domain's.
std::shared_ptr<const ElementField> element_field_from_json(const nlohmann::json &file, const Domain &domain,
                                                            int n_components = 1);
} // namespace dealnn
