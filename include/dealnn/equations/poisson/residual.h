// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/equations/poisson/diffusion.h>
#include <dealnn/equations/poisson/equation.h>
#include <dealnn/formula/program.h>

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
    least_diffusion,
    mass,
    r,
    e
  };

  /// The columns above for the jet that ElementMesh::visit gives. Those of e may be missing.
  Matrix at(const Points &points, const Matrix &jet) const;

  /// Given those columns.
  Diffusion diffusion(const Points &points, const Matrix &columns) const;

  /// The field's share of the flux through the boundary: k ∂v/∂n where the residual is strong.
  Vector own_flux(const Points &points, const Matrix &jet) const;

  Channels::Kind kind() const { return is_strong ? second_derivatives : Channels::gradient; }

  const Field *field;
  bool is_strong;

private:
  Channels::Kind second_derivatives;
  std::map<Place, Program> programs, fluxes;
  /// By region, for tensors.
  std::map<int, Program> factors;
};
} // namespace dealnn
