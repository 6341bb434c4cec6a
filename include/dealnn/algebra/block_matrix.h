// SPDX-License-Identifier: LGPL-2.1-or-later

#pragma once

#include <dealnn/algebra/sparse.h>

#include <map>
#include <vector>

namespace dealnn
{
/// Consecutive unknowns. Two ranges of one system are equal or disjoint.
struct Range
{
  Index start, size;

  bool operator==(const Range &) const = default;
};

/// Ranges in ascending order.
using Support = std::vector<Range>;

Index size_of(const Support &support);

/// A square matrix of dense blocks. If it is symmetric, only the lower ones are stored. It is the sum of what
/// the ranks add.
class BlockMatrix
{
public:
  explicit BlockMatrix(const Index size, const bool is_symmetric = true)
    : size(size), is_symmetric(is_symmetric)
  {
  }

  /// Adds a matrix, or its lower triangle, whose rows and columns are those of the support.
  void add(const Support &support, const Matrix &local);

  Vector diagonal() const;

  /// Factors the matrix with `shift` added to its diagonal. Null if that is singular or, for a symmetric one,
  /// not positive definite.
  std::unique_ptr<Inverse> invert(const Vector &shift) const;

private:
  /// The first unknowns of the blocks, in an order that keeps the factor sparse.
  std::vector<Index> ordered_starts() const;

  Index size;
  bool is_symmetric;
  /// By first column, then by first row.
  std::map<Index, std::map<Index, Matrix>> blocks;
};
} // namespace dealnn
