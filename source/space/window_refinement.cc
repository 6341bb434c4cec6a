// SPDX-License-Identifier: LGPL-2.1-or-later

#include "window_budget.h"

#include <dealnn/algebra/ranks.h>
#include <dealnn/space/window_tree.h>

#include <ranges>

namespace dealnn
{
void WindowTree::add_indicators(const Points &points, const Vector &squares)
{
  constexpr double inset = 1e3; // In resolutions: it moves a point of a face clearly into a cell.
  for (const int region : {points.place.region, points.place.neighbour})
  {
    if (region < 0)
      continue;
    Piece &piece = pieces[region];
    Matrix x = points.x;
    if (!points.place.is_interior() && points.normals.size() > 0)
      x.leftCols(points.normals.cols()) +=
          (region == points.place.region ? -inset : inset) * piece.layout.box.resolution() * points.normals;
    for (const auto &[leaf, rows] : piece.cells.sort(x))
    {
      piece.states[leaf].booked.indicator += squares(rows).sum();
      for (int axis = 0; axis < points.normals.cols(); ++axis)
        piece.states[leaf].booked.across[axis] += points.normals(rows, axis).cwiseAbs2().dot(squares(rows));
    }
  }
}

void WindowTree::add_curvatures(const Points &points, const Matrix &hessians)
{
  Piece &piece = pieces[points.place.region];
  for (const auto &[leaf, rows] : piece.cells.sort(points.x))
  {
    auto sums = piece.states[leaf].booked.curvatures.topRows(hessians.cols());
    const Vector weights = points.weights(rows);
    const Matrix own = hessians(rows, Eigen::all).transpose();
    sums.col(0) += weights.sum();
    sums.col(1) += (own * weights).array();
    sums.col(2) += (own.cwiseAbs2() * weights).array();
  }
}

std::vector<int> WindowTree::rough_axes(const Piece &piece, const int leaf) const
{
  const Box &box = piece.cells[leaf].box;
  const State &state = piece.states.at(leaf);
  // A long window cannot bend at its end, so there the miss shows on the face and not in the curvature.
  constexpr double long_ratio = 2.1, face_share = 0.2;
  std::vector<int> axes;
  const double shortest = (box.upper - box.lower).head(domain.dimension()).minCoeff();
  for (int axis = 0; axis < box.dimension(); ++axis)
    if (can_split(piece, axis) && box.side(axis) > long_ratio * shortest &&
        state.booked.across[axis] > face_share * state.booked.indicator)
      axes.push_back(axis);
  if (!axes.empty())
    return axes;

  const auto &sums = state.booked.curvatures;
  const auto pairs = piece.layout.channels(Channels::hessian).pairs();
  Array scores = Array::Zero(box.dimension());
  for (Index k = 0; k < pairs.size() && sums(0, 0) > 0; ++k)
  {
    const auto [i, j] = pairs[k][0];
    const double variation = std::abs(sums(k, 2) - sums(k, 1) * sums(k, 1) / sums(k, 0));
    scores[i] += variation;
    scores[j] += i == j ? 0 : variation;
  }
  constexpr double score_share = 0.35, side_share = 0.7; // Axes this near the worst are split with it.
  const bool is_known = scores.sum() > 0;
  for (int axis = 0; axis < box.dimension(); ++axis)
    scores[axis] = can_split(piece, axis)
                       ? box.side(axis) * (is_known ? std::sqrt(box.side(axis) * scores[axis]) : 1)
                       : 0;
  for (int axis = 0; axis < box.dimension(); ++axis)
    if (scores[axis] > (is_known ? score_share : side_share) * scores.maxCoeff())
      axes.push_back(axis);
  return axes;
}

bool WindowTree::refine_window(Piece &piece, const int leaf, const double excess, const bool is_spread)
{
  constexpr double far_excess = 6, overshoot = 1.2;
  constexpr double slow_rise = 0.35, slow_rise_in_3d = 0.55, slow_split = 0.25; // Shares of the error left.
  constexpr int high_terms = 200, high_degree = 18, high_terms_alone = 2000, high_degree_alone = 44;
  constexpr int wave_degree = 10, in_halves = 12, in_halves_3d = 6, far_rise = 4; // Degrees.
  State &state = piece.states[leaf];
  const int d = piece.layout.dimension();
  const bool is_alone = piece.states.size() == 1, was_raised = state.degree_before >= 0;
  const int least_rise = d < 3 ? 2 : 1, rise_alone = std::max(2, state.degree / (d < 3 ? 2 : 4));
  const bool is_far = d < 3 && is_spread && excess > far_excess;
  int raised = state.degree + (is_alone ? rise_alone : (is_far ? far_rise : least_rise));
  // A single window goes no further than its rate of convergence says it must.
  if (is_alone && was_raised && state.booked.indicator < state.indicator_before)
  {
    const double per_degree =
        std::log(state.indicator_before / state.booked.indicator) / 2 / (state.degree - state.degree_before);
    const double needed = std::ceil(std::log(overshoot * excess) / per_degree);
    raised = state.degree + static_cast<int>(std::clamp<double>(needed, least_rise, rise_alone));
  }
  while (raised > WindowedSpace::max_degree ||
         piece.layout.n_components * n_polynomials(d, raised) > max_window_parameters)
    --raised;
  const bool may_raise = !options.degree && raised > state.degree;
  const bool is_high = n_polynomials(d, raised) > (is_alone ? high_terms_alone : high_terms) ||
                       raised > (is_alone ? high_degree_alone : high_degree);

  const double gain =
      state.indicator_before > 0 ? std::sqrt(state.booked.indicator / state.indicator_before) : 0;
  // An error that is spread over many windows comes from waves, not from a singularity. They need a high
  // degree, even if it gains nothing until they are resolved.
  const bool is_wavy = is_spread && d < 3 && state.degree < wave_degree;
  const bool is_rough =
      !is_wavy && gain > (was_raised ? (is_alone || d < 3 ? slow_rise : slow_rise_in_3d) : slow_split);
  const State before = state;
  state.indicator_before = state.booked.indicator;
  if (!options.windows && (is_rough || is_high || !may_raise))
  {
    state.degree_before = -1;
    // Beside a singularity the last rise was wasted. Among waves, halves of a lower degree would be worse
    // than the whole.
    state.degree = was_raised && is_rough && !is_spread ? before.degree_before : state.degree;
    state.degree = options.degree ? state.degree : std::min(state.degree, d < 3 ? in_halves : in_halves_3d);
    if (split(piece, leaf, rough_axes(piece, leaf)))
      return true;
  }
  state.degree_before = before.degree;
  state.degree = may_raise ? raised : before.degree;
  return may_raise;
}

void WindowTree::sum_bookings_over_ranks()
{
  constexpr Index size = sizeof(Bookings) / sizeof(double);
  static_assert(size == 1 + 3 + 18, "the ranks sum bookings as plain numbers");
  for (Piece &piece : pieces)
  {
    const auto booked = piece.states | std::views::values | std::views::transform(&State::booked);
    std::vector<Bookings> all(std::from_range, booked);
    sum_over_ranks(&all[0].indicator, size * static_cast<Index>(all.size()));
    std::ranges::copy(all, booked.begin());
  }
}

bool WindowTree::refine(const double excess)
{
  sum_bookings_over_ranks();
  Ranking ranking;
  double total = 0;
  for (int region = 0; region < pieces.size(); ++region)
    for (const auto &[leaf, state] : pieces[region].states)
      if (state.is_inside)
      {
        ranking.emplace_back(state.booked.indicator, region, leaf);
        total += state.booked.indicator;
      }
  std::sort(ranking.rbegin(), ranking.rend());
  constexpr std::size_t fewest_worst = 20, windows_per_worst = 8, dear_windows = 500;
  const std::size_t n_worst = std::max(fewest_worst, ranking.size() / windows_per_worst);
  double in_worst = 0;
  for (std::size_t i = 0; i < std::min(n_worst, ranking.size()); ++i)
    in_worst += std::get<0>(ranking[i]);
  // Where solves are dear, it pays to take few and large steps, and to aim well past the target.
  const bool is_dear = ranking.size() > dear_windows;
  const double focused_share = is_dear ? 0.95 : 0.75, aim = is_dear ? 0.3 : 0.6;
  const bool is_spread = pieces[0].layout.n_components == 1 && in_worst < focused_share * total;
  constexpr double least_share = 0.5, most_share = 0.9, spread_share = 0.98;
  double share =
      std::clamp(1 - std::pow(aim / excess, 2), least_share, is_spread ? spread_share : most_share);
  constexpr double last_share = 0.4, retreat = 0.2; // A smaller step may still fit in the memory.
  for (const std::vector<Piece> before = pieces; share > last_share; pieces = before)
  {
    if (!refine_worst(ranking, share * total, excess, is_spread))
      return false;
    if (is_affordable())
      return true;
    share -= std::min(retreat, 1 - share);
  }
  return false;
}

bool WindowTree::refine_worst(const Ranking &ranking, const double wanted, const double excess,
                              const bool is_spread)
{
  double taken = 0, least = 0;
  bool changed = false;
  for (const auto &[indicator, region, leaf] : ranking)
  {
    constexpr double alike_ratio = 0.9; // Windows that are alike by symmetry are treated alike.
    if (taken >= wanted && indicator < alike_ratio * least)
      break;
    least = taken < wanted ? indicator : least;
    taken += indicator;
    changed = refine_window(pieces[region], leaf, excess, is_spread) || changed;
  }
  for (Piece &piece : pieces)
  {
    balance(piece);
    for (auto &entry : piece.states)
      entry.second.booked = {};
  }
  drop_outside();
  return changed;
}
} // namespace dealnn
