// SPDX-License-Identifier: LGPL-2.1-or-later
#include <dealnn/algebra/abort.h>
#include <dealnn/algebra/ranks.h>

namespace dealnn
{
namespace
{
constexpr std::chrono::milliseconds between_polls(200);
thread_local Abortable *abortable = nullptr;
} // namespace

Abortable::Abortable(std::function<bool()> should_stop)
  : should_stop(std::move(should_stop)), outer(std::exchange(abortable, this)),
    next_poll(std::chrono::steady_clock::now() + between_polls)
{
}

Abortable::~Abortable()
{
  abortable = outer;
}

void Abortable::poll()
{
  if (abortable == nullptr || std::chrono::steady_clock::now() < abortable->next_poll || !may_throw_alone())
    return;
  if (abortable->should_stop())
    throw Aborted();
  abortable->next_poll = std::chrono::steady_clock::now() + between_polls;
}
} // namespace dealnn
