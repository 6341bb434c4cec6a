// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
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
  const Vector values = sample_velocities(network, unknowns, points);
  return origin.size() > 0 ? values - origin : values;
}

Vector sample_velocities(const Network &network, const Vector &parameters, const Batches &batches)
{
  constexpr Index stride = 7;
  Network other = network;
  other.parameters = parameters;
  std::vector<Matrix> parts(batches.size());
  for_each_index(static_cast<Index>(batches.size()),
                 [&](const Index i)
                 {
                   if (!batches[i].place.is_interior())
                     return;
                   std::vector<Index> rows;
                   for (Index q = 0; q < batches[i].size(); q += stride)
                     rows.push_back(q);
                   const Points few = batches[i].subset(rows);
                   const Matrix values = other.evaluate(few, Channels::value);
                   parts[i] = few.weights.cwiseSqrt().asDiagonal() *
                              values.leftCols(std::max<Index>(1, values.cols() - 1));
                 });
  std::vector<double> all;
  for (const Matrix &part : parts)
    all.insert(all.end(), part.data(), part.data() + part.size());
  return Vector::Map(all.data(), static_cast<Index>(all.size()));
}
} // namespace dealnn
