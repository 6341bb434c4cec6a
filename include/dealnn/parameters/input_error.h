// SPDX-License-Identifier: LGPL-2.1-or-later

#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace dealnn
{
/// A fault in what the user gave. The key, such as "Equation/Source", lets an application name the line.
class InputError : public std::runtime_error
{
public:
  explicit InputError(const std::string &message) : std::runtime_error(message) {}
  InputError(std::string key, const std::string &message)
    : std::runtime_error(key + ": " + message), key(std::move(key))
  {
  }

  std::string key;
};

inline void require(const bool condition, const std::string &complaint)
{
  if (!condition)
    throw InputError(complaint);
}
} // namespace dealnn
