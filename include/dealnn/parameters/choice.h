// SPDX-License-Identifier: LGPL-2.1-or-later

#pragma once

#include <dealnn/parameters/input_error.h>
#include <dealnn/parameters/text.h>

namespace dealnn
{
/// An enumeration that users type has a function `choice_names(Enum)` beside it, with a name for each value.
template<typename Enum>
std::string name_of(const Enum value)
{
  return choice_names(value).at(static_cast<std::size_t>(value));
}

template<typename Enum>
Enum choice_named(const std::string &text)
{
  const std::vector<std::string> names = choice_names(Enum{});
  for (std::size_t i = 0; i < names.size(); ++i)
    if (names[i] == folded(text))
      return static_cast<Enum>(i);
  throw InputError(std::format("'{}' is not one of {}", text, joined(names, ", ")));
}
} // namespace dealnn
