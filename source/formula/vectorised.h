// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/formula/operation.h>

#include <cstddef>

namespace dealnn
{
/// Sets n results by the processor's widest vectors. False, with nothing set, for an operation or for
/// arguments that those do not cover.
bool apply_vectorised(Operation operation, std::ptrdiff_t n, const double *a, const double *b,
                      double *result);
} // namespace dealnn
