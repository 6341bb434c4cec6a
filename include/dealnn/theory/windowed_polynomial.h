// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/partition.h>
#include <dealnn/space/windowed.h>
#include <dealnn/theory/differentiable.h>
#include <dealnn/theory/window_grid.h>

namespace dealnn
{
enum class LocalPolynomials
{
  moments,
  projection,
  taylor
};

inline std::vector<std::string> choice_names(LocalPolynomials /*tag*/)
{
  return {"moments", "projection", "taylor"};
}

/// F = Σ Φᵢqᵢ, with the windows Φᵢ of a grid and polynomials qᵢ of a total degree.
class WindowedPolynomial : public Differentiable
{
public:
  /// Only `projection` makes do with a plain field, which may have no value in part of the box.
  WindowedPolynomial(WindowGrid grid, int degree, const Field &function, LocalPolynomials kind);

  Matrix derivatives(const Matrix &x, int order) const override;

  const WindowGrid grid;
  const int degree;
  /// A column per cell: the factors of the monomials of multi_indices_up_to in (x − centre)/δ.
  Matrix coefficients;

private:
  Vector fit(const Field &function, LocalPolynomials kind, Index cell) const;

  /// For the windows from `first` on that reach x: a row per window and power, a column per derivative.
  void axis_table(int axis, double x, int order, int &first, Matrix &table) const;

  /// The step's derivatives at y.
  void step_at(double y, int order, double *values) const;

  std::function<double(int, double)> polynomial;
};
} // namespace dealnn
