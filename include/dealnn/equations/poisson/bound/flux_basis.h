// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/topology.h>

namespace dealnn
{
/// Raviart-Thomas fluxes of a degree in a unit cell, kept as Lagrange functions of one degree more.
///
/// A flux's coefficients are the moments of σ·n on each face; then those of the bubbles, which have neither
/// that nor a divergence; then the moments of div σ but for the first. Moments are taken with orthogonal
/// polynomials whose mean square is one. The first of them is the constant 1.
struct FluxBasis
{
  static const FluxBasis &of(UnitCell unit, int degree);
  FluxBasis(UnitCell unit, int degree);

  Index size() const { return nodal.cols(); }

  /// Takes the moments on a neighbour's face to those on an element's, which is that face or a part of it.
  Matrix transfer(const Side &side) const;

  /// Such polynomials on the cell or on a face.
  struct Polynomials
  {
    /// Their nodal values, and what takes a function's to those of the nearest sum of them.
    Matrix nodal, projection;
    /// On a face: takes a function's moments to its products with the vertices' hats.
    Matrix to_hats;
  };

  UnitCell unit;
  int degree;
  Index n_face, n_traces, n_bubbles;
  Polynomials potentials;
  std::vector<Polynomials> traces;
  /// The nodal values of one component after the other.
  Matrix nodal;
  /// Takes a vector field's moments with the Lagrange functions to the coefficients of the nearest flux.
  Matrix projection;
  /// The products of two components, a column for each of `axis_pairs`.
  Matrix masses;
};
} // namespace dealnn
