// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/polynomials.h>
#include <dealnn/assessment/judge.h>
#include <dealnn/field/snapshot.h>
#include <dealnn/reference/flow_reference.h>

namespace dealnn
{
/// A flow field with what it needs of quadrature.
struct FlowCandidate
{
  /// This one's quadrature joined with that of a further slab of time.
  FlowCandidate followed_by(const FlowCandidate &slab, double end) const;
  const Partition &partition_at(double time) const;

  const Field &field;
  /// In space: that of the last slab of time.
  Partition partition;
  /// Absolute times and their weights: for a steady flow, one point of weight 1.
  LineRule times;
  /// Whether it solves the Galerkin form, whose boundary terms then give the forces.
  bool is_galerkin = false;
  /// The partitions of the slabs, by their ends. Empty unless it is made of slabs.
  std::map<double, Partition> slabs{};
};

/// Measures any field against a flow problem. It solves the reference once, when first needed.
class FlowJudge
{
public:
  FlowJudge(const FlowEquation &equation, JudgeOptions options);

  /// The largest of the verdict's figures in units of the velocity's tolerance. Nothing if there is no
  /// evidence.
  std::optional<double> estimate(const FlowCandidate &candidate);

  /// The part of `estimate` that is the reference's own error, and which no training removes.
  double least_estimate();

  Summary assess(const FlowCandidate &candidate);

  /// Null where there is none.
  const FlowReference *reference();

  /// A field at one time, with a pressure of mean zero unless an outflow fixes it.
  Snapshot snapshot(const Field &field, bool has_time, double time, const Batches &points) const;

  Batches points_for(const Partition &partition, int extra) const;

private:
  /// Calls `use` with each time, its weight and the points in space.
  void for_each_instant(const FlowCandidate &candidate, int extra,
                        const std::function<void(double, double, const Batches &)> &use) const;

  FlowDistance from_exact(const FlowCandidate &candidate, int extra) const;
  FlowDistance from_reference(const FlowCandidate &candidate, const FlowHistory &history) const;
  double with_own_errors(const FlowReference &fem, double energy, double l2, double pressure) const;
  double leading(double energy, double l2, double pressure) const
  {
    return equation.has_infinite_energy ? l2 : std::max({energy, l2, pressure / 10});
  }
  void add_residuals(const FlowCandidate &candidate, Summary &summary) const;
  void add_bound(const FlowCandidate &candidate, Summary &summary) const;
  void add_end_state(const FlowCandidate &candidate, const Batches &points, const FlowHistory *history,
                     Summary &summary) const;
  void add_probes(const FlowCandidate &candidate, const FlowHistory *history, Summary &summary) const;

  const FlowEquation &equation;
  JudgeOptions options;
  Batches probes;
  std::optional<std::optional<FlowReference>> solved_reference;
  double reference_seconds = 0;
  std::vector<std::string> notes;
};
} // namespace dealnn
