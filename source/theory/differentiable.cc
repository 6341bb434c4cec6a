// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/formula/derivative.h>
#include <dealnn/theory/differentiable.h>

namespace dealnn
{
int sum_of(const MultiIndex &index)
{
  return std::accumulate(index.begin(), index.end(), 0);
}

double factorial_of(const MultiIndex &index)
{
  return std::accumulate(index.begin(), index.end(), 1.,
                         [](const double product, const int n) { return product * std::tgamma(n + 1); });
}

Vector sum_by_order(const Vector &squares, const int dimension, const int order)
{
  Vector sums = Vector::Zero(order + 1);
  const std::vector<MultiIndex> &indices = multi_indices_up_to(dimension, order);
  for (Index i = 0; i < squares.size(); ++i)
    sums.tail(order + 1 - sum_of(indices[i])).array() += squares[i];
  return sums;
}

Matrix Differentiable::jet(const Matrix &x, const Channels &channels) const
{
  const int d = static_cast<int>(x.cols()), order = std::min<int>(channels.kind, 2);
  const Matrix all = derivatives(x, order);
  const std::vector<MultiIndex> &indices = multi_indices_up_to(d, order);
  Matrix jet = Matrix::Zero(x.rows(), channels.size());
  jet.leftCols(1 + channels.n_first()) = all.leftCols(1 + channels.n_first());
  Index column = 1 + channels.n_first();
  for (const auto &pairs : channels.pairs())
  {
    for (const auto &[i, j] : pairs)
    {
      MultiIndex index(d);
      ++index[i];
      ++index[j];
      jet.col(column) += all.col(std::find(indices.begin(), indices.end(), index) - indices.begin());
    }
    ++column;
  }
  return jet;
}

Matrix DifferentiableFormula::derivatives(const Matrix &x, const int order) const
{
  std::unique_lock lock(mutex);
  if (programs.count(order) == 0)
  {
    std::map<MultiIndex, Expression> known;
    std::vector<Expression> outputs;
    for (const MultiIndex &index : multi_indices_up_to(static_cast<int>(x.cols()), order))
    {
      MultiIndex lower = index;
      const auto axis = static_cast<int>(std::max_element(index.begin(), index.end()) - index.begin());
      outputs.push_back(known[index] = --lower[axis] < 0 ? formula : derivative(known.at(lower), axis));
    }
    programs.emplace(order, Program(outputs));
  }
  const Program &program = programs.at(order);
  lock.unlock();
  return Points(x).run(program);
}
} // namespace dealnn
