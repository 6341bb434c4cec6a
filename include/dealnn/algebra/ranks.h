// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/matrix.h>

#include <functional>
#include <stdexcept>
#include <utility>
#include <vector>

namespace dealnn
{
/// The MPI ranks that share the work: one, unless a SharedWork lives. Every rank runs the same program on the
/// same small data, and takes its share of the points and elements. Within a parallel loop a rank is alone.
int n_ranks();
int this_rank();

/// The first of this rank's share of n things, and the one past its last.
std::pair<Index, Index> own_share(Index n);

void sum_over_ranks(double *values, Index n);

inline double summed_over_ranks(double value)
{
  sum_over_ranks(&value, 1);
  return value;
}

template<typename... Dense>
void sum_over_ranks(Eigen::PlainObjectBase<Dense> &...values)
{
  (sum_over_ranks(values.data(), values.size()), ...);
}

/// For decisions that hang on a clock or a signal.
inline bool on_any_rank(const bool holds)
{
  return summed_over_ranks(holds ? 1 : 0) > 0;
}

/// Each rank's rows, in the order of the ranks.
Matrix stacked_over_ranks(Matrix rows);

/// `reserve` gets the number of items on all ranks, and says where they go.
void join_bytes(const void *own, std::size_t n_items, std::size_t item_size,
                const std::function<void *(std::size_t)> &reserve);

template<typename Plain>
void join_over_ranks(std::vector<Plain> &items)
{
  static_assert(std::is_trivially_copyable_v<Plain>);
  if (n_ranks() == 1)
    return;
  const std::vector<Plain> own = std::exchange(items, {});
  join_bytes(own.data(), own.size(), sizeof(Plain),
             [&](const std::size_t n) { return (items = std::vector<Plain>(n)).data(); });
}

/// Whether MPI runs, or a program has offered to start it. The library never starts it by itself.
bool has_mpi();
/// `start` is called when a solver first needs MPI. An empty one takes the offer back.
void offer_mpi(std::function<void()> start);
bool is_mpi_offered();
/// Takes up the offer, if there is one.
void start_offered_mpi();

/// Runs work during which this rank is alone.
void alone(const std::function<void()> &work);

/// The same on every rank. If it throws on one, it throws on all: a std::domain_error as such, and anything
/// else as FailedElsewhere.
void on_each_rank(const std::function<void()> &work);

inline void on_first_rank(const std::function<void()> &work)
{
  on_each_rank(this_rank() == 0 ? work : [] {});
}

/// Whether an exception would leave no other rank waiting: there is none, or this is within `on_each_rank`.
bool may_throw_alone();

struct FailedElsewhere : std::runtime_error
{
  using std::runtime_error::runtime_error;
};
} // namespace dealnn
