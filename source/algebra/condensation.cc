// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/element_sum.h>
#include <dealnn/algebra/parallel.h>

#include <optional>

namespace dealnn
{
namespace
{
/// An element's matrix [A B; C D], with its own unknowns first, as A's factors, A⁻¹B and −C.
struct Elimination
{
  /// Leaves D − CA⁻¹B in the element. `numbers` has each shared unknown's place among those, and -1 for the
  /// others.
  Elimination(ElementSum::Element &element, const std::vector<int> &numbers)
  {
    std::vector<Index> inner, outer;
    for (Index i = 0; i < element.indices.size(); ++i)
      if (const int unknown = element.indices[i]; unknown >= 0)
      {
        (numbers[unknown] < 0 ? inner : outer).push_back(i);
        (numbers[unknown] < 0 ? own : shared).push_back(numbers[unknown] < 0 ? unknown : numbers[unknown]);
      }
    Matrix rest = element.matrix(outer, outer);
    if (!own.empty())
    {
      factors.emplace(element.matrix(inner, inner));
      response = element.matrix(inner, outer);
      factors->solve_in_place(response);
      coupling = -element.matrix(outer, inner);
      multiply(coupling, response, rest, Transpose::none, 1);
    }
    element = {shared, std::move(rest)};
  }

  Elimination() = default;

  std::vector<int> own, shared;
  std::optional<DenseLu> factors;
  Matrix response, coupling;
};

struct Condensed : Inverse
{
  Vector solve(const Vector &right_hand_side) const override
  {
    Vector solution = Vector::Zero(right_hand_side.size()),
           loads = Vector::Zero(static_cast<Index>(shared.size()));
    std::vector<Vector> passed_on(eliminations.size());
    for_each_elimination(
        [&](const Index i, const Elimination &element)
        {
          Vector own = right_hand_side(element.own);
          element.factors->solve_in_place(own);
          solution(element.own) = own;
          passed_on[i] = element.coupling * own;
        });
    for (std::size_t i = 0; i < eliminations.size(); ++i)
      for (Index k = 0; k < passed_on[i].size(); ++k)
        loads[eliminations[i].shared[k]] += passed_on[i][k];
    sum_over_ranks(loads);
    const Vector rest = inverse->solve(loads + right_hand_side(shared));
    for_each_elimination([&](Index /*i*/, const Elimination &element)
                         { solution(element.own) -= element.response * rest(element.shared).eval(); });
    sum_over_ranks(solution);
    solution(shared) = rest;
    return solution;
  }

  template<typename Use>
  void for_each_elimination(const Use &use) const
  {
    for_each_index(static_cast<Index>(eliminations.size()),
                   [&](const Index i)
                   {
                     if (eliminations[i].factors)
                       use(i, eliminations[i]);
                   });
  }

  std::vector<int> shared;
  std::vector<Elimination> eliminations;
  std::unique_ptr<Inverse> inverse;
};
} // namespace

std::unique_ptr<Inverse> ElementSum::condensed(const Solver &solver) &&
{
  Vector counts = Vector::Zero(size);
  for (const Element &element : elements)
    for (const int unknown : element.indices)
      if (unknown >= 0)
        ++counts[unknown];
  sum_over_ranks(counts);
  auto result = std::make_unique<Condensed>();
  std::vector<int> numbers(size, -1);
  for (int unknown = 0; unknown < size; ++unknown)
    if (counts[unknown] != 1)
    {
      numbers[unknown] = static_cast<int>(result->shared.size());
      result->shared.push_back(unknown);
    }
  std::vector<Elimination> &all = result->eliminations;
  all.resize(elements.size());
  on_each_rank(
      [&]
      {
        for_each_index(static_cast<Index>(all.size()),
                       [&](const Index i) { all[i] = {elements[i], numbers}; });
      });
  if (on_any_rank(std::ranges::any_of(all, [](const Elimination &own)
                                      { return own.factors && own.factors->is_singular; })))
    return nullptr;
  size = static_cast<Index>(result->shared.size());
  result->inverse = solver(std::move(*this));
  return result->inverse ? std::move(result) : nullptr;
}
} // namespace dealnn
