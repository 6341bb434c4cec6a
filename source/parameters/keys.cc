// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/parameters/keys.h>

#include <cmath>

namespace dealnn
{
void require_within(const std::string &key, const double value, const Limits &limits)
{
  if (!(value >= limits.least))
    throw InputError(key,
                     std::format("{:.10g} is less than the least allowed, {:.10g}", value, limits.least));
  if (value > limits.most)
    throw InputError(key, std::format("{:.10g} is past the limit of {:.10g}", value, limits.most));
}

bool KeyBinder::read_switch(const std::string &text)
{
  const std::string word = folded(text);
  if (word == "true" || word == "yes" || word == "on")
    return true;
  if (word == "false" || word == "no" || word == "off")
    return false;
  throw InputError(std::format("'{}' is neither true nor false", text));
}

int KeyBinder::read_integer(const std::string &text) const
{
  const double number = read_number(text);
  if (number != std::floor(number) || std::abs(number) > std::numeric_limits<int>::max())
    throw InputError(
        std::format("'{}' is not a whole number of at most {}", text, std::numeric_limits<int>::max()));
  return static_cast<int>(number);
}
} // namespace dealnn
