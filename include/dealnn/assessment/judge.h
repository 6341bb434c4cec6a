// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/ranks.h>
#include <dealnn/assessment/summary.h>
#include <dealnn/domain/domain.h>
#include <dealnn/field/field.h>
#include <dealnn/reference/effort.h>

#include <chrono>

namespace dealnn
{
struct JudgeOptions
{
  /// Whether this rank was interrupted, or has used this share of the time limit.
  bool is_due(double share) const;
  /// The same for any rank.
  bool must_stop(const double share) const { return on_any_rank(is_due(share)); }
  double elapsed() const;

  /// Each rank adds to the size that finite elements may have.
  Effort effort(const Index unknowns_per_rank, const double share_of_time) const
  {
    return {unknowns_per_rank * n_ranks(), [=, this] { return is_due(share_of_time); }};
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

/// A field with what it needs of quadrature.
struct Candidate
{
  const Field &field;
  Partitions partitions;
  /// Whether it may have kinks between the cells of the mesh.
  bool follows_cells = false;
  /// Whether the partitions are known to miss nothing of it.
  bool is_enclosed = true;
};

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

/// Each probe as a point of its region. Throws an InputError for one outside the domain or, if an end time is
/// given, outside the time interval.
Batches locate_probes(const Domain &domain, const std::vector<std::vector<double>> &probes,
                      double end_time = 0);

/// The values of a field, and of a reference that may be null, at the probes.
std::vector<Summary::Probe> evaluate_probes(const Batches &probes, const Field &field,
                                            const Field *reference);

Numbers describe(const Domain &domain);
} // namespace dealnn
