// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/limits.h>
#include <dealnn/algebra/memory.h>
#include <dealnn/driver/point_source.h>

namespace dealnn
{
constexpr Index max_automatic_samples = 2000000;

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

  constexpr Index large_net = 3000, high_dimension = 16, fewest_on_boundary = 16;
  constexpr Index fewest = 1024, fewest_for_residuals = 448, per_linear_parameter = 16, ritz_factor = 8;
  constexpr Index fewest_for_metric = 512, metric_rows_per_parameter = 6;
  constexpr Index large_batch = 512, small_batch = 64, tiny_batch = 8;
  const bool is_linear = network.space().is_linear();
  const Index n_parameters = network.parameters.size() / task.layout.n_components;
  // For a large net, Gauss-Newton steps on small fresh batches gain far more in a second than steps on all
  // the points.
  const bool is_large =
      optimizer == OptimizerType::gauss_newton && !is_linear && network.parameters.size() > large_net;
  resamples = wanted.resample.value_or(!wanted.samples && (optimizer == OptimizerType::adam || is_large));
  // A sampled energy is off by 1/√n even at the solution, whereas sampled residuals vanish there.
  Index n = std::max<Index>(form == Form::ritz || is_linear ? fewest : fewest_for_residuals,
                            n_parameters * (is_linear ? per_linear_parameter : 1)) *
            (form == Form::ritz ? ritz_factor : 1);
  if (form == Form::ritz && optimizer == OptimizerType::gauss_newton && !is_linear)
    n_for_metric = std::max<Index>(fewest_for_metric, metric_rows_per_parameter * n_parameters / d);
  if (resamples && optimizer == OptimizerType::adam)
    n = form == Form::pinn && d > high_dimension ? small_batch : large_batch;
  else if (resamples && is_large)
    n = d > high_dimension ? tiny_batch : small_batch;
  // In high dimensions nearly all that fixes the solution is on the boundary.
  const double boundary_share =
      d < 3 ? 0.25 : (d < 5 ? 0.5 : (form == Form::ritz && n > tiny_batch ? 1 : (n > small_batch ? 2 : 7)));
  n_interior = wanted.samples ? *wanted.samples : std::min<Index>(n * density, max_automatic_samples);
  const Index by_share = std::llround(boundary_share * static_cast<double>(n_interior));
  n_boundary = wanted.boundary_samples ? *wanted.boundary_samples : std::max(by_share, fewest_on_boundary);
  // Every rank draws all points, and holds a few copies of them for a moment.
  require_memory(n_ranks() * static_cast<double>(n_interior + 2 * n_boundary) *
                     (bytes_per_sample_coordinate * d + bytes_per_sample),
                 "the samples", "use fewer Training/Samples");
  const Index batch = std::min<Index>(wanted.batch_size.value_or(n_interior), n_interior);
  if (resamples)
    n_boundary = (n_boundary * batch + n_interior - 1) / std::exchange(n_interior, batch);
  else
  {
    n_slices = (n_interior + batch - 1) / batch;
    fixed = task.samples(kind, n_interior, n_boundary, stream);
  }
}

Batches PointSource::thinned(const int draw) const
{
  if (n_for_metric == 0 || 2 * n_for_metric > n_interior / n_slices)
    return {};
  return sorted(
      task.samples(kind, n_for_metric, std::min(n_boundary, n_for_metric), stream.child(99).child(draw)));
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
