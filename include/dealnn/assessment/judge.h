// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/assessment/certifier.h>

namespace dealnn
{
/// Measures any field against a system. It solves the reference once, when first needed.
class Judge
{
public:
  /// Throws an InputError for a probe outside the domain.
  Judge(const System &system, JudgeOptions options);
  Judge(const Judge &) = delete;
  Judge &operator=(const Judge &) = delete;

  /// The largest of the verdict's figures by the cheapest evidence, to steer training. Nothing if there is
  /// none.
  std::optional<double> estimate(const Candidate &candidate);

  /// The part of `estimate` that is the reference's own error, and which no training removes.
  double least_estimate();

  Summary assess(const Candidate &candidate);

  /// Null where there is none.
  const Reference *reference();

  /// Takes a reference that was solved for elsewhere, in so many seconds. Fields of its elements are then
  /// judged on those.
  void adopt(Reference solved, double seconds);

  /// Whether a bound decides the energy error.
  bool is_bounded() const { return certifier && certifier->decides(); }

  /// The elements' effort, which ends at a share of the time limit.
  Effort effort(bool is_needed, double share_of_time = 1) const;

  const System &system;
  const JudgeOptions options;
  const std::shared_ptr<const Elements> elements;
  /// That of the last assessment.
  std::optional<Bound> bound;
  int n_assessments = 0;

private:
  Comparison from_exact(const Candidate &candidate, Instants &instants) const;
  Comparison from_reference(const Candidate &candidate, const Reference &fem, bool is_final) const;
  double with_own_errors(const Reference &fem, Errors distances) const;
  void find_bound(const Candidate &candidate, Instants &instants, double from_reference, Summary &summary);
  void add_readings(const Candidate &candidate, Instants &instants, Summary &summary);
  void add_probes(const Candidate &candidate, Instants &instants, Summary &summary);

  Batches probes;
  std::shared_ptr<Certifier> certifier;
  std::optional<std::optional<Reference>> solved_reference;
  double reference_seconds = 0, bound_seconds = 0;
  std::vector<std::string> notes;
};

/// Each probe as a point of its region, without its time. Throws an InputError for one outside.
Batches locate_probes(const System &system, const std::vector<std::vector<double>> &probes);

Numbers describe(const Domain &domain);
} // namespace dealnn
