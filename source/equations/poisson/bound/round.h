// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/equations/poisson/bound/bound.h>
#include <dealnn/equations/poisson/bound/equilibration.h>
#include <dealnn/equations/poisson/bound/lifting.h>

namespace dealnn
{
/// The bounds of one field on one mesh.
class Round
{
public:
  /// The arguments must outlive it.
  Round(const PoissonEquation &equation, const EllipticSystem &system, const Field &field,
        bool may_be_strong);

  /// `solution`, which may be null, is the system's own. Also sets the members below.
  Bound bound(const Partitions &partitions, const ElementField *solution);

  /// Where the next mesh should be finer.
  Vector indicators;
  /// Whether a coarser rule gives about the same integrals.
  bool is_settled = false;
  /// Whether interpolation closes nearly all of the mismatch.
  bool is_lifted = false;
  /// Whether the flux balances nearly all of the residual.
  bool is_balanced = false;

  const Lifting lifting;

private:
  /// The integrals of the potential z, and of what the flux leaves unbalanced, inside an element or on a
  /// side.
  struct Balance
  {
    /// Of r′², and of mz² for the mass m, which is c or β.
    double unbalanced = 0, potential = 0;
    /// Of m(z + r′/m)²: the potential may take up r′ where the mass is not zero.
    double absorbing = 0;
    /// The largest ratio of the measure to the unit cell's.
    double density = 0;
  };

  /// One element's integrals.
  struct Sums
  {
    double flux = 0, lifting = 0, lifting_rest = 0;
    /// By side, and -1 for the interior.
    std::map<int, Balance> balances;
    /// For the correction w: ℓ(w), a(w, w), and the distance of its flux from the equilibrated one.
    double load = 0, energy = 0, gap = 0;
    /// The squared residual inside and on faces, and of e, by the coarser and the finer rule.
    std::array<Eigen::Array3d, 2> residuals{Eigen::Array3d::Zero(), Eigen::Array3d::Zero()};
    /// The largest factor by which k|∇w|² must be multiplied to exceed |∇w|² in the unit cell.
    double stretch = 0, least_diffusion = INFINITY;
  };

  void integrate(const Partitions &partitions, const ElementField *solution);
  void add_residuals(const ElementRule &rule, const Matrix &values, Eigen::Array3d &squares) const;
  void add_shape(Index element, const ElementRule &rule, Sums &own) const;
  void add_integrals(Index element, const ElementRule &rule, const Matrix &jet);
  void describe(const Vector &squares, Bound &bound) const;

  const PoissonEquation &equation;
  const EllipticSystem &system;
  const ElementMesh &mesh;
  int d, degree;
  Residual residual;
  /// Null unless the field is made of these elements.
  const ElementField *own_field;
  /// Whether the integrands are polynomials in the unit cell, but for the curvature.
  bool is_polynomial;
  Equilibration flux;
  Matrix correction;
  std::vector<Sums> sums;
  std::vector<double> outflows;
};
} // namespace dealnn
