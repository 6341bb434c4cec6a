// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/space/network.h>

namespace dealnn
{
/// A shallow, dense or residual net as a field that can be enclosed.
std::unique_ptr<Field> traced(const Network &network);
} // namespace dealnn
