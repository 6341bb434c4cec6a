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
  bool must_stop() const { return on_any_rank(should_stop()); }
  /// Each rank adds to the size that finite elements may have.
  Effort effort(const Index unknowns_per_rank) const
  {
    return {unknowns_per_rank * n_ranks(), [this] { return must_stop(); }};
  }
  double tolerance = 1e-2;
  int seed = 0;
  bool use_reference = true, use_bound = true;
  /// A row for each.
  std::vector<std::vector<double>> probes;
  /// Asked between the refinements of the reference and the bound, which then make do with what they have.
  std::function<bool()> should_stop = [] { return false; };
};

/// A field with what it needs of quadrature.
struct Candidate
{
  const Field &field;
  Partitions partitions;
  /// Whether it may have kinks between the cells of the mesh.
  bool follows_cells = false;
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
