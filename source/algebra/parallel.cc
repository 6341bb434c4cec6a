// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/abort.h>
#include <dealnn/algebra/parallel.h>

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_pipeline.h>

namespace dealnn
{
namespace
{
void run_in_parallel(const Index first, const Index last, const std::function<void(Index)> &work)
{
  constexpr Index indices_per_poll = 8; // Reading the clock can cost as much as an index's work.
  tbb::parallel_for(tbb::blocked_range(first, last),
                    [&](const tbb::blocked_range<Index> &range)
                    {
                      for (Index i = range.begin(); i < range.end(); ++i)
                      {
                        if ((i - range.begin()) % indices_per_poll == 0)
                          Abortable::poll();
                        work(i);
                      }
                    });
}

using OrderedStep = std::function<void()>;

void reduce_range(Index next, const Index n, const std::function<OrderedStep(Index)> &work)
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
  constexpr std::size_t tokens_per_thread = 3; // Threads work ahead while a result waits for its turn.
  tbb::parallel_pipeline(tokens_per_thread * n_threads(),
                         tbb::make_filter<void, Index>(tbb::filter_mode::serial_in_order, hand_out) &
                             tbb::make_filter<Index, OrderedStep>(tbb::filter_mode::parallel, work) &
                             tbb::make_filter<OrderedStep, void>(tbb::filter_mode::serial_in_order,
                                                                 [](const OrderedStep &step) { step(); }));
}
} // namespace

int n_threads()
{
  return static_cast<int>(tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
}

void for_each_index(const Index n, const std::function<void(Index)> &work)
{
  alone([&] { run_in_parallel(0, std::max<Index>(n, 0), work); });
}

void for_own_indices(const Index n, const std::function<void(Index)> &work)
{
  on_each_rank([&, own = own_share(n)] { run_in_parallel(own.first, own.second, work); });
}

void reduce_in_order(const Index n, const std::function<OrderedStep(Index)> &work)
{
  const auto polled = [&](const Index i)
  {
    Abortable::poll();
    return work(i);
  };
  on_each_rank([&, own = own_share(n)] { reduce_range(own.first, own.second, polled); });
}

Vector sum_in_order(const Index n, const Index size, const std::function<Vector(Index)> &work)
{
  Vector total = Vector::Zero(size);
  reduce_in_order(n, [&](const Index i) { return [&total, part = work(i)] { total += part; }; });
  sum_over_ranks(total);
  return total;
}
} // namespace dealnn
