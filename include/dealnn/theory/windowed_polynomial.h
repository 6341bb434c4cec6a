// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/partition.h>
#include <dealnn/space/windowed.h>
#include <dealnn/theory/differentiable.h>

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

/// A box cut into cubes of side δ, with a step at each inner node.
struct WindowGrid
{
  int dimension() const { return box.dimension(); }
  Index n_cells() const;
  /// The first axis runs fastest.
  MultiIndex position(Index cell) const;
  double node(const int axis, const double j) const { return box.lower[axis] + j * delta; }

  /// Gauss points along an axis, in panels that follow the steps.
  LineRule line_rule(int axis, int per_panel) const;

  /// Leaves around the steps and between them, along the first axes.
  Partition partition(int n_axes, int order) const;

  Box box;
  double delta = 1;
  std::vector<int> cells;
  Step step = Step::tanh;
  /// α of tanh(αy), or 2/η for the polynomial step.
  double steepness = 1;
  /// K, which picks the polynomial step.
  int step_order = 1;
};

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

/// Batches that integrate over the box. Past a few million points they are a quasi-random choice from the
/// full rule.
Batches integration_points(const WindowGrid &grid, int degree);
} // namespace dealnn
