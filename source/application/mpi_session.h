// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/shared_work.h>

#include <mutex>
#include <optional>

namespace dealnn
{
/// Under mpirun, starts MPI and shares the work among all ranks. Otherwise MPI starts only once a solver of
/// Trilinos or MUMPS needs it.
class MpiSession
{
public:
  MpiSession();
  ~MpiSession();
  MpiSession(const MpiSession &) = delete;
  MpiSession &operator=(const MpiSession &) = delete;

  /// The cores that each rank can have to itself.
  static int default_threads();

  /// Ends the run on all ranks with one message. A rank that only knows of another's failure has none.
  void fail(const std::optional<std::string> &message) const;

private:
  void start();

  std::once_flag started;
  std::optional<SharedWork> shared;
  /// Apart from the work's own, in which the other ranks may be waiting.
  MPI_Comm for_failures = MPI_COMM_NULL;
};
} // namespace dealnn
