// SPDX-License-Identifier: LGPL-2.1-or-later

#include "helpers.h"

#include <dealnn/driver/solve.h>

namespace dealnn
{
namespace
{
/// Two unit squares with a gap between them and no common node. Their left faces are named 1 and 3, and their
/// right ones 2 and 4.
Mesh two_squares(const double gap)
{
  RawMesh raw{2, {}, {{RawMesh::quadrilateral, 1, {}}}, {}, {}, {}, {}};
  for (const int first : {0, 4})
  {
    const double x = first == 0 ? 0 : 1 + gap;
    raw.nodes.insert(raw.nodes.end(), {{x, 0, 0}, {x + 1, 0, 0}, {x + 1, 1, 0}, {x, 1, 0}});
    raw.elements.push_back({0, {first, first + 1, first + 2, first + 3}, {1}});
    raw.face_groups[{first, first + 3}] = {1 + first / 2};
    raw.face_groups[{first + 1, first + 2}] = {2 + first / 2};
  }
  return assemble_mesh(raw);
}

/// A comb: a row of unit squares with slits between them, on a row without. Its ends are named 1 and 2.
Mesh comb(const int n_teeth)
{
  RawMesh raw{2, {}, {{RawMesh::quadrilateral, 1, {}}}, {}, {}, {}, {}};
  for (int i = 0; i <= n_teeth; ++i)
    raw.nodes.insert(raw.nodes.end(), {{1. * i, 0, 0}, {1. * i, 1, 0}, {1. * i, 2, 0}, {1. * i, 2, 0}});
  for (int i = 0; i < 4 * n_teeth; i += 4)
    raw.elements.insert(raw.elements.end(),
                        {{0, {i, i + 4, i + 5, i + 1}, {1}}, {0, {i + 1, i + 5, i + 6, i + 3}, {1}}});
  raw.face_groups = {{{0, 1}, {1}}, {{4 * n_teeth, 4 * n_teeth + 1}, {2}}};
  return assemble_mesh(raw);
}

TEST(Bodies, ThatTouchWithoutCommonNodesAreRefused)
{
  PoissonProblem problem;
  problem.boundaries = {{"1", BoundaryType::dirichlet, "100"}, {"4", BoundaryType::dirichlet, "0"}};
  for (const double gap : {0., 1e-7, -0.1})
    EXPECT_REFUSED(PoissonEquation(two_squares(gap), problem, 1e-2), "touch");
  problem.boundaries.push_back({"2, 3", BoundaryType::neumann});
  EXPECT_NO_THROW(PoissonEquation(two_squares(0), problem, 1e-2));
}

TEST(Bodies, EachWithAConstantSolutionAreMet)
{
  PoissonProblem problem;
  problem.boundaries = {{"1", BoundaryType::dirichlet, "100"}, {"4", BoundaryType::convection, "20", "5"}};
  Options options;
  options.probes = {{0.5, 0.5}, {2, 0.5}};
  const Summary summary = solve(PoissonEquation(two_squares(0.5), problem, 1e-2), options).summary;
  EXPECT_EQ(summary.status, Status::met);
  EXPECT_CLOSE(summary.probes[0].value[0], 100., 1e-10);
  EXPECT_CLOSE(summary.probes[1].value[0], 20., 1e-10);
}

TEST(Bodies, TheSolutionJumpsAcrossEveryOneOfManySlits)
{
  PoissonProblem problem;
  problem.boundaries = {{"1", BoundaryType::dirichlet, "0"}, {"2", BoundaryType::dirichlet, "1"}};
  Options options;
  options.tolerance = 0.03;
  for (int slit = 1; slit < 10; ++slit)
    options.probes.insert(options.probes.end(), {{slit - 1e-2, 1.9}, {slit + 1e-2, 1.9}});
  const Summary summary = solve(PoissonEquation(comb(10), problem, options.tolerance), options).summary;
  EXPECT_EQ(summary.status, Status::met);
  // Each tooth takes about the temperature of its root.
  for (std::size_t i = 0; i < summary.probes.size(); i += 2)
    EXPECT_NEAR(summary.probes[i + 1].value[0] - summary.probes[i].value[0], 0.095, 0.02) << i;
}
} // namespace
} // namespace dealnn
