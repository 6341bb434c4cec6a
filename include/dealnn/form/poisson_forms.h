// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/equation/poisson.h>
#include <dealnn/form/term.h>

namespace dealnn
{
/// The Deep Ritz energy. Dirichlet data and interfaces enter by Nitsche's terms, with the penalty
/// `penalty` * k p²/h for the local degree p and size h.
/// A lower-order term, times `strength`, makes it a Galerkin form.
Terms ritz_terms(const PoissonEquation &equation, double penalty, double strength = 1);

/// The squares of the strong residuals, each scaled by p and h to the units of energy. They are the
/// least-squares form, and also the error indicators of any network.
Terms residual_terms(const PoissonEquation &equation, double penalty, bool is_loss = false);
} // namespace dealnn
