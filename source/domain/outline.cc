// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/domain/outline.h>

#include <Eigen/LU>
#include <boost/math/tools/toms748_solve.hpp>

namespace dealnn
{
namespace
{
template<typename Function>
double root_between(const Function &f, const double a, const double b)
{
  const double fa = f(a), fb = f(b);
  if (fa * fb >= 0)
    return std::abs(fa) < std::abs(fb) ? a : b;
  constexpr double accuracy = 1e-15; // A few roundings of a parameter in [0, 1].
  std::uintmax_t n_steps = 60;
  return boost::math::tools::toms748_solve(
             f, a, b, fa, fb, [](const double x, const double y) { return y - x < accuracy; }, n_steps)
      .first;
}
} // namespace

Eigen::Vector2d Outline::Curve::at(const double t, const bool differentiated) const
{
  std::array<double, max_lobatto_degree + 1> values{}, slopes{};
  lagrange_basis(static_cast<int>(nodes.rows()) - 1, t, values.data(), slopes.data());
  Eigen::Vector2d sum = Eigen::Vector2d::Zero();
  for (Index i = 1; i < nodes.rows(); ++i)
    sum += (differentiated ? slopes : values).at(i) * (nodes.block<1, 2>(i, 0) - nodes.block<1, 2>(0, 0));
  return differentiated ? sum : Eigen::Vector2d(sum + nodes.row(0).transpose());
}

double Outline::Arc::where(const int axis, const double value) const
{
  if (curve->nodes.rows() == 2)
    return from + (to - from) * std::clamp((value - start[axis]) / (end[axis] - start[axis]), 0., 1.);
  return root_between([&](const double t) { return curve->at(t)[axis] - value; }, from, to);
}

Outline::Outline(std::shared_ptr<const Mesh> the_mesh, const std::vector<Place> &places,
                 std::vector<int> the_regions)
  : mesh(std::move(the_mesh)), regions(std::move(the_regions))
{
  for (std::size_t i = 0; i < places.size(); ++i)
  {
    if (places[i].is_interior())
      continue;
    const Side &side = mesh->topology->sides[i];
    const Cell &cell = mesh->cells[side.element];
    Matrix nodes = cell.map(Patch().face_patch(side.face).grid(2, lobatto_points(cell.degree)));
    const bool is_mirrored = cell.jacobian(cell.unit().centre()).determinant() < 0;
    if (((side.face == 0 || side.face == 3) != is_mirrored) == (regions[side.element] == places[i].region))
      nodes = nodes.colwise().reverse().eval();
    const Matrix ends = nodes({Index(0), nodes.rows() - 1}, Eigen::all);
    const bool is_straight =
        (lagrange_table(1, lobatto_points(cell.degree)) * ends - nodes).norm() <= mesh->box.blur();
    curves.push_back({is_straight ? ends : nodes, places[i]});
  }
  join_straight_curves();
  for (const Curve &curve : curves)
    add_arcs(curve);
}

void Outline::join_straight_curves()
{
  const double margin = mesh->box.blur();
  const double grain = 100 * margin; // Ends that differ by rounding should get the same key.
  const auto key = [&](const Curve &curve, const Index row)
  {
    return std::tuple(curve.place, std::llround((curve.nodes(row, 0) - mesh->box.lower[0]) / grain),
                      std::llround((curve.nodes(row, 1) - mesh->box.lower[1]) / grain));
  };
  std::map<std::tuple<Place, long long, long long>, Curve *> starting_at;
  for (Curve &curve : curves)
    if (curve.nodes.rows() == 2)
      starting_at[key(curve, 0)] = &curve;
  for (Curve &curve : curves)
    while (curve.nodes.rows() == 2)
    {
      const auto next = starting_at.find(key(curve, 1));
      if (next == starting_at.end() || next->second->nodes.rows() != 2)
        break;
      const Eigen::Vector2d first = curve.nodes.row(1) - curve.nodes.row(0),
                            both = next->second->nodes.row(1) - curve.nodes.row(0);
      if (std::abs(first[0] * both[1] - first[1] * both[0]) > margin * both.norm() ||
          first.dot(both - first) <= 0)
        break;
      curve.nodes.row(1) = next->second->nodes.row(1);
      next->second->nodes.resize(0, 2);
    }
  std::erase_if(curves, [](const Curve &curve) { return curve.nodes.rows() == 0; });
}

void Outline::add_arcs(const Curve &curve)
{
  constexpr int n_intervals = 31; // Odd, so that the turn of a symmetric curve lies within one.
  constexpr double off_centre = 0.4, level_roundings = 1e3, least_arc = 1e-6;
  std::vector<double> turns{0, 1};
  const int n = curve.nodes.rows() == 2 ? 0 : n_intervals;
  for (int axis = 0; axis < 2; ++axis)
  {
    const auto slope = [&](const double t) { return curve.at(t, true)[axis]; };
    const bool is_level = std::abs(slope(0)) + std::abs(slope(off_centre)) + std::abs(slope(1)) <
                          level_roundings * mesh->box.resolution();
    for (int i = 0; i < n && !is_level; ++i)
      if (slope(1. * i / n) * slope((i + 1.) / n) < 0)
        if (const double t = root_between(slope, 1. * i / n, (i + 1.) / n);
            t > least_arc && t < 1 - least_arc)
          turns.push_back(t);
  }
  std::sort(turns.begin(), turns.end());
  for (std::size_t i = 0; i + 1 < turns.size(); ++i)
    arcs.emplace_back(curve, turns[i], turns[i + 1]);
}
} // namespace dealnn
