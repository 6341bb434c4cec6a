// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/equations/poisson/bound/flux_system.h>
#include <dealnn/equations/poisson/elliptic.h>

namespace dealnn
{
/// A Raviart-Thomas flux σ that balances a residual on each element and each face.
///
/// With a potential z in each element and λ on each face, it makes −div σ + cz = r inside and Σσ·n + βλ = r
/// on faces, in moments. Among those it seeks the one for which σ + e, z and λ are nearest to k∇w, w and w,
/// where w is the finite element correction. Its degree is one less than w's.
class Equilibration
{
public:
  Equilibration(const PoissonEquation &equation, const EllipticSystem &system);

  /// Adds a rule's share of the residual. Different elements may be added at the same time.
  void add(Index element, const ElementRule &rule, const Matrix &residual);

  /// `correction` is w, and `loads` are the residual's. For a field v on these elements, e = −k∇v may be left
  /// out of `add`; `whole` is then v + w, and otherwise w.
  void solve(const Matrix &loads, const Matrix &correction, const Matrix &whole);

  struct Values
  {
    /// z inside, λ on a face.
    Vector potential;
    /// div σ inside; on a face, minus the sum of the outward σ·n.
    Vector supply;
    /// σ, inside only.
    Matrix flux;
  };

  Values at(Index element, const ElementRule &rule) const;

  /// ∮σ·n over a side on the boundary.
  double outflow(int side) const;

private:
  /// The inside of an element, or an outer side.
  struct Part
  {
    /// The moments of r, and the products of the polynomials with c or β. Empty where that is zero.
    Vector load;
    Matrix mass;
    Vector potential;
    /// Takes the unknowns of an exchange or a reaction to the change of the potential.
    Matrix from_unknowns;

    Vector supply() const { return mass.size() > 0 ? Vector(mass * potential - load) : Vector(-load); }
    /// False if the mass is negligible beside the conductance.
    bool open(double conductance);
    Matrix energy() const;
  };

  struct Local
  {
    Part inside;
    /// The flux. Before the solve, the nearest one to −e, and then to k∇w − e.
    Vector coefficients;
    /// Half the derivative of the energy there.
    Vector gradient;
    /// The bubbles and the reaction's further unknowns, as an affine function of the outflows' change.
    Matrix response;
  };

  const FluxBasis::Polynomials &polynomials_on(int side) const;
  Vector nearest_flux(const ElementRule &rule, const Matrix &field) const;
  Vector products_with(const ElementRule &rule, const Matrix &field) const;
  /// Sets the element's coefficients and gradient, and returns the energy's matrix.
  Matrix aim(Index element, const Vector &whole);
  void eliminate(Index element, const Matrix &energy);
  void connect(Index element, const Vector &correction);
  void substitute(Index element);

  const PoissonEquation &equation;
  const EllipticSystem &system;
  const ElementMesh &mesh;
  const FluxBasis &basis;
  Residual coefficients;
  int d, degree;
  FluxSystem faces;
  std::vector<Local> locals;
  std::vector<Part> sides;
};
} // namespace dealnn
