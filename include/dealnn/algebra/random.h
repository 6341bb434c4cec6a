// SPDX-License-Identifier: LGPL-2.1-or-later

#pragma once

#include <cmath>
#include <cstdint>

namespace dealnn
{
/// Counter-based random numbers: a draw depends only on the stream and its index, never on threads or on
/// order.
class RandomStream
{
public:
  explicit RandomStream(const std::uint64_t seed = 0) : key(mix(seed)) {}

  /// An independent stream.
  RandomStream child(const std::uint64_t index) const { return RandomStream(~bits(index)); }

  std::uint64_t bits(const std::uint64_t index) const
  {
    return mix(key + 0x9E3779B97F4A7C15ULL * (index + 1));
  }

  /// In the open interval (0, 1).
  double uniform(const std::uint64_t index) const { return to_unit_interval(bits(index)); }

  double normal(const std::uint64_t index) const
  {
    return std::sqrt(-2 * std::log(uniform(2 * index))) * std::cos(2 * M_PI * uniform(2 * index + 1));
  }

  static double to_unit_interval(const std::uint64_t word)
  {
    return (static_cast<double>(word >> 12U) + 0.5) * 0x1p-52;
  }

private:
  /// The output function of SplitMix64 (Steele, Lea and Flood 2014).
  static std::uint64_t mix(std::uint64_t z)
  {
    z = (z ^ (z >> 30U)) * 0xBF58476D1CE4E5B9ULL;
    z = (z ^ (z >> 27U)) * 0x94D049BB133111EBULL;
    return z ^ (z >> 31U);
  }

  std::uint64_t key;
};
} // namespace dealnn
