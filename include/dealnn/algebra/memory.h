// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/limits.h>

#include <stdexcept>
#include <string>

namespace dealnn
{
/// The bytes that all ranks together may use: the least of the machine's memory, the control group's limit
/// and the process's. It does not change with the load, so that runs repeat.
double memory_limit();

/// What finite elements may plan with: their estimates are rough.
inline double usable_memory()
{
  return 0.8 * memory_limit();
}

/// Says what would not fit, and what to change. As after any std::domain_error, a run may go on without that.
struct TooLarge : std::domain_error
{
  using std::domain_error::domain_error;
};

/// Throws TooLarge unless so many bytes, over all ranks, are within the limit.
void require_memory(double bytes, const std::string &what, const std::string &advice);
} // namespace dealnn
