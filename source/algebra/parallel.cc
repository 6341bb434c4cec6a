// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_pipeline.h>

namespace dealnn
{
int n_threads()
{
  return static_cast<int>(tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
}

void for_each_index(const Index n, const std::function<void(Index)> &work)
{
  tbb::parallel_for(Index(0), n, work);
}

void reduce_in_order(const Index n, const std::function<std::function<void()>(Index)> &work)
{
  using Step = std::function<void()>;
  if (n_threads() == 1 || n == 1)
  {
    for (Index i = 0; i < n; ++i)
      work(i)();
    return;
  }
  Index next = 0;
  const auto hand_out = [&](tbb::flow_control &control)
  {
    if (next == n)
      control.stop();
    return next++;
  };
  tbb::parallel_pipeline(
      std::size_t(3) * n_threads(),
      tbb::make_filter<void, Index>(tbb::filter_mode::serial_in_order, hand_out) &
          tbb::make_filter<Index, Step>(tbb::filter_mode::parallel, work) &
          tbb::make_filter<Step, void>(tbb::filter_mode::serial_in_order, [](const Step &step) { step(); }));
}

Vector sum_in_order(const Index n, const Index size, const std::function<Vector(Index)> &work)
{
  Vector total = Vector::Zero(size);
  reduce_in_order(n, [&](const Index i) { return [&total, part = work(i)] { total += part; }; });
  return total;
}
} // namespace dealnn
