// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/field/integrals.h>
#include <dealnn/formula/program.h>

namespace dealnn
{
std::vector<Expression> unknown_jet(const Channels &channels, const int first)
{
  std::vector<Expression> jet;
  jet.reserve(channels.size());
  for (int channel = 0; channel < channels.size(); ++channel)
    jet.emplace_back(Variable{Variable::jet, first + channel});
  return jet;
}

Integrals integrate_field(const Integrands &integrands, const Batches &all, const Field *field,
                          const std::optional<Channels::Kind> fixed_kind)
{
  std::map<Place, std::pair<Program, int>> programs;
  for (const auto &[place, expressions] : integrands)
  {
    int last_column = -1;
    for (const Expression &node : sorted_nodes(expressions))
      if (node.operation() == Operation::variable && node.variable().kind == Variable::jet)
        last_column = std::max(last_column, node.variable().index);
    programs.emplace(place, std::pair(Program(expressions), last_column));
  }
  const auto size = static_cast<Index>(integrands.begin()->second.size());
  const Batches batches = in_batches_of(1024, all);
  const Vector sums = sum_in_order(
      static_cast<Index>(batches.size()), 2 * size,
      [&](const Index i)
      {
        const Points &points = batches[i];
        Vector own = Vector::Zero(2 * size);
        const auto found = programs.find(points.place);
        if (found == programs.end())
          return own;
        const auto &[program, last_column] = found->second;
        const Channels::Kind kind =
            last_column == 0 ? Channels::value
                             : (last_column <= points.dimension() ? Channels::gradient : Channels::laplacian);
        const Matrix terms =
            points.weights.asDiagonal() *
            points.run(program,
                       last_column < 0 ? Matrix() : field->evaluate(points, fixed_kind.value_or(kind)));
        const auto n = static_cast<double>(points.size());
        own << terms.colwise().sum().transpose(),
            (terms.rowwise() - terms.colwise().mean()).colwise().squaredNorm().transpose() * n /
                std::max(1., n - 1);
        return own;
      });
  return {sums.head(size), sums.tail(size).cwiseSqrt()};
}
} // namespace dealnn
