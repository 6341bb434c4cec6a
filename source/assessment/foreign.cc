// SPDX-License-Identifier: LGPL-2.1-or-later
#include <dealnn/assessment/foreign.h>
#include <dealnn/domain/scan.h>
#include <dealnn/onnx/traced_network.h>

namespace dealnn
{
namespace
{
/// The derivatives in space of every component.
Subject gradient_of(const Field &field, const Domain &domain, const int region, const bool has_time)
{
  const int d = domain.dimension(), size = 1 + d + (has_time ? 1 : 0);
  const auto is_wanted = [=](const Index column) { return column % size >= 1 && column % size <= d; };
  const Encloser jet = field.encloser(region, Channels::gradient).value();
  Subject subject;
  subject.encloser = {[=](const Enclosure *x, const Enclosure *normal)
                      {
                        Enclosures wanted;
                        for (Index column = 0; const Enclosure &own : jet.on(x, normal))
                          if (is_wanted(column++))
                            wanted.push_back(own);
                        return wanted;
                      },
                      jet.cost};
  subject.sample = [=, &field](const Points &points)
  {
    const Matrix all = field.evaluate(Points(points.x, {region}), Channels::gradient);
    std::vector<Index> columns;
    for (Index column = 0; column < all.cols(); ++column)
      if (is_wanted(column))
        columns.push_back(column);
    return Matrix(all(Eigen::all, columns));
  };
  for (int own = 0; own < domain.n_regions(); ++own)
    if (own == region || !field.is_piecewise())
      subject.places.insert({own});
  subject.uses_time = has_time;
  return subject;
}

std::vector<Scan> scans_of(const Field &field, const Domain &domain, const double tolerance,
                           const double end_time)
{
  std::vector<Scan> scans;
  for (int region = 0; region < (field.is_piecewise() ? domain.n_regions() : 1); ++region)
    scans.emplace_back(domain, std::min(tolerance, Scan::loosest), end_time)
        .add(gradient_of(field, domain, region, end_time > 0));
  return scans;
}
} // namespace

ExaminedField::ExaminedField(const Field &field, const Domain &domain, const double tolerance,
                             const double end_time)
  : partitions(std::vector<Partition>()), field(field)
{
  // Squares need twice the points, and a good field's error is finer than anything that a scan resolves.
  constexpr int least_order_in_space = 16, least_order = 32;
  const Partition least(domain.box(), domain.dimension() == 3 ? least_order_in_space : least_order);
  for (Scan &scan : scans_of(field, domain, tolerance, end_time))
  {
    for (int node = 0; node < scan.partition.size(); ++node)
    {
      Partition::Node &own = scan.partition[node];
      own.order = std::max(2 * own.order - 1,
                           least[0].order_for(own.box.longest_side() / domain.box().longest_side()));
    }
    partitions.by_region.push_back(scan.partition);
    in_time = scan.in_time;
    is_enclosed = is_enclosed && scan.is_complete;
    is_shown_smooth = is_shown_smooth && scan.is_smooth;
  }
}

Candidate final_candidate(const Network &network, const Domain &domain, const double tolerance)
{
  Candidate candidate{network, network.partitions_for_judging()};
  if (network.space().is_linear() || domain.mesh() == nullptr)
    return candidate;
  for (int region = 0; const Scan &scan : scans_of(*traced(network), domain, tolerance, 0))
  {
    Partition &own = candidate.partitions.by_region[region++];
    own = own.overlaid(scan.partition);
    candidate.is_enclosed = candidate.is_enclosed && scan.is_complete;
  }
  return candidate;
}
} // namespace dealnn
