// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/application/application.h>
#include <dealnn/equations/poisson/equation.h>

namespace dealnn
{
/// dealnn-poisson or, with a further term, the same program for another equation.
class PoissonApplication : public SolverApplication<PoissonEquation>
{
public:
  PoissonApplication(std::string name, std::string purpose, std::shared_ptr<LowerOrderTerm> term = nullptr);

protected:
  Outcome run() override;
};
} // namespace dealnn
