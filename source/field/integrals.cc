// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/field/integrals.h>
#include <dealnn/field/snapshot.h>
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

Channels::Kind narrow(Expressions &expressions, const Channels &written, const Channels::Kind least)
{
  Channels needed{written.dimension, least, written.has_time};
  for (const Expression &node : sorted_nodes(expressions))
    if (const int channel = is_jet(node) ? node.variable().index % written.size() : 0; channel > 0)
      needed.kind = std::max(needed.kind, channel <= written.dimension ? Channels::gradient : written.kind);
  const auto renumbered = [&](const int column)
  {
    return Expression(
        Variable{Variable::jet, column / written.size() * needed.size() + column % written.size()});
  };
  expressions =
      substitute(expressions, [&](const Expression &node)
                 { return is_jet(node) ? std::optional(renumbered(node.variable().index)) : std::nullopt; });
  return needed.kind;
}

Integrals integrate_field(const Integrands &integrands, const Batches &all, const Field *field,
                          const std::optional<Channels> &written, const double time)
{
  constexpr Index batch_size = 1024; // The field's jet then stays in the cache.
  std::map<Place, std::pair<Program, std::optional<Channels::Kind>>> programs;
  for (auto [place, expressions] : integrands)
  {
    std::optional<Channels::Kind> kind;
    if (std::ranges::any_of(sorted_nodes(expressions), is_jet))
      kind = narrow(expressions, written.value_or(Channels{all.at(0).dimension(), Channels::laplacian}));
    programs.emplace(place, std::pair(Program(expressions), kind));
  }
  const auto size = static_cast<Index>(integrands.begin()->second.size());
  Batches batches = in_batches_of(batch_size, all);
  const Vector sums =
      sum_in_order(static_cast<Index>(batches.size()), 2 * size,
                   [&](const Index i)
                   {
                     Points &points = batches[i];
                     Vector own = Vector::Zero(2 * size);
                     const auto found = programs.find(points.place);
                     if (found == programs.end())
                       return own;
                     const auto &[program, kind] = found->second;
                     if (written && written->has_time)
                       points = at_time(std::move(points), time);
                     const Matrix terms =
                         points.weights.asDiagonal() *
                         points.run(program, kind ? field->evaluate(points, *kind) : Matrix());
                     const auto n = static_cast<double>(points.size());
                     own << terms.colwise().sum().transpose(),
                         (terms.rowwise() - terms.colwise().mean()).colwise().squaredNorm().transpose() * n /
                             std::max(1., n - 1);
                     return own;
                   });
  return {sums.head(size), sums.tail(size).cwiseSqrt()};
}
} // namespace dealnn
