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

  static Subject gradient(const Expression &formula, const std::set<Place> &places, int dimension);

  Encloser encloser;
  /// A row per point, a column per function.
  std::function<Matrix(const Points &)> sample;
  /// Either all are interiors, or all are on the boundary.
  std::set<Place> places;
  /// The p of the Lᵖ norm in which a feature counts.
  double power = 2;
  /// Whether a feature's norm is the square of the error that it causes.
  bool is_squared = false;
  /// If its rule needs fewer digits than the tolerance asks for, the relative error that will do.
  double enough = 0;
  /// The time is the coordinate after those of space.
  bool uses_normal = false, uses_time = false;
  /// Whether the cells at these faces are meant, and not the faces.
  bool is_beside_faces = false;
};

/// Closes in on every peak, layer, jump and singular point that could matter at a tolerance, by enclosures.
class Scan
{
public:
  /// A looser tolerance would let the rules decide the verdict.
  static constexpr double loosest = 1e-2;

  /// The domain must outlive it.
  Scan(const Domain &domain, double tolerance, double end_time = 0);

  void add(const Subject &subject);

  /// Boxes on which the functions are polynomials, or on which what is left of them is negligible.
  Partition partition;
  /// The same for the interval of time, if there is one.
  Partition in_time;
  /// The times at which something switches.
  std::set<double> switch_times;
  /// Whether that is certain of every box. If not, some are only sampled.
  bool is_complete = true;
  /// Whether nothing has a kink or a jump, nor a layer so thin that it is as good as one.
  bool is_smooth = true;

private:
  const Domain *domain;
  double tolerance;
};

/// Whether enclosures along random chords meet no kink, jump or thin layer. It needs no mesh.
bool is_smooth_along_chords(const Encloser &encloser, const Domain &domain, double end_time = 0);
} // namespace dealnn
