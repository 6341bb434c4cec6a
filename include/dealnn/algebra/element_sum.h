// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/sparse.h>

#include <functional>

namespace dealnn
{
/// A sparse matrix as the sum of small dense ones. Each rank sets those of its own elements.
class ElementSum
{
public:
  ElementSum(const Index size, const Index n_elements) : size(size), elements(n_elements) {}

  struct Element
  {
    /// Rows and columns with a negative index are left out.
    std::vector<int> indices;
    Matrix matrix;
  };

  /// This rank's part, or its lower triangle.
  SparseMatrix assembled(bool is_lower) &&;

  using Solver = std::function<std::unique_ptr<Inverse>(ElementSum &&shared)>;

  /// Eliminates the unknowns that only one element has, on all threads, and leaves the rest to a solver. At
  /// high degrees those are most. Null if the rest, or an element's own block, is singular.
  std::unique_ptr<Inverse> condensed(const Solver &solver) &&;

  /// The same with the Cholesky or the LU factor of the rest.
  std::unique_ptr<Inverse> factored(bool is_definite) &&;

  Index size;
  std::vector<Element> elements;
};
} // namespace dealnn
