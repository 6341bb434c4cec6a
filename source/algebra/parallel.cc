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
  alone([&] { tbb::parallel_for(Index(0), n, work); });
}

void for_own_indices(const Index n, const std::function<void(Index)> &work)
{
  on_each_rank([&, own = own_share(n)] { tbb::parallel_for(own.first, own.second, work); });
}

namespace
{
using Step = std::function<void()>;

void reduce_range(Index next, const Index n, const std::function<Step(Index)> &work)
{
  if (n_threads() == 1 || n - next == 1)
  {
    for (Index i = next; i < n; ++i)
      work(i)();
    return;
  }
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

} // namespace

void reduce_in_order(const Index n, const std::function<Step(Index)> &work)
{
  on_each_rank([&, own = own_share(n)] { reduce_range(own.first, own.second, work); });
}

Vector sum_in_order(const Index n, const Index size, const std::function<Vector(Index)> &work)
{
  Vector total = Vector::Zero(size);
  reduce_in_order(n, [&](const Index i) { return [&total, part = work(i)] { total += part; }; });
  sum_over_ranks(total);
  return total;
}
} // namespace dealnn
