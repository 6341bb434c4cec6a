// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/parameters/input_error.h>

#include <cstdint>
#include <string>
#include <sys/mman.h>
#include <unistd.h>

namespace dealnn
{
/// Hands the bytes to a reader as a file. Refusing them with an InputError is its only way out.
template<typename Read>
int fuzz_file(const std::uint8_t *bytes, const std::size_t size, const Read &read)
{
  static const int file = memfd_create("input", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, bytes, size, 0) != static_cast<ssize_t>(size))
    std::abort();
  try
  {
    read("/proc/self/fd/" + std::to_string(file));
  }
  catch (const InputError &)
  {
  }
  return 0;
}
} // namespace dealnn
