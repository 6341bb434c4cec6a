// SPDX-License-Identifier: LGPL-2.1-or-later

#pragma once

#include <dealnn/algebra/matrix.h>
#include <dealnn/formula/program.h>

#include <string>
#include <tuple>
#include <vector>

namespace dealnn
{
/// The interior of a region, its faces on one part of the boundary, or its faces towards a later region.
struct Place
{
  int region = 0;
  int part = -1;
  int neighbour = -1;

  bool is_boundary() const { return part >= 0; }
  bool is_interface() const { return neighbour >= 0; }
  bool is_interior() const { return !is_boundary() && !is_interface(); }
  bool operator<(const Place &other) const
  {
    return std::tie(neighbour, part, region) < std::tie(other.neighbour, other.part, other.region);
  }
  bool operator==(const Place &other) const { return !(*this < other) && !(other < *this); }
};

/// A batch of points of one place, a row for each.
struct Points
{
  Points() = default;
  explicit Points(Matrix x, const Place &place = {}) : x(std::move(x)), place(place) {}

  Index size() const { return x.rows(); }
  int dimension() const { return static_cast<int>(x.cols()); }

  Points subset(const std::vector<Index> &rows) const;

  /// The same points, as seen from the other side of an interface.
  Points opposite() const;

  /// A program's outputs at these points.
  Matrix run(const Program &program, const Matrix &jet = {}) const;

  /// "(0.5, 1)", for messages.
  std::string describe(Index row) const;

  Matrix x;
  /// Empty where nothing is integrated.
  Vector weights;
  /// Unit normals that point out of the region. Empty in the interior.
  Matrix normals;
  /// Known values at the points, such as a velocity to start from. Usually empty.
  Matrix given;
  /// The mesh's cell that holds each point, where that is known. Usually empty.
  std::vector<int> cells;
  Place place;
  /// The size and polynomial degree of the space around these points. Penalties and indicators scale with
  /// them.
  double length = 1;
  double degree = 1;
};

using Batches = std::vector<Points>;

/// Points::length and Points::degree in an expression.
inline constexpr Variable local_length{Variable::batch, 0};
inline constexpr Variable local_degree{Variable::batch, 1};

/// One batch with all the points, and the place of the first.
Points concatenate(const Batches &batches);

/// The same points in batches of at most `size`.
Batches in_batches_of(Index size, const Batches &batches);
/// The same with a size for each batch. Those of size 0 are left out.
Batches in_batches_of(const std::function<Index(const Points &)> &size_for, const Batches &batches);
} // namespace dealnn
