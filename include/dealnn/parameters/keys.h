// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/parameters/choice.h>
#include <dealnn/parameters/parameters.h>
#include <dealnn/parameters/text.h>

#include <limits>
#include <optional>

namespace dealnn
{
/// The values that a number may take, both ends included.
struct Limits
{
  double least = std::numeric_limits<double>::lowest();
  double most = std::numeric_limits<double>::max();
};

/// Throws an InputError for the key if a value is outside its limits.
void require_within(const std::string &key, double value, const Limits &limits);

/// Reads a number as users type it. The parameters part cannot see the formula parser, so its owner supplies
/// this.
using NumberReader = std::function<double(const std::string &)>;

/// Makes keys that are bound to variables. An empty std::optional is the word `automatic`.
class KeyBinder
{
public:
  explicit KeyBinder(NumberReader read_number) : read_number(std::move(read_number)) {}

  template<typename T>
  Key operator()(const std::string &name, T &variable, const std::string &documentation) const
  {
    return {name, documentation + choices(variable), [&variable] { return print(variable); },
            [binder = *this, &variable](const std::string &text) { binder.read(text, variable); }};
  }

private:
  template<typename T>
  static std::string choices(const T &value)
  {
    if constexpr (std::is_enum_v<T>)
      return std::format(" One of: {}.", joined(choice_names(value), ", "));
    else
      return "";
  }

  template<typename T>
  static std::string choices(const std::optional<T> & /*value*/)
  {
    return choices(T{});
  }

  template<typename T>
  static std::string print(const T &value)
  {
    if constexpr (std::is_enum_v<T>)
      return name_of(value);
    else
      return std::format("{}", value);
  }

  template<typename T>
  static std::string print(const std::optional<T> &value)
  {
    return value ? print(*value) : "automatic";
  }

  template<typename T>
  void read(const std::string &text, T &value) const
  {
    if constexpr (std::is_enum_v<T>)
      value = choice_named<T>(text);
    else if constexpr (std::is_same_v<T, bool>)
      value = read_switch(text);
    else if constexpr (std::is_integral_v<T>)
      value = read_integer(text);
    else if constexpr (std::is_floating_point_v<T>)
      value = read_number(text);
    else
      value = text;
  }

  template<typename T>
  void read(const std::string &text, std::optional<T> &value) const
  {
    if (folded(text) == "automatic")
      value.reset();
    else
      read(text, value.emplace());
  }

  static bool read_switch(const std::string &text);
  int read_integer(const std::string &text) const;

  NumberReader read_number;
};
} // namespace dealnn
