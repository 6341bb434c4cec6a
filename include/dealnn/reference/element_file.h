// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/reference/element_field.h>

#include <nlohmann/json_fwd.hpp>

namespace dealnn
{
/// A flux of one degree more must stay accurate to rounding.
constexpr int max_mesh_degree = 7;

/// The contents of network.json for windows on the mesh: a continuous scalar field, with its cells.
nlohmann::json to_json(const ElementField &field);

bool has_mesh_windows(const nlohmann::json &file);

/// Throws an InputError if the file is damaged, or is for other cells than the domain's.
std::shared_ptr<const ElementField> element_field_from_json(const nlohmann::json &file, const Domain &domain);
} // namespace dealnn
