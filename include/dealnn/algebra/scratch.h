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

  ~Scratch()
  {
    if (memory.size() <= most_kept)
      pool().push_back(std::move(memory));
  }
  Scratch(const Scratch &) = delete;
  Scratch &operator=(const Scratch &) = delete;

  double *take(const Index size) { return std::exchange(next, next + size); }

  /// An odd number of cache lines for each column spreads a matrix over the cache's sets.
  static Index stride_for(const Index rows) { return (rows + line - 1) / line * line | line; }

private:
  static constexpr Index most_kept = 1 << 22;

  static std::vector<Vector> &pool()
  {
    thread_local std::vector<Vector> unused;
    return unused;
  }

  Vector memory;
  double *next;
};

/// A matrix in such memory, whose columns all start on cache lines: BLAS's small kernels then gain a fifth.
class AlignedMatrix : private Scratch, public Eigen::Map<Matrix, 0, Eigen::OuterStride<>>
{
public:
  AlignedMatrix(const Index rows, const Index columns)
    : Scratch(stride_for(rows) * columns), Map(take(0), rows, columns, stride_for(rows))
  {
  }
};
} // namespace dealnn
