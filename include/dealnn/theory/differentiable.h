// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/polynomials.h>
#include <dealnn/field/field.h>
#include <dealnn/formula/program.h>

#include <map>
#include <mutex>
#include <numeric>

namespace dealnn
{
/// A scalar field with derivatives of any order.
class Differentiable : public Field
{
public:
  /// A row for each point, and a column for each multi-index of multi_indices_up_to.
  virtual Matrix derivatives(const Matrix &x, int order) const = 0;

  Matrix jet(const Matrix &x, const Channels &channels) const;
  Matrix evaluate(const Points &points, const Channels::Kind kind) const override
  {
    return jet(points.x, {points.dimension(), kind});
  }
};

class DifferentiableFormula : public Differentiable
{
public:
  explicit DifferentiableFormula(Expression formula) : formula(std::move(formula)) {}

  Matrix derivatives(const Matrix &x, int order) const override;

private:
  Expression formula;
  mutable std::mutex mutex;
  mutable std::map<int, Program> programs;
};

int sum_of(const MultiIndex &index);

/// The product of the factorials.
double factorial_of(const MultiIndex &index);

/// Takes squares by multi-index to the squared Sobolev norms of each order.
Vector sum_by_order(const Vector &squares, int dimension, int order);
} // namespace dealnn
