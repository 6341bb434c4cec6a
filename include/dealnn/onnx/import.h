// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/limits.h>
#include <dealnn/field/field.h>

#include <filesystem>
#include <memory>

namespace dealnn
{
/// An ONNX model as a field with exact derivatives in double precision. `channels` gives the number of
/// inputs.
///
/// The model has one input and one output, or one for each coordinate and component. Outputs named region_0,
/// region_1, … are the pieces of `n_regions` regions. Throws an InputError for anything unsupported,
/// malformed or too large.
std::unique_ptr<Field> read_onnx(const std::filesystem::path &file, const Channels &channels,
                                 int n_components, int n_regions = 1);
} // namespace dealnn
