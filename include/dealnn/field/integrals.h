// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/field/field.h>
#include <dealnn/formula/expression.h>

#include <map>

namespace dealnn
{
using Expressions = std::vector<Expression>;

/// For each place, expressions in the coordinates, the normal and a field's jet. A place without any adds
/// nothing.
using Integrands = std::map<Place, Expressions>;

struct Integrals
{
  Vector values;
  /// What they are if each batch holds independent samples.
  Vector standard_errors;
};

/// The field is evaluated as far as each place's expressions need it, and may be null if they need none.
/// `written` has the channels for which they number the jet; the default suits any scalar field in space. If
/// those include the time, the points are taken at `time`.
Integrals integrate_field(const Integrands &integrands, const Batches &batches, const Field *field,
                          const std::optional<Channels> &written = {}, double time = 0);

/// Integrates expressions in the jet of one field, by one rule.
using Integrator = std::function<Integrals(const Integrands &)>;

/// The field must outlive it.
inline Integrator integrator_for(const Field &field, Batches batches,
                                 const std::optional<Channels> &written = {})
{
  return [&field, batches = std::move(batches), written](const Integrands &integrands)
  { return integrate_field(integrands, batches, &field, written); };
}

inline Vector integrate(const Integrands &integrands, const Batches &batches)
{
  return integrate_field(integrands, batches, nullptr).values;
}

/// The variables of the unknown field's jet, from a first column on.
Expressions unknown_jet(const Channels &channels, int first = 0);

inline bool is_jet(const Expression &node)
{
  return node.operation() == Operation::variable && node.variable().kind == Variable::jet;
}

/// Renumbers the jet in expressions, written for some channels, for the fewest that they need, but at least
/// `least`. Returns that kind.
Channels::Kind narrow(Expressions &expressions, const Channels &written,
                      Channels::Kind least = Channels::value);
} // namespace dealnn
