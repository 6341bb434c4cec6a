// SPDX-License-Identifier: LGPL-2.1-or-later

#include "mpi_session.h"

#include <dealnn/algebra/ranks.h>

#include <iostream>
#include <tbb/info.h>
#include <thread>

namespace dealnn
{
MpiSession::MpiSession()
{
  const auto is_set = [](const char *name) { return getenv(name) != nullptr; };
  if (!is_set("OMPI_COMM_WORLD_SIZE") && !is_set("PMIX_RANK") && !is_set("PMI_RANK"))
  {
    // Without these, Open MPI spends a third of a second looking for networks.
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    setenv("OMPI_MCA_pml", "ob1", 0);
    setenv("OMPI_MCA_btl", "self", 0);
    offer_mpi([this] { start(); });
    return;
  }
  start();
  MPI_Comm_dup(MPI_COMM_WORLD, &for_failures);
  shared.emplace(MPI_COMM_WORLD);
  if (this_rank() > 0)
    std::cout.setstate(std::ios::badbit);
}

void MpiSession::start()
{
  std::call_once(started,
                 []
                 {
                   int provided = 0;
                   MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
                 });
}

MpiSession::~MpiSession()
{
  shared.reset();
  offer_mpi({});
  if (has_mpi())
    MPI_Finalize();
}

int MpiSession::default_threads()
{
  // The same on all ranks, since what they each compute must agree to the last bit.
  int n = std::clamp<int>(static_cast<int>(std::thread::hardware_concurrency()) / n_ranks_on_machine(), 1,
                          tbb::info::default_concurrency());
  if (n_ranks() > 1)
    MPI_Allreduce(MPI_IN_PLACE, &n, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  return n;
}

void MpiSession::fail(const std::optional<std::string> &message) const
{
  if (!shared)
  {
    std::cerr << message.value_or("") + "\n";
    return;
  }
  int speaker = message ? this_rank() : n_ranks(), all_are_here = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &speaker, 1, MPI_INT, MPI_MIN, for_failures, &request);
  // If some rank has not failed, the first to lose patience speaks and ends the others.
  for (const double until = MPI_Wtime() + 3 + std::log2(1 + this_rank());
       all_are_here == 0 && MPI_Wtime() < until;)
    MPI_Test(&request, &all_are_here, MPI_STATUS_IGNORE);
  if (message && (all_are_here == 0 || speaker == this_rank()))
    std::cerr << *message + "\n";
  if (all_are_here == 0)
    MPI_Abort(MPI_COMM_WORLD, 1);
}
} // namespace dealnn
