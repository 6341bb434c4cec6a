// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/assessment/summary.h>
#include <dealnn/equations/flow/equation.h>
#include <dealnn/theory/construction.h>

namespace dealnn
{
namespace
{
/// The largest size of the function and of its first derivatives.
Vector largest_sizes(const Differentiable &function, const Box &box)
{
  constexpr Index n_samples = 4096;
  const Matrix x = (unit_samples(Quadrature::sobol, n_samples, box.dimension(), RandomStream()) *
                    (box.upper - box.lower).asDiagonal())
                       .rowwise() +
                   box.lower.transpose();
  return function.derivatives(x, 1).cwiseAbs().colwise().maxCoeff();
}
} // namespace

void FlowEquation::add_theory(const std::vector<ConstructedPart> &constructed, Summary &summary) const
{
  const Construction &first = *constructed[0].construction;
  const Box &box = first.windowed.grid.box;
  FlowNorms norms{};
  for (const auto &[construction, function, measures] : constructed | std::views::take(d))
    norms = {std::hypot(norms.velocity_seminorm, measures->seminorm), constructed[d].measures->seminorm,
             std::max(norms.velocity_lipschitz, largest_sizes(*function, box).maxCoeff()),
             std::max(norms.network_largest, largest_sizes(construction->windowed, box)[0])};
  const bool is_unit_box = ((box.upper - box.lower).head(d).array() - 1).abs().maxCoeff() < 1e-12;
  if (is_unsteady() && is_unit_box && first.bound(2, norms.velocity_seminorm))
  {
    const std::array<double, 3> bounds =
        theorem2_bounds(first.theorem, first.windowed.grid.steepness, viscosity, density, norms);
    summary.theorem2 = {{"momentum", bounds[0]}, {"divergence", bounds[1]}, {"initial", bounds[2]}};
  }
  else
    summary.notes.emplace_back(
        "Theorem 2 is for unsteady flow in a box of side 1, with tanh steps at least as sharp as its own.");
}
} // namespace dealnn
