// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <tbb/concurrent_map.h>

namespace dealnn
{
/// What `make` returns, computed once for each key and each place that calls this. Safe on many threads.
template<typename Key, typename Make>
const auto &remembered(const Key &key, const Make &make)
{
  static tbb::concurrent_map<Key, decltype(make())> known;
  const auto found = known.find(key);
  return found != known.end() ? found->second : known.emplace(key, make()).first->second;
}
} // namespace dealnn
