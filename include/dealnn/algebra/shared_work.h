// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <mpi.h>

namespace dealnn
{
/// Divides the library's work among the ranks of a communicator for as long as it lives. Each rank must make
/// the same calls, from one thread.
class SharedWork
{
public:
  explicit SharedWork(MPI_Comm ranks);
  ~SharedWork();
  SharedWork(const SharedWork &) = delete;
  SharedWork &operator=(const SharedWork &) = delete;

private:
  MPI_Comm before;
};

/// Whether a SharedWork lives, if only on one rank.
bool is_work_shared();

/// MPI_COMM_SELF where the work is not shared.
MPI_Comm communicator();

/// Those of the sharing ranks that run on this machine.
int n_ranks_on_machine();
} // namespace dealnn
