// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/memory.h>
#include <dealnn/algebra/ranks.h>
#include <dealnn/space/archive.h>
#include <dealnn/space/window_tree.h>

namespace dealnn
{
namespace
{
/// tanh steps couple all windows, so their matrices are full.
constexpr double max_dense_parameters = 10000;
constexpr double max_window_parameters = 6000;
constexpr double max_sparse_parameters = 16e6;
/// For each rank. Automatic growth stops here even if there is more, since such solves take a minute each.
constexpr double max_automatic_bytes = 7e9;

/// The peak of a solve: the matrix twice, its factor, and the points. `squares` sums those of the windows'
/// parameters.
double solve_bytes(const double n_windows, const double n_parameters, const double squares,
                   const Layout &layout, const Step step)
{
  const int n_axes = layout.channels(Channels::value).n_spatial() - static_cast<int>(layout.periodic.size());
  // Blocks for each window, below the diagonal and on it. Those of the factor are nested dissection's.
  const double all = (n_windows + 1) / 2,
               in_matrix = step == Step::tanh ? all : std::min(all, (std::pow(3, n_axes) + 1) / 2);
  const double in_factor =
      std::clamp(n_axes == 3 ? 14 * std::cbrt(n_windows) : (n_axes == 2 ? 2.7 * std::log2(n_windows) : 0),
                 in_matrix, all);
  return (layout.n_components > 1 ? 2.5 : 1) * squares * (22 * in_matrix + 8 * in_factor) +
         1000 * n_parameters * n_ranks();
}

double parameter_limit(const WindowOptions &options)
{
  return options.step == Step::tanh ? max_dense_parameters : max_sparse_parameters;
}
} // namespace

WindowTree::WindowTree(const Domain &domain, const Layout &layout, const WindowOptions &options,
                       const int first_degree)
  : domain(domain), options(options)
{
  const int degree = options.degree.value_or(first_degree);
  const double per_window = layout.n_components * n_polynomials(layout.dimension(), degree);
  if (per_window > max_window_parameters)
    throw InputError("Network/Degree", fmt::format("{} coefficients in a window are past the limit of {}",
                                                   per_window, max_window_parameters));
  const double total =
      domain.n_regions() * per_window *
      std::pow(options.windows.value_or(1), domain.dimension() - static_cast<double>(layout.periodic.size()));
  if (const double limit = parameter_limit(options); total > limit)
    throw InputError(
        "Network/Windows",
        fmt::format("{:.3g} parameters are past the limit of {}; use fewer windows or a lower degree", total,
                    limit));
  require_memory(solve_bytes(total / per_window, total, total * per_window, layout, options.step),
                 fmt::format("{:.3g} parameters", total),
                 "use fewer Network/Windows, a lower Network/Degree, or more machines");

  for (int region = 0; region < domain.n_regions(); ++region)
  {
    Layout own = layout;
    own.box.lower.head(domain.dimension()) = domain.region_box(region).lower;
    own.box.upper.head(domain.dimension()) = domain.region_box(region).upper;
    Piece &piece = pieces.emplace_back(Piece{own, Partition(own.box, 3), {{0, {degree}}}});
    divide(piece, 0, 0, options.windows.value_or(1));
  }
  drop_outside();
}

bool WindowTree::can_split(const Piece &piece, const int axis) const
{
  return axis < domain.dimension() && !piece.layout.is_periodic(axis);
}

std::array<int, 2> WindowTree::cut(Piece &piece, const int leaf, const int axis, const double position)
{
  const std::array<int, 2> halves = piece.cells.split(leaf, axis, position);
  piece.states[halves[0]] = piece.states[halves[1]] = piece.states[leaf];
  piece.states.erase(leaf);
  return halves;
}

void WindowTree::divide(Piece &piece, const int leaf, const int axis, const int n_parts)
{
  if (axis == domain.dimension())
    return;
  if (n_parts == 1 || !can_split(piece, axis))
    return divide(piece, leaf, axis + 1, options.windows.value_or(1));
  const Box box = piece.cells[leaf].box;
  const int n_lower = n_parts / 2;
  const std::array<int, 2> halves =
      cut(piece, leaf, axis, box.lower[axis] + box.side(axis) * n_lower / n_parts);
  divide(piece, halves[0], axis, n_lower);
  divide(piece, halves[1], axis, n_parts - n_lower);
}

void WindowTree::adopt(const Network &network)
{
  for (int region = 0; region < pieces.size(); ++region)
  {
    const auto &space = dynamic_cast<const WindowedSpace &>(network.space(region));
    options.step = space.step;
    Piece &piece = pieces[region] = {space.layout, Partition(space.layout.box, 3), {{0, {}}}};
    const double margin = 10 * space.layout.box.resolution();
    // Cuts along window faces that cross no other window.
    const std::function<void(int, const std::vector<Window> &)> separate =
        [&](const int leaf, const std::vector<Window> &held)
    {
      const Box box = piece.cells[leaf].box;
      piece.states[leaf] = {held.empty() ? space.windows[0].degree : held[0].degree, !held.empty()};
      std::vector<std::tuple<double, int, double>> planes;
      for (const Window &window : held)
        for (int axis = 0; axis < domain.dimension(); ++axis)
          for (const double position : {window.box.lower[axis], window.box.upper[axis]})
            planes.emplace_back(std::min(position - box.lower[axis], box.upper[axis] - position), axis,
                                position);
      std::sort(planes.rbegin(), planes.rend());
      for (const auto &[room, axis, position] : planes)
      {
        std::array<std::vector<Window>, 2> sides;
        for (const Window &window : held)
          for (const int side : {0, 1})
            if (window.box.meets(box.part(axis, position, side), margin))
              sides.at(side).push_back(window);
        if (room <= margin || sides[0].size() + sides[1].size() > held.size())
          continue;
        const std::array<int, 2> halves = cut(piece, leaf, axis, position);
        separate(halves[0], sides[0]);
        return separate(halves[1], sides[1]);
      }
    };
    separate(0, space.windows);
  }
}

Network::Spaces WindowTree::spaces() const
{
  Network::Spaces result;
  for (const Piece &piece : pieces)
  {
    std::vector<Window> windows;
    for (const auto &[leaf, state] : piece.states)
      if (state.is_inside)
        windows.push_back({piece.cells[leaf].box, state.degree});
    // In an order that does not depend on how the tree grew.
    std::sort(windows.begin(), windows.end(),
              [](const Window &a, const Window &b)
              {
                return std::lexicographical_compare(a.box.lower.begin(), a.box.lower.end(),
                                                    b.box.lower.begin(), b.box.lower.end());
              });
    result.push_back(std::make_shared<WindowedSpace>(piece.layout, std::move(windows), options.step));
  }
  return result;
}

void WindowTree::archive(Archive &state, const Network &network)
{
  if (state.is_reading)
    adopt(network);
  std::vector<State *> states;
  for (int region = 0; region < pieces.size(); ++region)
    for (const Window &window : dynamic_cast<const WindowedSpace &>(network.space(region)).windows)
      states.push_back(
          &pieces[region]
               .states[pieces[region].cells.sort(Matrix(window.box.centre().transpose())).begin()->first]);
  const auto n = static_cast<Index>(states.size());
  Vector indicators = Vector::NullaryExpr(n, [&](const Index i) { return states[i]->indicator_before; });
  Vector degrees =
      Vector::NullaryExpr(n, [&](const Index i) { return static_cast<double>(states[i]->degree_before); });
  state("indicators_before", indicators);
  state("degrees_before", degrees);
  for (Index i = 0; i < n; ++i)
  {
    states[i]->indicator_before = indicators[i];
    states[i]->degree_before = static_cast<int>(std::clamp<double>(degrees[i], -1, states[i]->degree));
  }
}

void WindowTree::drop_outside()
{
  std::vector<Partition> cells;
  for (Piece &piece : pieces)
  {
    cells.push_back(piece.cells.in_first_axes(domain.dimension()));
    for (auto &entry : piece.states)
      entry.second.is_inside = false;
  }
  for (const Points &batch : domain.batches(Partitions(cells)))
  {
    const Partition &own = cells[batch.place.region];
    // Points of faces count where they lie clearly within a cell, since slivers may hold no others.
    const Matrix x =
        batch.place.is_interior() ? batch.x : Matrix(batch.x - 1e3 * own[0].box.resolution() * batch.normals);
    if (batch.weights.sum() > 0)
      for (const auto &entry : own.sort(x))
        pieces[batch.place.region].states[entry.first].is_inside = true;
  }
}

void WindowTree::add_indicators(const Points &points, const Vector &squares)
{
  for (const int region : {points.place.region, points.place.neighbour})
  {
    if (region < 0)
      continue;
    Piece &piece = pieces[region];
    Matrix x = points.x;
    if (!points.place.is_interior() && points.normals.size() > 0)
      x.leftCols(points.normals.cols()) +=
          (region == points.place.region ? -1e3 : 1e3) * piece.layout.box.resolution() * points.normals;
    for (const auto &[leaf, rows] : piece.cells.sort(x))
    {
      piece.states[leaf].indicator += squares(rows).sum();
      for (int axis = 0; axis < points.normals.cols(); ++axis)
        piece.states[leaf].across[axis] += points.normals(rows, axis).cwiseAbs2().dot(squares(rows));
    }
  }
}

void WindowTree::add_curvatures(const Points &points, const Matrix &hessians)
{
  Piece &piece = pieces[points.place.region];
  for (const auto &[leaf, rows] : piece.cells.sort(points.x))
  {
    auto sums = piece.states[leaf].curvatures.topRows(hessians.cols());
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
  std::vector<int> axes;
  const double shortest = (box.upper - box.lower).head(domain.dimension()).minCoeff();
  for (int axis = 0; axis < box.dimension(); ++axis)
    if (can_split(piece, axis) && box.side(axis) > 2.1 * shortest &&
        state.across[axis] > 0.2 * state.indicator)
      axes.push_back(axis);
  if (!axes.empty())
    return axes;

  const auto &sums = state.curvatures;
  const auto pairs = piece.layout.channels(Channels::hessian).pairs();
  Array scores = Array::Zero(box.dimension());
  for (Index k = 0; k < pairs.size() && sums(0, 0) > 0; ++k)
  {
    const auto [i, j] = pairs[k][0];
    const double variation = std::abs(sums(k, 2) - sums(k, 1) * sums(k, 1) / sums(k, 0));
    scores[i] += variation;
    scores[j] += i == j ? 0 : variation;
  }
  const bool is_known = scores.sum() > 0;
  for (int axis = 0; axis < box.dimension(); ++axis)
    scores[axis] = can_split(piece, axis)
                       ? box.side(axis) * (is_known ? std::sqrt(box.side(axis) * scores[axis]) : 1)
                       : 0;
  for (int axis = 0; axis < box.dimension(); ++axis)
    if (scores[axis] > (is_known ? 0.35 : 0.7) * scores.maxCoeff())
      axes.push_back(axis);
  return axes;
}

bool WindowTree::split(Piece &piece, const int leaf, const std::vector<int> &axes)
{
  const Box box = piece.cells[leaf].box;
  std::vector<int> leaves{leaf};
  for (const int axis : axes)
    if (box.side(axis) >= 1e5 * piece.layout.box.resolution())
      for (const int whole : std::exchange(leaves, {}))
        for (const int half : cut(piece, whole, axis, box.centre()[axis]))
          leaves.push_back(half);
  return leaves.size() > 1;
}

bool WindowTree::refine_window(Piece &piece, const int leaf, const double excess, const bool is_spread)
{
  State &state = piece.states[leaf];
  const int d = piece.layout.dimension();
  const bool is_alone = piece.states.size() == 1;
  int raised = state.degree + (is_alone ? std::max(2, state.degree / (d < 3 ? 2 : 4))
                                        : (d < 3 ? (is_spread && excess > 6 ? 4 : 2) : 1));
  // A single window goes no further than its rate of convergence says it must.
  if (is_alone && state.degree_before >= 0 && state.indicator < state.indicator_before)
  {
    const double per_degree =
        std::log(state.indicator_before / state.indicator) / 2 / (state.degree - state.degree_before);
    raised =
        state.degree + static_cast<int>(std::clamp<double>(std::ceil(std::log(1.2 * excess) / per_degree),
                                                           d < 3 ? 2 : 1, raised - state.degree));
  }
  while (raised > WindowedSpace::max_degree ||
         piece.layout.n_components * n_polynomials(d, raised) > max_window_parameters)
    --raised;
  const bool may_raise = !options.degree && raised > state.degree;
  const bool is_high = n_polynomials(d, raised) > (is_alone ? 2000 : 200) || raised > (is_alone ? 44 : 18);

  const bool was_raised = state.degree_before >= 0;
  const double gain = state.indicator_before > 0 ? std::sqrt(state.indicator / state.indicator_before) : 0;
  // An error that is spread over many windows comes from waves, not from a singularity. They need a high
  // degree, even
  // if it gains nothing until they are resolved.
  const bool is_wavy = is_spread && d < 3 && state.degree < 10;
  const bool is_rough = !is_wavy && gain > (was_raised ? (is_alone || d < 3 ? 0.35 : 0.55) : 0.25);
  const State before = state;
  state.indicator_before = state.indicator;
  if (!options.windows && (is_rough || is_high || !may_raise))
  {
    state.degree_before = -1;
    // Beside a singularity the last rise was wasted. Among waves, halves of a lower degree would be worse
    // than the whole.
    state.degree = was_raised && is_rough && !is_spread ? before.degree_before : state.degree;
    state.degree = options.degree ? state.degree : std::min(state.degree, d < 3 ? 12 : 6);
    if (split(piece, leaf, rough_axes(piece, leaf)))
      return true;
  }
  state.degree_before = before.degree;
  state.degree = may_raise ? raised : before.degree;
  return may_raise;
}

void WindowTree::balance(Piece &piece)
{
  for (bool changed = true; changed;)
  {
    std::map<int, std::set<int>> coarse;
    for (const auto &[leaf, state] : piece.states)
    {
      const Box &box = piece.cells[leaf].box;
      const Vector rim = (box.upper - box.lower) / 100;
      for (const int other : state.is_inside ? piece.cells.leaves_meeting({box.lower - rim, box.upper + rim})
                                             : std::vector<int>())
        for (int axis = 0; axis < box.dimension(); ++axis)
          if (piece.states[other].is_inside && piece.cells[other].box.side(axis) > 2.1 * box.side(axis))
            coarse[other].insert(axis);
    }
    changed = false;
    for (const auto &[leaf, axes] : coarse)
    {
      piece.states[leaf].indicator_before = 0;
      piece.states[leaf].degree_before = -1;
      changed = split(piece, leaf, {axes.begin(), axes.end()}) || changed;
    }
  }
}

bool WindowTree::is_affordable() const
{
  double n_windows = 0, count = 0, squares = 0;
  for (const Piece &piece : pieces)
    for (const auto &[leaf, state] : piece.states)
      if (state.is_inside)
      {
        const double own = piece.layout.n_components * n_polynomials(piece.layout.dimension(), state.degree);
        ++n_windows;
        count += own;
        squares += own * own;
      }
  return count <= parameter_limit(options) &&
         solve_bytes(n_windows, count, squares, pieces[0].layout, options.step) <=
             std::min(max_automatic_bytes * n_ranks(), 0.7 * memory_limit());
}

void WindowTree::sum_bookings_over_ranks()
{
  for (Piece &piece : pieces)
  {
    Eigen::Array<double, 22, Eigen::Dynamic> all(22, piece.states.size());
    Index column = 0;
    for (const auto &[leaf, state] : piece.states)
      all.col(column++) << state.indicator, state.across, state.curvatures.reshaped();
    sum_over_ranks(all);
    column = 0;
    for (auto &[leaf, state] : piece.states)
    {
      state.indicator = all(0, column);
      state.across = all.col(column).segment<3>(1);
      state.curvatures.reshaped() = all.col(column++).tail<18>();
    }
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
        ranking.emplace_back(state.indicator, region, leaf);
        total += state.indicator;
      }
  std::sort(ranking.rbegin(), ranking.rend());
  const std::size_t n_worst = std::max<std::size_t>(20, ranking.size() / 8);
  double in_worst = 0;
  for (std::size_t i = 0; i < std::min(n_worst, ranking.size()); ++i)
    in_worst += std::get<0>(ranking[i]);
  const bool is_spread =
      pieces[0].layout.n_components == 1 && in_worst < (ranking.size() > 500 ? 0.95 : 0.75) * total;
  // Where solves are dear, it pays to aim well past the target.
  double share =
      std::clamp(1 - std::pow((ranking.size() > 500 ? 0.3 : 0.6) / excess, 2), 0.5, is_spread ? 0.98 : 0.9);
  // A smaller step may still fit in the memory.
  for (const std::vector<Piece> before = pieces; share > 0.4; pieces = before)
  {
    if (!refine_worst(ranking, share * total, excess, is_spread))
      return false;
    if (is_affordable())
      return true;
    share -= std::min(0.2, 1 - share);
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
    // Windows that are alike by symmetry are treated alike.
    if (taken >= wanted && indicator < 0.9 * least)
      break;
    least = taken < wanted ? indicator : least;
    taken += indicator;
    changed = refine_window(pieces[region], leaf, excess, is_spread) || changed;
  }
  for (Piece &piece : pieces)
  {
    balance(piece);
    for (auto &entry : piece.states)
    {
      entry.second.indicator = 0;
      entry.second.curvatures.setZero();
      entry.second.across.setZero();
    }
  }
  drop_outside();
  return changed;
}
} // namespace dealnn
