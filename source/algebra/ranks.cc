// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/ranks.h>
#include <dealnn/algebra/shared_work.h>

#include <atomic>
#include <numeric>

namespace dealnn
{
namespace
{
MPI_Comm sharing_ranks = MPI_COMM_SELF;
int n_sharing_ranks = 1, own_rank = 0, size_on_machine = 1;
std::atomic<int> n_lone_loops = 0;
std::atomic<bool> is_failure_shared = false;
std::function<void()> mpi_starter;

void share_among(MPI_Comm ranks)
{
  MPI_Comm_size(sharing_ranks = ranks, &n_sharing_ranks);
  MPI_Comm_rank(ranks, &own_rank);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_size(machine, &size_on_machine);
  MPI_Comm_free(&machine);
}

/// Where each rank's items begin, and where the last end.
std::vector<int> rank_starts(const std::size_t n_own)
{
  std::vector<int> starts(n_sharing_ranks + 1);
  const int count = static_cast<int>(n_own);
  MPI_Allgather(&count, 1, MPI_INT, &starts[1], 1, MPI_INT, sharing_ranks);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}
} // namespace

SharedWork::SharedWork(MPI_Comm ranks) : before(sharing_ranks)
{
  share_among(ranks);
}

SharedWork::~SharedWork()
{
  // After a failure the other ranks may not be here, so nothing may wait for them.
  MPI_Comm_size(sharing_ranks = before, &n_sharing_ranks);
  MPI_Comm_rank(before, &own_rank);
  size_on_machine = std::min(size_on_machine, n_sharing_ranks);
}

bool is_work_shared()
{
  return sharing_ranks != MPI_COMM_SELF;
}

MPI_Comm communicator()
{
  return n_ranks() > 1 ? sharing_ranks : MPI_COMM_SELF;
}

int n_ranks_on_machine()
{
  return size_on_machine;
}

int n_ranks()
{
  return n_sharing_ranks > 1 && n_lone_loops == 0 ? n_sharing_ranks : 1;
}

int this_rank()
{
  return n_ranks() > 1 ? own_rank : 0;
}

std::pair<Index, Index> own_share(const Index n)
{
  return {n * this_rank() / n_ranks(), n * (this_rank() + 1) / n_ranks()};
}

void sum_over_ranks(double *values, const Index n)
{
  constexpr Index most = 1 << 24; // MPI's counts are ints, and it may copy what it sums.
  for (Index done = 0; done < n && n_ranks() > 1; done += most)
    MPI_Allreduce(MPI_IN_PLACE, values + done, static_cast<int>(std::min(most, n - done)), MPI_DOUBLE,
                  MPI_SUM, sharing_ranks);
}

Matrix stacked_over_ranks(Matrix rows)
{
  if (n_ranks() == 1)
    return rows;
  const std::vector<int> starts = rank_starts(rows.rows());
  Matrix all = Matrix::Zero(starts.back(), rows.cols());
  all.middleRows(starts[own_rank], rows.rows()) = rows;
  sum_over_ranks(all);
  return all;
}

void join_bytes(const void *own, const std::size_t n_items, const std::size_t item_size,
                const std::function<void *(std::size_t)> &reserve)
{
  const std::vector<int> starts = rank_starts(n_items);
  std::vector<int> counts(starts.size());
  std::adjacent_difference(starts.begin(), starts.end(), counts.begin());
  MPI_Datatype item = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(static_cast<int>(item_size), MPI_BYTE, &item);
  MPI_Type_commit(&item);
  MPI_Allgatherv(own, static_cast<int>(n_items), item, reserve(starts.back()), &counts[1], starts.data(),
                 item, sharing_ranks);
  MPI_Type_free(&item);
}

bool has_mpi()
{
  int started = 0, ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return is_mpi_offered() || (started != 0 && ended == 0);
}

void offer_mpi(std::function<void()> start)
{
  mpi_starter = std::move(start);
}

bool is_mpi_offered()
{
  return static_cast<bool>(mpi_starter);
}

void start_offered_mpi()
{
  if (mpi_starter)
    mpi_starter();
}

void alone(const std::function<void()> &work)
{
  if (n_ranks() == 1)
    return work();
  struct Loop
  {
    Loop() { ++n_lone_loops; }
    ~Loop() { --n_lone_loops; }
  } loop;
  work();
}

bool may_throw_alone()
{
  return n_sharing_ranks == 1 || is_failure_shared;
}

void on_each_rank(const std::function<void()> &work)
{
  if (n_ranks() == 1)
    return work();
  enum
  {
    none,
    recoverable,
    fatal
  };
  struct
  {
    int kind = none, rank = this_rank();
  } own, worst;
  std::exception_ptr failure;
  std::array<char, 512> message{};
  is_failure_shared = true;
  try
  {
    alone(work);
  }
  catch (const std::exception &error)
  {
    failure = std::current_exception();
    own.kind = dynamic_cast<const std::domain_error *>(&error) != nullptr ? recoverable : fatal;
    std::string_view(error.what()).copy(message.data(), message.size() - 1);
  }
  is_failure_shared = false;
  MPI_Allreduce(&own, &worst, 1, MPI_2INT, MPI_MAXLOC, sharing_ranks);
  if (worst.kind == none)
    return;
  MPI_Bcast(message.data(), message.size(), MPI_CHAR, worst.rank, sharing_ranks);
  if (worst.rank == own_rank)
    std::rethrow_exception(failure);
  if (worst.kind == recoverable)
    throw std::domain_error(message.data());
  throw FailedElsewhere(message.data());
}
} // namespace dealnn
