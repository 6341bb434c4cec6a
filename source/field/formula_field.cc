// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/field/formula_field.h>
#include <dealnn/formula/derivative.h>

namespace dealnn
{
std::vector<Expression> jet_of(const Expression &expression, const Channels &channels)
{
  std::vector<Expression> jet{expression};
  for (int axis = 0; axis < channels.n_first(); ++axis)
    jet.push_back(derivative(expression, axis));
  for (const auto &pairs : channels.pairs())
  {
    Expression sum;
    for (const auto &[i, j] : pairs)
      sum = sum + derivative(jet[1 + i], j);
    jet.push_back(sum);
  }
  return jet;
}

std::vector<Expression> jet_of(const std::vector<Expression> &components, const Channels &channels)
{
  std::vector<Expression> all;
  for (const Expression &component : components)
    for (const Expression &channel : jet_of(component, channels))
      all.push_back(channel);
  return all;
}

Matrix FormulaField::evaluate(const Points &points, const Channels::Kind kind) const
{
  std::call_once(compiled.at(kind),
                 [&] { programs.at(kind) = Program(jet_of(components, {dimension, kind, has_time})); });
  return points.run(programs.at(kind));
}

bool FormulaField::is_smooth() const
{
  return std::all_of(components.begin(), components.end(),
                     [](const Expression &formula) { return switches(formula).empty(); });
}
} // namespace dealnn
