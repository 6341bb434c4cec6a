// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/reference/element_field.h>

#include <set>

namespace dealnn
{
/// A finite element solution at each time step, with cubic interpolation between them. A steady one has one
/// step.
struct History
{
  History() = default;
  History(std::shared_ptr<const ElementField> steady) : steps{{0., std::move(steady)}} {}

  std::shared_ptr<const ElementField> at(double time) const;
  const std::shared_ptr<const ElementField> &last() const { return steps.rbegin()->second; }

  std::map<double, std::shared_ptr<const ElementField>> steps;
  /// The times at which the data may switch. No interpolation crosses them.
  std::set<double> breaks;
  /// The steps that were asked for in the whole interval, before grading.
  int n_steps = 0;
};

/// The Lagrange polynomials of some times, or their derivatives, at one more.
std::vector<double> lagrange_weights(const std::vector<double> &times, double at,
                                     bool differentiated = false);
} // namespace dealnn
