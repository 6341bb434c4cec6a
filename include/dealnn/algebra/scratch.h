// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/matrix.h>

#include <cstdint>

#include <utility>

#include <vector>

namespace dealnn
{
/// Aligned memory that goes back to its thread's pool, so that a batch costs no page faults.
class Scratch
{
public:
  /// The numbers in a cache line.
  static constexpr Index line = 8;

  explicit Scratch(const Index size)
  {
    if (!pool().empty())
    {
      memory = std::move(pool().back());
      pool().pop_back();
    }
    if (memory.size() < size + line)
      memory.resize(size + line);
    next = memory.data() + line - reinterpret_cast<std::uintptr_t>(memory.data()) / sizeof(double) % line;
  }

  ~Scratch() { pool().push_back(std::move(memory)); }
  Scratch(const Scratch &) = delete;
  Scratch &operator=(const Scratch &) = delete;

  double *take(const Index size) { return std::exchange(next, next + size); }

  /// An odd number of cache lines for each column spreads a matrix over the cache's sets.
  static Index stride_for(const Index rows) { return (rows + line - 1) / line * line | line; }

private:
  static std::vector<Vector> &pool()
  {
    thread_local std::vector<Vector> unused;
    return unused;
  }

  Vector memory;
  double *next;
};
} // namespace dealnn
