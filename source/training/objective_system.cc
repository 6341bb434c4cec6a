// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/training/galerkin.h>
#include <dealnn/training/objective_system.h>
#include <dealnn/training/optimizer.h>

namespace dealnn
{
void ObjectiveSystem::set_viscosity(const double viscosity)
{
  objective.emplace(network, terms(viscosity)).set_points(points);
}

bool ObjectiveSystem::step(Vector &unknowns, bool /*renew*/)
{
  return solve_quadratic(*objective, unknowns, 1).has_value();
}

Vector ObjectiveSystem::velocities(const Vector &unknowns) const
{
  return sample_velocities(network, unknowns, points);
}
} // namespace dealnn
