// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/equations/poisson/equation.h>
#include <dealnn/reference/two_level.h>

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
class Stiffness final : public ElementMatrices
{
public:
  Stiffness(const PoissonEquation &equation, const ElementMesh &mesh, int degree);

  Matrix matrix(Index element) const override;
  Vector diagonal(Index element) const override;
  Matrix linear_matrix(Index element) const override;
  void multiply(Index first, const ConstMatrixView &functions, MatrixView products) const override;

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
