// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/field/field.h>
#include <dealnn/formula/expression.h>

#include <map>

namespace dealnn
{
/// For each place, expressions in the coordinates, the normal and a field's jet. A place without any adds
/// nothing.
using Integrands = std::map<Place, std::vector<Expression>>;

struct Integrals
{
  Vector values;
  /// What they are if each batch holds independent samples.
  Vector standard_errors;
};

/// The field is evaluated as far as each place's expressions need it, and may be null if they need none.
/// That takes a scalar field; for others, name the kind.
Integrals integrate_field(const Integrands &integrands, const Batches &batches, const Field *field,
                          std::optional<Channels::Kind> kind = {});

/// Integrates expressions in the jet of one scalar field, by one rule.
using Integrator = std::function<Integrals(const Integrands &)>;

/// The field must outlive it.
inline Integrator integrator_for(const Field &field, Batches batches)
{
  return [&field, batches = std::move(batches)](const Integrands &integrands)
  { return integrate_field(integrands, batches, &field); };
}

inline Vector integrate(const Integrands &integrands, const Batches &batches)
{
  return integrate_field(integrands, batches, nullptr).values;
}

/// The variables of the unknown field's jet, from a first column on.
std::vector<Expression> unknown_jet(const Channels &channels, int first = 0);
} // namespace dealnn
