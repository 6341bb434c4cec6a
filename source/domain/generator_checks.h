// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>

namespace dealnn
{
/// Throws an InputError for a list of the wrong length, a count of zero or too many cells. deal.II checks
/// them only in its debug build.
void check_generator(const std::string &name, const std::string &arguments, int dimension);
} // namespace dealnn
