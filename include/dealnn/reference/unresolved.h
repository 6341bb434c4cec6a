// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/equation/system.h>
#include <dealnn/reference/element_field.h>

namespace dealnn
{
/// Elements of two degrees can miss the same small feature of the data, and then agree. This is what that may
/// hide.
struct Unresolved
{
  /// For a steady solution, given each element's volume. The second function gives each element's energy.
  /// Unless it has the held values at its nodes, it may miss even constant ones.
  Unresolved(const System &system, const ElementField &solution, bool holds_at_nodes, const Vector &volumes,
             const std::function<Vector()> &own_energies);

  /// The squared error in energy on each element, and the error in L².
  Vector energies;
  double l2 = 0;
};
} // namespace dealnn
