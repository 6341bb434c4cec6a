// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/driver/task.h>

namespace dealnn
{
/// The points that a network trains on, at each iteration.
class PointSource
{
public:
  PointSource(const Task &task, const Options &options, const Network &network, Form form,
              OptimizerType optimizer, int density);

  /// Whether each iteration has other points.
  bool varies() const { return resamples || n_slices > 1; }

  Batches at(int iteration) const;

  /// A few of the points, enough for the metric of an energy. Empty if there are not many more anyway.
  Batches thinned(int draw) const;

private:
  Batches sorted(const Batches &samples) const;

  const Task &task;
  Partitions partitions;
  Quadrature kind;
  RandomStream stream;
  Index n_for_metric = 0, n_interior = 0, n_boundary = 0, n_slices = 1;
  bool resamples = false;
  Batches fixed;
};
} // namespace dealnn
