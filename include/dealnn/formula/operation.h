// SPDX-License-Identifier: LGPL-2.1-or-later

#pragma once

namespace dealnn
{
enum class Operation
{
  constant,
  variable,
  add,
  subtract,
  multiply,
  divide,
  power,
  less,
  less_equal,
  equal,
  select,
  atan2,
  negate,
  sqrt,
  /// The root of a sum of squares. Its powers simplify, so that r^2 has derivatives at the origin.
  norm,
  abs,
  sign,
  floor,
  rint,
  exp,
  log,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
  erf,
  erfc,
  softplus
};
} // namespace dealnn
