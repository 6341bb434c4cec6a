// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/driver/point_source.h>

namespace dealnn
{
PointSource::PointSource(const Task &task, const Options &options, const Network &network, const Form form,
                         const OptimizerType optimizer, const int density)
  : task(task), partitions(network.partitions()),
    kind(options.training.quadrature.value_or(Quadrature::sobol)), stream(RandomStream(options.seed).child(1))
{
  const TrainingOptions &wanted = options.training;
  const int d = task.layout.dimension();
  if (!wanted.is_sampled(task.domain))
  {
    fixed = task.gauss_points(partitions.enriched(std::pow(density, 1. / d), 0));
    return;
  }

  const bool is_linear = network.space().is_linear();
  const Index n_parameters = network.parameters.size() / task.layout.n_components;
  resamples = wanted.resample.value_or(!wanted.samples && optimizer == OptimizerType::adam);
  // A sampled energy is off by 1/√n even at the solution, whereas sampled residuals vanish there.
  Index n = std::max<Index>(1024, n_parameters * (is_linear ? 16 : 1)) * (form == Form::ritz ? 8 : 1);
  if (form == Form::ritz && optimizer == OptimizerType::gauss_newton && !is_linear)
    n_for_metric = std::max<Index>(512, 6 * n_parameters / d);
  if (resamples && optimizer == OptimizerType::adam)
    n = 512;
  n_interior = wanted.samples ? *wanted.samples : std::min<Index>(n * density, 2000000);
  n_boundary = wanted.boundary_samples
                   ? *wanted.boundary_samples
                   : std::max<Index>(d < 3 ? n_interior / 4 : (d < 5 ? n_interior / 2 : n_interior), 16);
  const Index batch = std::min<Index>(wanted.batch_size.value_or(n_interior), n_interior);
  if (resamples)
    n_boundary = (n_boundary * batch + n_interior - 1) / std::exchange(n_interior, batch);
  else
  {
    n_slices = (n_interior + batch - 1) / batch;
    fixed = task.samples(kind, n_interior, n_boundary, stream);
  }
}

Batches PointSource::thinned(const int iteration) const
{
  if (n_for_metric == 0 || 2 * n_for_metric > n_interior / n_slices)
    return {};
  return sorted(task.samples(kind, n_for_metric, std::min(n_boundary, n_for_metric),
                             stream.child(99).child(iteration)));
}

Batches PointSource::sorted(const Batches &samples) const
{
  Batches result;
  for (const Points &points : samples)
    for (Points &some : partitions.on(points.place).sort(Batches{points}))
      result.push_back(std::move(some));
  return result;
}

Batches PointSource::at(const int iteration) const
{
  if (n_interior == 0)
    return fixed;
  if (resamples)
    return sorted(task.samples(kind, n_interior, n_boundary, stream.child(100 + iteration)));
  Batches slices;
  for (const Points &all : fixed)
  {
    const Index size = (all.size() + n_slices - 1) / n_slices;
    std::vector<Index> rows(size);
    for (Index i = 0; i < size; ++i)
      rows[i] = (iteration % n_slices * size + i) % all.size();
    slices.push_back(all.subset(rows));
    slices.back().weights *= static_cast<double>(all.size()) / static_cast<double>(size);
  }
  return sorted(slices);
}
} // namespace dealnn
