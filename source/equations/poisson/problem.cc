// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/equations/poisson/problem.h>

namespace dealnn
{
Keys PoissonProblem::Material::keys(const KeyBinder &bind)
{
  return {bind("Diffusion", diffusion, "k on these cells. Empty keeps that of Equation."),
          bind("Reaction", reaction, "c on these cells."), bind("Source", source, "f on these cells.")};
}

Keys PoissonProblem::Boundary::keys(const KeyBinder &bind)
{
  return {bind("Type", type,
               "Required. With g the value and b the coefficient: u = g; k du/dn = g; k du/dn + b u = g; -k "
               "du/dn = b (u - g); or b (u - g)^2 in the energy."),
          bind("Value", value,
               "g, a formula that may use the normal nx, ny, nz and, unless it is dirichlet, u; or the word "
               "exact."),
          bind("Coefficient", coefficient, "b, which robin, convection and penalty require. It may use u.")};
}

Keys PoissonProblem::keys(const KeyBinder &bind)
{
  Keys all{bind("Diffusion", diffusion,
                "k > 0 in -div(k grad u) + c u = f; or a tensor: its diagonal, or all entries row by row, "
                "with ';' between. It may use u. If no section gives it, it is 1."),
           bind("Reaction", reaction, "c, which may use u."),
           bind("Source", source, "f, which may use u and its slopes ux, uy, uz; or the word exact."),
           bind("Exact solution", exact_solution,
                "Optional. It judges the network, and gives the data that are set to exact.")};
  for (const Key &key : term ? term->keys(bind) : Keys())
    all.push_back(key);
  return all;
}
} // namespace dealnn
