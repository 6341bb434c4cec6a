// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/reference/comparison.h>
#include <dealnn/reference/effort.h>
#include <dealnn/reference/history.h>

namespace dealnn
{
/// Integrals of System::readings, by name and part of the boundary. The part is -1 for those of the whole.
using Readings = std::map<std::pair<std::string, int>, std::vector<double>>;

/// A finite element solution, with an estimate of its own error.
struct Reference
{
  History history;
  Index unknowns = 0;
  Errors errors;
  /// The part of its leading error that the steps in time cause.
  double error_in_time = 0;
  /// Where its error lies, by element.
  Vector indicators;
  /// Empty unless the solver has better ones than integrals of the solution give.
  Readings readings;
  /// The solver's own matrix, if a certifier can use it again.
  std::shared_ptr<const void> matrix;
};

/// Finite elements for a system: Lagrange elements for its Galerkin form, with one degree less for
/// multipliers. An equation may override this with faster code.
class Elements
{
public:
  explicit Elements(const System &system) : system(system) {}
  virtual ~Elements() = default;

  /// The solution of a degree on given elements, in so many steps if there is time. A guess, which may be
  /// null, lives on elements of the same cells. Throws std::domain_error if the solve fails.
  virtual History solve(const ElementMesh &mesh, int degree, int n_steps, double tolerance,
                        const ElementField *guess) const;

  /// The solution of one degree more. Its estimated error is twice their distance, plus half the distance
  /// from the lower one to one with twice the step.
  virtual Reference above(const History &lower, double tolerance) const;

  /// How many elements of a degree fit in the memory.
  virtual Index capacity(int degree) const;

  /// How large a reference may grow, if it is needed as evidence or only shown.
  virtual Effort effort(bool is_needed) const;

  /// The reference's degree, or 0 if the mesh is too large for any.
  virtual int degree_for(double tolerance, int n_steps, const Effort &effort) const;

  /// The work for one element, in unknowns of a steady solve.
  double cost(int degree, int n_steps) const;

  const System &system;
  /// The share of the tolerance that the reference aims at.
  double aim = 0.25;
};

/// A degree for each digit of the tolerance, and one more, is about the cheapest.
inline int degree_for_digits(const double tolerance)
{
  return static_cast<int>(std::lround(1.4 - std::log10(tolerance)));
}

/// Refines the mesh and the time step until the estimated error is small beside the tolerance, or the effort
/// is spent. Throws std::domain_error if there is no solution at all.
Reference solve_reference(const Elements &elements, double tolerance, const Effort &effort);
} // namespace dealnn
