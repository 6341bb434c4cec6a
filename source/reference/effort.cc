// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/memory.h>
#include <dealnn/algebra/ranks.h>
#include <dealnn/reference/effort.h>

namespace dealnn
{
Index elements_in_memory(const Mesh &mesh, const int degree, const bool is_nonlinear)
{
  const UnitCell unit = mesh.unit();
  const auto n_nodes = static_cast<double>(unit.n_nodes(degree)),
             n_face = static_cast<double>(unit.face_cell().n_nodes(std::max(degree - 1, 1))),
             n_traces = n_face * static_cast<double>(unit.faces().size());
  // Every rank holds the tables and some twenty vectors. Each element has its stiffness, unless it is affine,
  // and its flux's energy; a factor in the plane, or Newton's in space, adds to each unknown.
  const double replicated = 2500 + 160 * n_nodes + 4 * n_face * n_traces,
               own = 8 * n_nodes * n_nodes + 4 * n_traces * n_traces + 4 * n_traces * n_nodes,
               factor = unit.unknowns_per_element(degree) *
                        (unit.dimension < 3 ? (is_nonlinear ? 8e3 : 1e3) : (is_nonlinear ? 6e4 : 500));
  return static_cast<Index>(0.8 * memory_limit() / (n_ranks() * replicated + own + factor));
}
} // namespace dealnn
