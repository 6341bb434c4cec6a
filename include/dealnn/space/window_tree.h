// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/domain.h>
#include <dealnn/space/network.h>
#include <dealnn/space/windowed.h>

namespace dealnn
{
class Archive;

/// What the user fixed; the rest adapts.
struct WindowOptions
{
  std::optional<int> windows;
  std::optional<int> degree;
  Step step = Step::polynomial;
};

/// The windows of each region as they grow. Whether a window is split or gains in degree depends on how its
/// error answered to the last change: where the solution is smooth, a higher degree makes it fall fast.
class WindowTree
{
public:
  /// `layout` has the box of the whole domain and, if there is time, the interval. Throws an InputError if
  /// the options ask for too much.
  WindowTree(const Domain &domain, const Layout &layout, const WindowOptions &options, int first_degree);

  /// Goes on from the windows of a saved network.
  void adopt(const Network &network);

  Network::Spaces spaces() const;

  /// Saves or restores each window's history. The network has the present windows.
  void archive(Archive &state, const Network &network);

  /// Books squared error indicators, one for each point, to the windows that hold them.
  void add_indicators(const Points &points, const Vector &squares);

  /// Books a scalar network's second derivatives at interior points. They decide along which axes windows are
  /// halved.
  void add_curvatures(const Points &points, const Matrix &hessians);

  /// Refines the windows with the largest sums, as far as an error needs that is `excess` times too large.
  /// False if nothing may grow any further.
  bool refine(double excess);

private:
  /// What a window has been told since the last refinement.
  struct Bookings
  {
    double indicator = 0;
    /// The part of the indicator that comes from faces across each axis.
    Eigen::Array3d across = Eigen::Array3d::Zero();
    /// The integrals of 1, of the Hessian and of its squares, in columns.
    Eigen::Array<double, 6, 3> curvatures = Eigen::Array<double, 6, 3>::Zero();
  };

  struct State
  {
    int degree = 0;
    bool is_inside = true;
    Bookings booked{};
    /// The indicator before the last change, and the degree before it if that was raised.
    double indicator_before = 0;
    int degree_before = -1;
  };

  struct Piece
  {
    Layout layout;
    Partition cells;
    /// By leaf.
    std::map<int, State> states;
  };

  bool can_split(const Piece &piece, int axis) const;
  /// The axes along which a window is long beside the distance over which the network's curvature changes.
  std::vector<int> rough_axes(const Piece &piece, int leaf) const;
  bool split(Piece &piece, int leaf, const std::vector<int> &axes);
  static std::array<int, 2> cut(Piece &piece, int leaf, int axis, double position);
  void divide(Piece &piece, int leaf, int axis, int n_parts);
  bool refine_window(Piece &piece, int leaf, double excess, bool is_spread);
  /// Each window's indicator, region and leaf, from the largest down.
  using Ranking = std::vector<std::tuple<double, int, int>>;
  /// Refines windows until their indicators sum to `wanted`. False if none could be.
  bool refine_worst(const Ranking &ranking, double wanted, double excess, bool is_spread);
  void sum_bookings_over_ranks();
  void balance(Piece &piece);
  void drop_outside();
  bool is_affordable() const;

  const Domain &domain;
  WindowOptions options;
  std::vector<Piece> pieces;
};
} // namespace dealnn
