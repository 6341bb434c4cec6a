// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/element_sum.h>
#include <dealnn/equations/poisson/residual.h>
#include <dealnn/equations/poisson/stiffness.h>

namespace dealnn
{
/// The bilinear form a(·,·) of a Poisson problem on Lagrange elements, ready to solve with.
class EllipticSystem
{
public:
  EllipticSystem(const PoissonEquation &equation, const ElementMesh &mesh, int degree);

  /// Adds the function that vanishes on the Dirichlet boundary and makes a(sum, w) = loads · w for all such
  /// w. All three have a column per element, and `given` may jump between elements.
  ///
  /// An iterative solve leaves the share `accuracy` of the error that elements of degree 1 cannot remove. For
  /// those functions w the equation always holds.
  Matrix solve(const Matrix &loads, const Matrix &given, double accuracy) const;

  /// a(v, ·) and a(v, v) on each element.
  Matrix apply(const Matrix &v) const;
  Vector energies(const Matrix &v) const { return apply(v).cwiseProduct(v).colwise().sum(); }

  Matrix zero() const { return Matrix::Zero(space.n_local(), space.mesh.size()); }

  /// Adds a rule's share of a residual's load to its element's column.
  void add_load(const ElementRule &rule, const Matrix &residual, VectorView load) const;

  /// The source that must be taken from the loads where nothing fixes the level of u.
  double excess(const Matrix &loads) const { return floats ? loads.sum() / volumes.sum() : 0; }

  const LagrangeSpace space;
  /// The Dirichlet data, by unknown.
  const std::map<int, double> fixed;
  const Stiffness stiffness;
  const Matrix &volumes = stiffness.volumes;

private:
  bool floats;
  std::vector<int> free_unknowns;
  /// One of the two is null.
  std::unique_ptr<Inverse> inverse;
  std::unique_ptr<TwoLevel> iteration;
};
} // namespace dealnn
