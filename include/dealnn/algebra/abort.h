// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <chrono>
#include <functional>
#include <stdexcept>

namespace dealnn
{
/// A domain error, since those reach every rank and leave the last result standing.
struct Aborted : std::domain_error
{
  Aborted() : std::domain_error("it was interrupted, or reached the time limit") {}
};

/// While it lives, the parallel loops of this thread throw Aborted once `should_stop` says so. It is for work
/// that improves on a result that is already there.
class Abortable
{
public:
  explicit Abortable(std::function<bool()> should_stop);
  ~Abortable();
  Abortable(const Abortable &) = delete;
  Abortable &operator=(const Abortable &) = delete;

  /// Asks this thread's innermost one, a few times a second.
  static void poll();

private:
  std::function<bool()> should_stop;
  Abortable *outer;
  std::chrono::steady_clock::time_point next_poll;
};
} // namespace dealnn
