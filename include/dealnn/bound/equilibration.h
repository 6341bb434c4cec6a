// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/reference/elliptic.h>

namespace dealnn
{
/// A Raviart-Thomas flux σ that balances a residual on each element and each face, with the least energy.
///
/// With an element-wise potential w and its traces λ, it solves σ + e = k∇w, −div σ + cw = r inside, and
/// Σσ·n + βλ = r on faces, in moments. The elements' unknowns are eliminated, which leaves a positive
/// definite system for λ. On a face with hanging nodes λ lives on the finer sides, so that σ·n matches
/// exactly.
class Equilibration
{
public:
  Equilibration(const PoissonEquation &equation, const ElementMesh &mesh, int degree);

  /// Adds a rule's share of the residual. Different elements may be added at the same time.
  void add(Index element, const ElementRule &rule, const Matrix &residual);

  void solve();

  struct Values
  {
    /// w inside, λ on a face.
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
  struct Local
  {
    Matrix flux_mass, mass;
    Vector flux_load, load;
    /// σ and w as affine functions of the traces, and then their values.
    Matrix response;
    Vector solution;
  };

  struct Face
  {
    Matrix mass;
    Vector load, trace;
    /// The first row of its λ in the system; -1 on the Dirichlet boundary.
    int start = -1;
  };

  /// The tables of one component of σ or, for no axis, of w.
  std::vector<Matrix> tables(const ElementRule &rule, int axis) const;
  Matrix transfer(const Side &side) const;
  void eliminate(Local &local) const;

  /// The rows of the λ around an element, and the matrix that takes them to its own faces' traces.
  std::pair<std::vector<int>, Matrix> connection(Index element) const;

  const PoissonEquation &equation;
  const ElementMesh &mesh;
  int d, degree;
  Index n_face, n_potential, n_component;
  /// In the unit cube: the moments of div σ, and of σ·n on each face.
  Matrix divergence, traces;
  std::vector<Local> locals;
  std::vector<Face> faces;
  std::vector<std::vector<int>> sides_of;
};
} // namespace dealnn
