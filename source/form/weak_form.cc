// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>

#include <dealnn/form/weak_form.h>

namespace dealnn
{
WeakForm::WeakForm(const WeakTerms &all)
{
  for (const auto &[place, factors] : all)
    terms.emplace(place, Differentiated(factors));
}

Matrix WeakForm::jet(const std::vector<const Basis *> &bases, const Vector &coefficients)
{
  Matrix result(bases[0]->at(0).rows(), bases.size() * bases[0]->size());
  Index start = 0, column = 0;
  for (const Basis *basis : bases)
  {
    for (const Matrix &channel : *basis)
      multiply(channel, coefficients.segment(start, channel.cols()), result.col(column++));
    start += basis->at(0).cols();
  }
  return result;
}

void WeakForm::add(const Points &points, const std::vector<const Basis *> &bases, const Vector &coefficients,
                   Vector &residual, Matrix *jacobian) const
{
  const Differentiated &term = terms.at(points.place);
  const Matrix results = points.weights.asDiagonal() * points.run(term.program, jet(bases, coefficients));
  const auto n_channels = static_cast<int>(bases[0]->size());
  std::vector<Index> starts{0};
  for (const Basis *basis : bases)
    starts.push_back(starts.back() + basis->at(0).cols());

  for (int test = 0; test < term.slopes.size(); ++test)
  {
    const Matrix &functions = (*bases[test / n_channels])[test % n_channels];
    const Index row = starts[test / n_channels];
    multiply(functions, results.col(test), residual.segment(row, functions.cols()), Transpose::first, 1);
    // One matrix product for each component that the factor depends on.
    std::map<int, Matrix> changes;
    for (const auto &[trial, output] :
         jacobian != nullptr ? term.slopes[test] : std::vector<std::pair<int, int>>())
    {
      if (results.col(output).isZero(0))
        continue;
      const auto change = results.col(output).asDiagonal() * (*bases[trial / n_channels])[trial % n_channels];
      if (Matrix &sum = changes[trial / n_channels]; sum.size() == 0)
        sum = change;
      else
        sum += change;
    }
    for (const auto &[component, change] : changes)
      multiply(functions, change, jacobian->block(row, starts[component], functions.cols(), change.cols()),
               Transpose::first, 1);
  }
}
} // namespace dealnn
