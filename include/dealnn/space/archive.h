// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/space/network.h>

#include <nlohmann/json.hpp>

namespace dealnn
{
/// Writes variables to JSON or reads them back, so that one function of a class lists its state for both.
class Archive
{
public:
  Archive(nlohmann::json &json, const bool is_reading) : is_reading(is_reading), json(json) {}

  /// A vector that is not empty keeps its size, or the read fails.
  template<typename T>
  void operator()(const std::string &name, T &value)
  {
    if (is_reading)
      read(json.at(name), value);
    else
      json[name] = written(value);
  }

  bool has(const std::string &name) const { return json.contains(name); }

  Archive part(const std::string &name) { return {is_reading ? json.at(name) : json[name], is_reading}; }

  const bool is_reading;

private:
  template<typename T>
  static nlohmann::json written(const T &value)
  {
    if constexpr (std::is_floating_point_v<T>)
      return std::isfinite(value) ? nlohmann::json(value) : nlohmann::json(std::to_string(value));
    else if constexpr (std::is_integral_v<T>)
      return value;
    else if constexpr (std::is_same_v<T, Network>)
      return to_json(value);
    else
      return std::vector<double>(value.begin(), value.end());
  }

  template<typename T>
  static void read(const nlohmann::json &stored, T &value)
  {
    if constexpr (std::is_floating_point_v<T>)
      value =
          stored.is_string() ? std::strtod(stored.get<std::string>().c_str(), nullptr) : stored.get<double>();
    else if constexpr (std::is_integral_v<T>)
      value = stored.get<T>();
    else if constexpr (std::is_same_v<T, Network>)
      value = network_from_json(stored);
    else
    {
      const auto numbers = stored.get<std::vector<double>>();
      if (value.size() > 0 && value.size() != numbers.size())
        throw std::length_error("a list has the wrong size");
      value = Vector::Map(numbers.data(), static_cast<Index>(numbers.size()));
    }
  }

  nlohmann::json &json;
};
} // namespace dealnn
