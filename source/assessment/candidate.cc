// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/assessment/candidate.h>
#include <dealnn/reference/element_field.h>

namespace dealnn
{
namespace
{
Index samples_for(const Domain &domain, const bool is_final)
{
  constexpr Index to_steer = 4096, to_decide = 16384;
  constexpr int many_axes = 20; // Each sample then costs much.
  return (is_final ? to_decide : to_steer) / (domain.dimension() > many_axes ? 2 : 1);
}
} // namespace

void Candidate::append(const Candidate &slab, const double end)
{
  const auto joined = [&](const Array &a, const Array &b)
  { return slabs.empty() ? b : (Array(a.size() + b.size()) << a, b).finished(); };
  times = {joined(times.points, slab.times.points), joined(times.weights, slab.times.weights)};
  slabs.insert_or_assign(end, partitions = slab.partitions);
  is_enclosed = is_enclosed && slab.is_enclosed;
}

const Partitions &Candidate::partitions_at(const double time) const
{
  const auto slab = slabs.lower_bound(time);
  return slab == slabs.end() ? partitions : slab->second;
}

Instants::Instants(const System &system, const Candidate &candidate, const bool is_final,
                   const RandomStream &stream)
  : n_samples(samples_for(system.domain, is_final)), system(system), candidate(candidate), is_final(is_final)
{
  if (system.domain.mesh() == nullptr)
    points = system.domain.samples(Quadrature::monte_carlo, n_samples, n_samples, stream);
}

Integrator Instants::at(const double time)
{
  constexpr int degree_for_data = 4, degree_on_cells = 8;
  // Beyond the training's own rule, which would flatter the network.
  const double factor = is_final && !system.is_unsteady() ? 1.2 : 1;
  const int extra = is_final ? 3 : 1;
  const Domain &domain = system.domain;
  if (const Partitions *own = &candidate.partitions_at(time); domain.mesh() != nullptr && present != own)
  {
    const Partitions all = own->overlaid(system.data_rule).overlaid(system.exact_rule);
    if (const auto *of_elements = dynamic_cast<const ElementField *>(&candidate.field))
      return of_elements->integrator(
          all,
          2 * of_elements->degree + (system.has_constant_data && system.exact.empty() ? 0 : degree_for_data),
          system.channels());
    points = candidate.follows_cells ? domain.batches_by_cell(all.enriched(factor, extra), degree_on_cells)
                                     : domain.batches(all.enriched(factor, extra));
    present = own;
  }
  return [this, time](const Integrands &integrands)
  { return integrate_field(integrands, points, &candidate.field, system.channels(), time); };
}

Vector floating_levels(const System &system, const State &u, const Integrator &integrator)
{
  const Vector wanted =
      system.by_component([](const Unknown &own) { return own.floats && own.is_multiplier(); });
  if (wanted.isZero())
    return Vector::Zero(wanted.size());
  Integrands integrands;
  for (int region = 0; region < system.domain.n_regions(); ++region)
    (integrands[{region}] = u.values(0, system.n_components())).emplace_back(1);
  const Vector sums = integrator(integrands).values;
  return wanted.cwiseProduct(sums.head(wanted.size())) / sums[wanted.size()];
}
} // namespace dealnn
