// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/equation/system.h>
#include <dealnn/form/term.h>
#include <dealnn/form/weak_form.h>

namespace dealnn
{
/// The Deep Ritz energy. Held values and interfaces enter by Nitsche's terms, with the penalty `penalty`
/// times the conductance times p²/h, for the local degree p and size h.
Terms ritz_terms(const System &system, double penalty);

/// The squares of the strong residuals, each scaled by p and h to the units of energy. They are the
/// least-squares form, and also the error indicators of any network.
Terms residual_terms(const System &system, double penalty, bool is_loss = false, double easing = 1);

/// The Galerkin form, with Nitsche's terms for held values and interfaces. Constraints are stabilised by
/// their squares, which for a flow is the grad-div term.
///
/// `rate` is for time steps: ∂u/∂t is then rate * u plus the values that come with the points, and the jets
/// have no channel for time.
WeakTerms galerkin_terms(const System &system, double easing = 1, std::optional<double> rate = {});
} // namespace dealnn
