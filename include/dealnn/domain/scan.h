// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/domain.h>
#include <dealnn/field/field.h>

namespace dealnn
{
/// Functions that are measured together, such as the components of a gradient.
struct Subject
{
  static Subject of(const std::vector<Expression> &formulas, std::set<Place> places, double power);

  /// A source or a coefficient of u, inside or on faces. Its size is measured as it acts on the energy.
  static Subject load(const std::vector<Expression> &formulas, const std::set<Place> &places, int dimension);

  Encloser encloser;
  /// A row per point, a column per function.
  std::function<Matrix(const Points &)> sample;
  /// Either all are interiors, or all are on the boundary.
  std::set<Place> places;
  /// The p of the Lᵖ norm in which a feature counts.
  double power = 2;
  bool uses_normal = false;
  /// Whether the cells at these faces are meant, and not the faces.
  bool is_beside_faces = false;
};

/// What enclosures show of some functions on a mesh.
struct Scan
{
  /// Boxes on which the functions are polynomials, or on which what is left of them is negligible.
  Partition partition;
  /// The same for the interval of time, if there is one.
  Partition in_time;
  /// Whether that is certain of every box. If not, some are only sampled.
  bool is_complete = true;
  /// Whether nothing has a kink or a jump, nor a layer so thin that it is as good as one.
  bool is_smooth = true;
};

/// Closes in on every peak, layer, jump and singular point that could matter at a tolerance. With an end
/// time, the time is the last coordinate.
Scan scan(const std::vector<Subject> &subjects, const Domain &domain, double tolerance, double end_time = 0);

/// Whether enclosures along random chords meet no kink, jump or thin layer. It needs no mesh.
bool is_smooth_along_chords(const Encloser &encloser, const Domain &domain, double end_time = 0);
} // namespace dealnn
