// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/reference/flow_sums.h>
#include <dealnn/reference/poisson_reference.h>

namespace dealnn
{
/// A finite element flow at each time step, with cubic interpolation between them.
class FlowHistory
{
public:
  FlowHistory(ElementMesh mesh, const int degree) : mesh(std::move(mesh)), degree(degree) {}

  std::unique_ptr<const ElementField> at(double time) const;

  ElementMesh mesh;
  int degree;
  /// Nodal values by time. A steady flow has one entry.
  std::map<double, Matrix> steps;
  /// The times at which the data may switch. No interpolation crosses them.
  std::set<double> breaks;
};

struct FlowReference
{
  std::shared_ptr<const FlowHistory> solution;
  Index unknowns = 0;
  /// Relative, as in the verdict.
  double energy_error = INFINITY, l2_error = INFINITY, pressure_error = INFINITY;
};

/// Q_p/Q_{p−1} elements on one mesh, with third-order backward differences in `n_steps` steps after a graded
/// start, which is repeated after each switch of the data. A steady flow starts from `guess` if there is one.
/// Throws std::domain_error if Newton's method fails.
FlowHistory solve_taylor_hood(const FlowEquation &equation, const ElementMesh &mesh, int degree, int n_steps,
                              double accuracy, const FlowHistory *guess, const Effort &effort);

/// Refines the mesh and the time step until the estimated error is a quarter of the tolerance, or the effort
/// is spent. The estimate is twice the distance to the solution of one degree less, plus half that to one
/// with twice the step.
FlowReference solve_reference(const FlowEquation &equation, double tolerance, const Effort &effort);
} // namespace dealnn
