// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/element_sum.h>
#include <dealnn/equation/poisson.h>
#include <dealnn/formula/program.h>
#include <dealnn/reference/lagrange.h>

namespace dealnn
{
/// What a field v leaves of a Poisson problem: the load ℓ(w) = ∫(r w + e·∇w) + ∮r w, with the faces' integral
/// over natural boundaries and interfaces. Where v and k are smooth, r is the strong residual and e is zero,
/// so that nothing large has to cancel. Otherwise e = −k∇v.
class Residual
{
public:
  /// A null field stands for zero.
  Residual(const PoissonEquation &equation, const Field *field, bool may_be_strong = true);

  enum Column
  {
    diffusion,
    mass,
    r,
    e
  };

  /// The columns above for the jet that ElementMesh::visit gives. Those of e may be missing.
  Matrix at(const Points &points, const Matrix &jet) const;

  /// The field's share of the flux through the boundary: k ∂v/∂n where the residual is strong.
  Vector own_flux(const Points &points, const Matrix &jet) const;

  Channels::Kind kind() const { return is_strong ? Channels::laplacian : Channels::gradient; }

  const Field *field;
  bool is_strong;

private:
  std::map<Place, Program> programs, fluxes;
};

/// The bilinear form a(·,·) of a Poisson problem on Lagrange elements, ready to solve with.
class EllipticSystem
{
public:
  /// An iterative solve lowers the residual by the factor `accuracy`.
  EllipticSystem(const PoissonEquation &equation, const ElementMesh &mesh, int degree, double accuracy);

  /// Adds the function that vanishes on the Dirichlet boundary and makes a(sum, w) = loads · w for all such
  /// w. All three have a column per element, and `given` may jump between elements.
  Matrix solve(const Matrix &loads, const Matrix &given) const;
  Matrix solve(const Matrix &loads) const { return solve(loads, zero()); }

  /// From now on `solve` with no given function inverts the form plus these matrices of this rank's elements.
  /// False if that is singular.
  bool factor_with(const std::vector<Matrix> &added);

  /// a(v, ·) and a(v, v) on each element.
  Matrix apply(const Matrix &v) const;
  Vector energies(const Matrix &v) const { return apply(v).cwiseProduct(v).colwise().sum(); }

  Matrix zero() const { return Matrix::Zero(space.n_local(), space.mesh.size()); }

  /// Adds a rule's share of a residual's load to its element's column.
  void add_load(const ElementRule &rule, const Matrix &residual, VectorView load) const;

  LagrangeSpace space;
  /// The Dirichlet data, by unknown.
  std::map<int, double> fixed;
  /// The integral of each basis function.
  Matrix volumes;

private:
  /// The free unknowns' matrix, with the added ones if there are any.
  ElementSum assemble(const std::vector<Matrix> &added) const;

  bool floats;
  std::vector<Matrix> stiffness;
  std::vector<int> free_unknowns;
  std::unique_ptr<Inverse> inverse;
};
} // namespace dealnn
