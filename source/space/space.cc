// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/space/space.h>

namespace dealnn
{
Matrix Space::evaluate(const double *parameters, const Points &points, const Channels::Kind kind) const
{
  Matrix jet(points.size(), layout.n_components * layout.channels(kind).size());
  const Index step = batch_size(kind);
  for (const auto &[leaf, rows] : partition().sort(points.x))
    for (auto first = rows.begin(); first != rows.end();)
    {
      const auto last = first + std::min<Index>(step, rows.end() - first);
      const std::vector<Index> some(std::exchange(first, last), last);
      jet(some, Eigen::all) = record(parameters, Points(points.x(some, Eigen::all)), kind)->jet;
    }
  return jet;
}
} // namespace dealnn
