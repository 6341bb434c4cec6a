// SPDX-License-Identifier: LGPL-2.1-or-later
#include <dealnn/algebra/abort.h>
#include <dealnn/algebra/ranks.h>

namespace dealnn
{
namespace
{
constexpr std::chrono::milliseconds between_polls(200);
thread_local Abortable *innermost = nullptr;
} // namespace

Abortable::Abortable(std::function<bool()> should_stop)
  : should_stop(std::move(should_stop)), outer(std::exchange(innermost, this)),
    next_poll(std::chrono::steady_clock::now() + between_polls)
{
}

Abortable::~Abortable()
{
  innermost = outer;
}

void Abortable::poll()
{
  if (innermost == nullptr || std::chrono::steady_clock::now() < innermost->next_poll || !may_throw_alone())
    return;
  if (innermost->should_stop())
    throw Aborted();
  innermost->next_poll = std::chrono::steady_clock::now() + between_polls;
}
} // namespace dealnn
