// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/scratch.h>
#include <dealnn/form/term.h>
#include <dealnn/formula/differentiated.h>
#include <dealnn/space/network.h>

namespace dealnn
{
/// The integral of some terms over batches of points, as a function of a network's parameters. Each rank
/// keeps its share of the points, and so of the residuals and the Jacobian's rows.
class Objective
{
public:
  /// The network gives the spaces; its own parameters play no part.
  Objective(Network network, const Terms &terms);

  void set_points(const Batches &batches);

  Index n_parameters() const { return network.parameters.size(); }
  /// The number of squares over all points.
  Index n_residuals() const { return n_all_residuals; }
  bool is_least_squares() const { return has_only_squares; }

  struct Evaluation
  {
    double value = 0;
    Vector gradient;
    /// The squares' roots, times the roots of the weights.
    Vector residuals;
  };

  /// The value and the residuals.
  Evaluation evaluate(const Vector &parameters) const;

  /// The value and the gradient.
  Evaluation differentiate(const Vector &parameters) const;

  /// Also the Gauss-Newton matrix with the negative squares: for a linear space and linear terms, the
  /// Hessian.
  Evaluation assemble(const Vector &parameters, BlockMatrix &matrix) const;

  /// Fills `block` with about `max_rows` rows of the residuals' Jacobian at a time, and calls `use` for each.
  void jacobian(const Vector &parameters, Index max_rows, std::optional<AlignedMatrix> &block,
                const std::function<void()> &use) const;

  /// Hands each of this rank's batches to `use`, in order, with the weighted density at its points.
  void densities(const Vector &parameters,
                 const std::function<void(const Points &, const Vector &)> &use) const;

private:
  struct Compiled
  {
    Channels::Kind kind;
    int n_squares, n_negative;
    /// What does not depend on the network, computed once for each batch.
    Program data;
    /// The density, then the squares' roots.
    Program values;
    Differentiated density, roots;
  };

  struct Batch
  {
    Points points;
    const Compiled *term;
    Matrix data;
  };

  Matrix run(const Program &program, const Batch &batch, const Matrix &jet) const;
  /// The Jacobian of the first few roots.
  void fill_rows(Tape &tape, const Batch &batch, int count, MatrixView rows) const;
  void add_squares(Tape &tape, const Batch &batch, Matrix &gram) const;
  Evaluation sweep(const Vector &parameters, bool with_gradient, BlockMatrix *matrix) const;

  Network network;
  std::map<Place, Compiled> terms;
  bool has_only_squares = true, balances = false;
  double excess = 0;
  Index n_all_residuals = 0;
  std::vector<Batch> batches;
  std::vector<Index> row_starts{0};
};
} // namespace dealnn
