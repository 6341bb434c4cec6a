// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/formula/enclosure.h>

namespace dealnn
{
/// Up to this degree a polynomial is tame.
constexpr double tame_degree = 24;

Enclosure operator+(const Enclosure &a, const Enclosure &b);
Enclosure operator*(const Enclosure &a, const Enclosure &b);
Enclosure operator*(double factor, const Enclosure &a);

inline Enclosure operator-(const Enclosure &a, const Enclosure &b)
{
  return a + -1. * b;
}

/// Makes the range and the affine form agree, and keeps all numbers finite.
Enclosure tightened(Enclosure a);

/// A function of `argument` that is rough as a whole, and of which only the range is known.
Enclosure rough_within(double lower, double upper, const Enclosure &argument);

/// The same for one that breaks where the argument has a level, with a jump that may be zero.
Enclosure broken_within(double lower, double upper, const Enclosure &argument, double level, double jump);

/// An elementary function, such as tanh. `exponent` is that of a power.
Enclosure elementary(Operation operation, const Enclosure &a, double exponent = 0);
} // namespace dealnn
