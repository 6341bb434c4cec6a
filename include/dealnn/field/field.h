// SPDX-License-Identifier: LGPL-2.1-or-later

#pragma once

#include <dealnn/field/points.h>

namespace dealnn
{
/// The derivatives that are wanted, and their order in a jet: a matrix with a row per point and a column per
/// channel.
struct Channels
{
  /// Each but the last includes those before it. `hessian` has the upper triangle, row by row, in place of
  /// the Laplacian.
  enum Kind
  {
    value,
    gradient,
    laplacian,
    hessian
  };

  int n_first() const { return kind == value ? 0 : dimension; }
  int n_second() const
  {
    return kind == laplacian ? 1 : (kind == hessian ? dimension * (dimension + 1) / 2 : 0);
  }
  int n_spatial() const { return has_time ? dimension - 1 : dimension; }
  int size() const { return 1 + n_first() + n_second(); }

  /// For each channel of second order, the pairs of axes whose derivatives it sums.
  std::vector<std::vector<std::pair<int, int>>> pairs() const;

  int dimension = 0;
  Kind kind = value;
  /// Whether the last axis is time, which the Laplacian leaves out.
  bool has_time = false;
};

/// Encloses some functions on a box, given the coordinates and the normal there.
struct Encloser
{
  std::function<Enclosures(const Enclosure *, const Enclosure *)> on;
  /// The operations that one call takes.
  double cost;
};

Encloser encloser_of(const std::shared_ptr<const Program> &program);

/// A function with derivatives. It may have a piece for each region. Safe to evaluate from many threads.
class Field
{
public:
  virtual ~Field() = default;

  /// The jet at points of one region: the channels of the first component, then those of the next.
  virtual Matrix evaluate(const Points &points, Channels::Kind kind) const = 0;

  /// Whether the field has square-integrable second derivatives in each region.
  virtual bool is_smooth() const { return true; }

  /// Whether the field may jump between regions.
  virtual bool is_piecewise() const { return false; }

  /// The jet of one region's piece on boxes, for a field that can do more than be sampled.
  virtual std::optional<Encloser> encloser(int /*region*/, Channels::Kind /*kind*/) const
  {
    return std::nullopt;
  }
};
} // namespace dealnn
