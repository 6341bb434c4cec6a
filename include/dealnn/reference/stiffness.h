// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/equation/poisson.h>
#include <dealnn/reference/lagrange.h>

namespace dealnn
{
/// The integrals over the unit cell from which an affine element's matrix is summed, if its data are
/// constant.
struct UnitMatrices
{
  static const UnitMatrices &of(UnitCell unit, int degree);

  /// For each pair of axes in `axis_pairs`, the products of derivatives. Then the mass, and each face's.
  std::vector<Matrix> terms;
  Index mass_term;
  const Matrix &mass() const { return terms[mass_term]; }
  const Matrix &face_mass(const int face_index) const { return terms[mass_term + 1 + face_index]; }
  Vector integrals;
};

/// The entries of a symmetric matrix's lower triangle.
std::span<const std::array<int, 2>> axis_pairs(int dimension);

/// The bilinear form a(·,·) of a Poisson problem on each of this rank's elements.
class Stiffness
{
public:
  Stiffness(const PoissonEquation &equation, const ElementMesh &mesh, int degree);

  Matrix matrix(Index element) const;
  Vector diagonal(Index element) const;

  /// The matrix for the element's functions of degree 1.
  Matrix linear_matrix(Index element) const;

  /// Calls `use` for runs of this rank's elements, on all threads. `multiply` takes a column for each.
  void for_each_run(const std::function<void(Index first, Index count)> &use) const;
  void multiply(Index first, const ConstMatrixView &functions, MatrixView products) const;

  /// The integral of each basis function, on the elements of all ranks.
  Matrix volumes;

private:
  UnitCell unit;
  int degree;
  const UnitMatrices &stored;
  /// Each element's multiples of the stored terms, and what quadrature adds to them. Most need none.
  Matrix factors;
  std::vector<Matrix> added;
};
} // namespace dealnn
