// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/algebra/polynomials.h>
#include <dealnn/assessment/foreign.h>

namespace dealnn
{
namespace
{
constexpr int n_probes = 8, max_probed_leaves = 20000;

/// The largest Legendre coefficient of the two highest degrees, and the range of the values.
std::pair<double, double> roughness(const Field &field, const Domain &domain, const Patch &patch)
{
  const int d = domain.dimension();
  const LineRule &rule = gauss_rule(n_probes);
  static const Matrix analysis =
      (legendre_tables(n_probes - 1, rule.points, 0)[0].array().colwise() * rule.weights).transpose();
  const Matrix values =
      field.evaluate(Points(domain.mesh()->cells[patch.cell].map(patch.grid(d, rule.points)),
                            {domain.region_of(patch.cell)}),
                     Channels::value);
  const Array is_high =
      (points_of(Grid(d, Array::LinSpaced(n_probes, 0, n_probes - 1))).rowwise().maxCoeff().array() >=
       n_probes - 2)
          .cast<double>();
  return {
      (apply_tensor_product(std::vector(d, analysis), values).array().colwise() * is_high).abs().maxCoeff(),
      (values.colwise().maxCoeff() - values.colwise().minCoeff()).maxCoeff()};
}

std::vector<Patch> halved(const Patch &patch, const int dimension)
{
  std::vector<Patch> parts{patch};
  for (int axis = 0; axis < dimension; ++axis)
    for (const Patch &whole : std::exchange(parts, {}))
      for (const int side : {0, 1})
        parts.push_back(whole.part(axis, whole.lower.at(axis) + whole.size(axis) / 2, side));
  return parts;
}

void refine_around(Partition &partition, const Box &box)
{
  constexpr double size_ratio = 1.01; // A leaf of the same size stays whole.
  for (bool changed = true; changed;)
  {
    changed = false;
    for (const int leaf : partition.leaves_meeting(box))
    {
      int axis = 0;
      const Box own = partition[leaf].box;
      if ((own.upper - own.lower).maxCoeff(&axis) > size_ratio * box.longest_side() &&
          partition.size() < 2 * max_probed_leaves)
      {
        partition.split(leaf, axis, own.centre()[axis]);
        changed = true;
      }
    }
  }
}
} // namespace

Partition probed_partition(const Field &field, const Domain &domain)
{
  constexpr int n_patches = 5000, n_patches_in_3d = 1000, order = 32, order_in_3d = 16, n_levels = 12;
  constexpr double rough_share = 1e-5; // Of the largest range of values in a patch.
  const Mesh &mesh = *domain.mesh();
  const int d = domain.dimension();
  std::vector<Patch> patches = mesh.topology->elements;
  while (patches.size() << d <= (d == 3 ? n_patches_in_3d : n_patches))
    for (const Patch &patch : std::exchange(patches, {}))
      for (const Patch &part : halved(patch, d))
        patches.push_back(part);

  Partition partition(domain.box(), d == 3 ? order_in_3d : order);
  double scale = 0;
  for (int level = 0;
       level < n_levels && !patches.empty() && (level == 0 || patches.size() < max_probed_leaves); ++level)
  {
    std::vector<std::pair<double, double>> found(patches.size());
    for_each_index(static_cast<Index>(patches.size()),
                   [&](const Index i) { found[i] = roughness(field, domain, patches[i]); });
    for (const auto &entry : found)
      scale = std::max(scale, entry.second);
    std::vector<Patch> rough;
    for (std::size_t i = 0; i < patches.size(); ++i)
      if (found[i].first > rough_share * scale)
        for (const Patch &part : halved(patches[i], d))
        {
          rough.push_back(part);
          refine_around(partition, box_around(mesh.cells[part.cell], part));
        }
    patches.swap(rough);
  }
  for (int node = 0; node < partition.size(); ++node)
    partition[node].order = std::max(
        n_probes, partition[0].order_for(partition[node].box.longest_side() / domain.box().longest_side()));
  return partition;
}
} // namespace dealnn
