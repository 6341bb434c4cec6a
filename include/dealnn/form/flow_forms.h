// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/equation/flow.h>
#include <dealnn/form/term.h>
#include <dealnn/form/weak_form.h>

namespace dealnn
{
/// The Galerkin form for a viscosity, with grad-div stabilisation and Nitsche's terms on velocity and slip
/// boundaries.
///
/// `rate` is for time steps: u_t is then rate * u plus the velocity that comes with the points, and the jets
/// have no channel for time.
WeakTerms galerkin_terms(const FlowEquation &equation, double viscosity, std::optional<double> rate = {});

/// The strong residuals, scaled by the local size and degree to the units of dissipation: the least-squares
/// form, and the error indicators.
Terms flow_residual_terms(const FlowEquation &equation, double viscosity);

/// The force per area that the fluid exerts on a part. With `is_galerkin` it includes Nitsche's terms, which
/// makes it far more accurate for a solution of that form.
Expressions traction(const FlowEquation &equation, int part, const FlowJet &u, bool is_galerkin);
} // namespace dealnn
