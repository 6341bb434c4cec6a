// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/equations/poisson/elliptic.h>
#include <dealnn/reference/reference.h>

namespace dealnn
{
/// The fast finite elements of a linear Poisson problem. They hold Dirichlet values at the nodes, and store
/// no matrix for an affine element with constant data.
class PoissonElements final : public Elements
{
public:
  explicit PoissonElements(const PoissonEquation &equation);

  History solve(const ElementMesh &mesh, int degree, int n_steps, double tolerance,
                const ElementField *guess) const override;

  /// The estimated error also has what the elements do not resolve of the data.
  Reference above(const History &lower, double tolerance) const override;

  /// With room for the bound.
  Index capacity(int degree) const override;
  Effort effort(bool is_needed) const override;
  int degree_for(double tolerance, int n_steps, const Effort &effort) const override;

private:
  const PoissonEquation &equation;
};
} // namespace dealnn
