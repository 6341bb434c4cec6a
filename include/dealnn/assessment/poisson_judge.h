// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/assessment/comparison.h>
#include <dealnn/assessment/judge.h>
#include <dealnn/bound/bound.h>

namespace dealnn
{
/// Measures any field against a Poisson problem. It solves the reference once, when first needed.
class PoissonJudge
{
public:
  /// Throws an InputError for a probe outside the domain.
  PoissonJudge(const PoissonEquation &equation, JudgeOptions options);

  /// The larger of the verdict's figures by the cheapest evidence, to steer training. Nothing if there is
  /// none.
  std::optional<double> estimate(const Candidate &candidate);

  Summary assess(const Candidate &candidate);

  double tolerance() const { return options.tolerance; }

  /// Null where there is none.
  const Reference *reference();

  /// Takes a reference that was solved for elsewhere, in so many seconds. Fields of its elements are then
  /// judged on those.
  void adopt(Reference solved, double seconds);

  /// That of the last assessment.
  std::optional<Bound> bound;

private:
  /// Points that no training sees. The last assessment has its own.
  Integrator integrator(const Candidate &candidate, bool is_final) const;
  Index n_samples(bool is_final) const;
  Effort effort(bool is_needed, Index max_unknowns, double share_of_time = 1) const;
  std::string doubt_about(const Candidate &candidate) const;
  /// Bounds on the energy norm of the solution less its best constant, from a coarse finite element solution.
  Limits solution_size();
  /// `from_reference` is the candidate's relative distance in energy from the reference, if there is one.
  void find_bound(const Candidate &candidate, const Integrator &of_field, Index n_samples,
                  double from_reference, Summary &summary);
  void add_integrals(const Field &field, const Integrator &of_field, Summary &summary) const;
  double leading(double energy, double l2) const
  {
    return equation.has_infinite_energy ? l2 : std::max(energy, l2);
  }

  const PoissonEquation &equation;
  JudgeOptions options;
  Batches probes;
  std::optional<std::optional<Reference>> solved_reference;
  std::optional<MeshBounder> bounder;
  std::optional<Limits> known_size;
  double reference_seconds = 0, bound_seconds = 0;
  std::vector<std::string> notes;
  int n_assessments = 0;
};
} // namespace dealnn
