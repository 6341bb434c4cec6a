// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/ranks.h>

#include <chrono>
#include <functional>
#include <optional>
#include <vector>

namespace dealnn
{
struct JudgeOptions
{
  /// Whether this rank was interrupted, or has used this share of the time limit.
  bool is_due(const double share) const { return should_stop() || elapsed() >= share * time_limit; }
  /// The same for any rank.
  bool must_stop(const double share) const { return on_any_rank(is_due(share)); }
  double elapsed() const
  {
    return started ? std::chrono::duration<double>(std::chrono::steady_clock::now() - *started).count() : 0;
  }

  /// The shares of the time limit at which the reference and the training stop, so that the bound has the
  /// rest.
  static constexpr double reference_share = 0.6, training_share = 0.8;

  double tolerance = 1e-2;
  int seed = 0;
  bool use_reference = true, use_bound = true;
  /// A row for each.
  std::vector<std::vector<double>> probes;
  /// Seconds for the whole run, from `started`. Without that, they count from when the run is called.
  double time_limit = 600;
  std::optional<std::chrono::steady_clock::time_point> started;
  /// Asked often, and in a study from several threads. The run then makes do with what it has.
  std::function<bool()> should_stop = [] { return false; };
};

/// The same options with the clock running.
template<typename AnyOptions>
AnyOptions with_clock(AnyOptions options)
{
  options.started = options.started.value_or(std::chrono::steady_clock::now());
  return options;
}

/// Adds the seconds for which it lives to a total.
class Stopwatch
{
public:
  Stopwatch() : total(own_total) {}
  explicit Stopwatch(double &total) : total(total) {}
  ~Stopwatch() { total += seconds(); }
  Stopwatch(const Stopwatch &) = delete;
  Stopwatch &operator=(const Stopwatch &) = delete;

  double seconds() const
  {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

private:
  double own_total = 0;
  double &total;
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
};
} // namespace dealnn
