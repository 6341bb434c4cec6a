// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/assessment/judge_options.h>
#include <dealnn/equation/system.h>

namespace dealnn
{
/// A field with what it needs of quadrature.
struct Candidate
{
  /// Adds a later slab of time, whose partitions become the field's own.
  void append(const Candidate &slab, double end);

  const Partitions &partitions_at(double time) const;

  const Field &field;
  /// In space: those of the last slab of time.
  Partitions partitions;
  /// Whether it may have kinks between the cells of the mesh.
  bool follows_cells = false;
  /// Whether the partitions are known to miss nothing of it.
  bool is_enclosed = true;
  /// Absolute times and their weights.
  LineRule times{Array::Zero(1), Array::Ones(1)};
  /// Whether it solves the Galerkin form, whose boundary terms then give the forces.
  bool is_galerkin = false;
  /// The partitions of the slabs, by their ends. Empty unless it is made of slabs.
  std::map<double, Partitions> slabs{};
};

/// Integrates expressions in System::state over a candidate at any one time, at points that no training sees.
class Instants
{
public:
  /// A final assessment has more points. Without a mesh they are so many samples from the stream.
  Instants(const System &system, const Candidate &candidate, bool is_final, const RandomStream &stream);

  /// Valid until the next call.
  Integrator at(double time);

  /// How many samples it takes without a mesh.
  const Index n_samples;

private:
  const System &system;
  const Candidate &candidate;
  bool is_final;
  const Partitions *present = nullptr;
  Batches points;
};

/// The mean of each multiplier whose level floats, and zero for the other components.
Vector floating_levels(const System &system, const State &u, const Integrator &integrator);
} // namespace dealnn
