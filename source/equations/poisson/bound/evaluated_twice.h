// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/memory.h>
#include <dealnn/field/field.h>

#include <map>
#include <mutex>

namespace dealnn
{
/// A costly field that is asked for each batch twice. It keeps the first answer, while there is room.
class EvaluatedTwice : public Field
{
public:
  explicit EvaluatedTwice(const Field &field) : field(field) {}

  Matrix evaluate(const Points &points, const Channels::Kind kind) const override
  {
    const Key key{points.place, kind,
                  std::hash<std::string_view>()(
                      {reinterpret_cast<const char *>(points.x.data()), sizeof(double) * points.x.size()})};
    std::unique_lock lock(mutex);
    if (auto entry = kept.extract(key))
      return std::move(entry.mapped());
    lock.unlock();
    Matrix jet = field.evaluate(points, kind);
    lock.lock();
    room -= static_cast<double>(sizeof(double) * jet.size());
    if (room > 0)
      kept.emplace(key, jet);
    return jet;
  }

private:
  using Key = std::tuple<Place, Channels::Kind, std::size_t>;

  const Field &field;
  mutable std::mutex mutex;
  mutable std::map<Key, Matrix> kept;
  mutable double room = std::min(1e9, memory_limit() / 20);
};
} // namespace dealnn
