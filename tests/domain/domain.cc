// SPDX-License-Identifier: LGPL-2.1-or-later

#include "helpers.h"

#include <dealnn/algebra/polynomials.h>
#include <dealnn/domain/scan.h>
#include <dealnn/equation/sections.h>
#include <dealnn/field/integrals.h>
#include <dealnn/reference/lagrange.h>
#include <dealnn/space/window_tree.h>

namespace dealnn
{
namespace
{
Partition random_partition(const Box &box, const int order, Dice &dice)
{
  Partition partition(box, order);
  for (int i = 0; i < 40; ++i)
    if (const int leaf = dice.whole(0, partition.size() - 1), axis = dice.whole(0, box.dimension() - 1);
        partition[leaf].is_leaf())
      partition.split(leaf, axis,
                      partition[leaf].box.lower[axis] +
                          partition[leaf].box.side(axis) * (i % 2 == 0 ? 0.5 : dice.real(0.2, 0.8)));
  return partition;
}

double integral(const Domain &domain, const Batches &batches, const std::string &inside,
                const std::string &on_boundary = "0")
{
  const Scope scope{{}, domain.dimension(), true};
  return integrate(
      {{Place(), {parse_formula(inside, scope)}}, {Place{0, 0}, {parse_formula(on_boundary, scope)}}},
      batches)[0];
}

TEST(Quadrature, ObeysTheDivergenceTheoremOnAnyPartition)
{
  Dice dice(1);
  const std::vector<Mesh> meshes{generated_mesh("hyper_shell", "0.1, 0 : 0.4 : 1 : 5 : true", 2),
                                 generated_mesh("hyper_L", "-1 : 1 : false", 2),
                                 generated_mesh("hyper_cube_slit", "-1 : 1 : false", 2),
                                 generated_mesh("hyper_ball", "0, 0 : 1 : false", 2),
                                 distorted_box(2, 4, 0.2, true, dice),
                                 generated_mesh("hyper_L", "-1 : 1 : false", 3),
                                 tetrahedral_box(2, 0.2, 0.05, dice),
                                 generated_mesh("hyper_ball", "0, 0, 0 : 1 : false", 3)};
  for (const Mesh &mesh : meshes)
    for (int draw = 0; draw < (mesh.dimension() == 2 ? 20 : 1); ++draw)
    {
      const Domain domain(mesh);
      const Batches batches = domain.batches(random_partition(domain.box(), 12, dice));
      EXPECT_CLOSE(integral(domain, batches, "1"), domain.measure(), 1e-7);
      EXPECT_NEAR(integral(domain, batches, "exp(x)*(1 + y^2) + 2*x*y", "-exp(x)*(1 + y^2)*nx - x*y^2*ny"), 0,
                  1e-6);
    }
}

TEST(Quadrature, FollowsTheKnotsOfWindowsThroughSkewCells)
{
  Dice dice(2);
  // Both meshes fill the unit cube, whose own rule is cut exactly at the knots.
  const Domain cube(unit_box(3));
  const WindowTree tree(cube, {cube.box()}, {3, 3}, 3);
  Network network(tree.spaces());
  network.parameters = dice.matrix(network.parameters.size(), 1);
  const std::vector<Expression> u = unknown_jet({3, Channels::gradient});
  const Integrands energy{{Place(), {u[1] * u[1] + u[2] * u[2] + u[3] * u[3]}}};
  const double exact =
      integrate_field(energy, cube.batches(network.partitions().enriched(1, 4)), &network).values[0];
  for (const Mesh &mesh : {distorted_box(3, 2, 0.2, false, dice), tetrahedral_box(4, 0.2, 0, dice)})
    EXPECT_CLOSE(
        integrate_field(energy, Domain(mesh).batches_by_cell(network.partitions(), 1), &network).values[0],
        exact, 5e-3);
}

TEST(Quadrature, FindsANarrowPeakOnABackground)
{
  const Domain domain(unit_box(2));
  const std::string formula = "sin(3*x) + 1e6*exp(-((x - 0.317)^2 + (y - 0.713)^2)/1e-6)";
  Scan scan(domain, 1e-4);
  scan.add(Subject::load({parse_formula(formula, {{}, 2})}, {Place()}, 2));
  const Partition rule = Partition(domain.box(), 2).overlaid(scan.partition);
  EXPECT_CLOSE(integral(domain, domain.batches(rule), formula), (1 - std::cos(3)) / 3 + M_PI, 1e-6);
}

TEST(Samples, HaveTheMomentsOfTheBallAndTheCube)
{
  for (const Quadrature kind : {Quadrature::monte_carlo, Quadrature::sobol})
    for (const int d : {1, 2, 5, 100})
    {
      const Domain ball({Shape::unit_ball, d}), cube({Shape::unit_cube, d});
      const Batches in_ball = ball.samples(kind, 16384, 16384, RandomStream(d)),
                    in_cube = cube.samples(kind, 16384, 16384, RandomStream(d));
      EXPECT_CLOSE(integral(ball, in_ball, "r^2"), ball.measure() * d / (d + 2), 0.03);
      EXPECT_CLOSE(integral(ball, in_ball, "0", "x*nx"), ball.measure(), 0.05);
      EXPECT_CLOSE(integral(cube, in_cube, "x^2"), 1. / 3, kind == Quadrature::sobol ? 1e-5 : 0.03);
      EXPECT_CLOSE(integral(cube, in_cube, "0", "r^2"), d * (1 + 2 * (d - 1) / 3.), 0.03);
    }
  const Domain shell(generated_mesh("hyper_shell", "0, 0 : 0.5 : 1 : 4 : false", 2));
  EXPECT_CLOSE(integral(shell, shell.samples(Quadrature::sobol, 16384, 64, RandomStream()), "r^2"),
               M_PI / 2 * (1 - 1. / 16), 1e-3);
}

TEST(MeshFile, GivesTheSameDomainInEveryFormat)
{
  const TemporaryFolder folder;
  const std::string geometry =
      R"(Rectangle(1) = {0, 0, 0, 2, 1}; Rectangle(2) = {2, 0, 0, 1, 1}; Coherence; Recombine Surface{2}; ReverseMesh Surface{1};
    Physical Surface("Left", 1) = {1}; Physical Surface("right", 2) = {2}; Physical Surface("both", 3) = {1, 2};
    Physical Curve("floor", 4) = Curve In BoundingBox{-1, -0.1, -1, 4, 0.1, 1}; Physical Curve("step", 5) = Curve In BoundingBox{1.9, -0.1, -1, 4, 0.1, 1};
    Physical Curve("seam", 6) = Curve In BoundingBox{1.9, -1, -1, 2.1, 2, 1}; Mesh.MeshSizeMax = 0.5;)";
  const auto measure_of = [](const Mesh &mesh, const std::string &name)
  {
    return Domain(mesh, std::vector<int>(mesh.cells.size()),
                  claim_ids("Boundary", {name}, mesh.boundary_names))
        .boundary_measure(0);
  };
  for (const std::string flags :
       {"-format msh22", "-format msh22 -bin", "-format msh41", "-format msh41 -bin -order 2"})
  {
    const std::string file = folder.mesh(geometry, "-2 " + flags);
    const Mesh mesh = read_mesh(file);
    EXPECT_CLOSE(Domain(mesh).measure(), 3., 1e-12) << flags;
    EXPECT_CLOSE(measure_of(mesh, "FLOOR"), 3., 1e-12) << flags;
    EXPECT_CLOSE(measure_of(mesh, "5"), 1., 1e-12) << flags;
    EXPECT_REFUSED(measure_of(mesh, "seam"), "floor");
    EXPECT_REFUSED(claim_ids("Boundary", {"floor", "step"}, mesh.boundary_names), "claims too");
    EXPECT_CLOSE(Domain(read_mesh(file, "left")).measure(), 2., 1e-12) << flags;
    EXPECT_CLOSE(measure_of(read_mesh(file, "left"), "seam"), 1., 1e-12) << flags;
  }
  const std::string vtk = folder.mesh(geometry, "-2", "mesh.vtk"),
                    abaqus = folder.mesh(geometry, "-2", "mesh.inp");
  EXPECT_CLOSE(measure_of(read_mesh(vtk), "4"), 3., 1e-12);
  EXPECT_CLOSE(measure_of(read_mesh(abaqus), "step"), 1., 1e-12);
  EXPECT_CLOSE(Domain(read_mesh(abaqus, "Left")).measure(), 2., 1e-12);
  const std::string by_faces = "*NODE\n1, 0, 0\n2, 3, 0\n3, 0, 4\n*ELEMENT, TYPE=CPS3, ELSET=EB2\n1, 1,\n2, "
                               "3\n*SURFACE, NAME=SS7\nEB2, S2\n";
  EXPECT_CLOSE(measure_of(read_mesh(folder.write("faces.inp", by_faces), "2"), "7"), 5., 1e-12);
  const std::string ucd =
      "4 2 0 0 0\r1 0 0 0\r\n2 0 1 0\r\n3 2 1 0\r\n4 2 0 0\r\n1 0 quad 1 2 3 4\r\n2 7 line 1 4\r\n";
  EXPECT_CLOSE(measure_of(read_mesh(folder.write("clockwise.inp", ucd)), "7"), 2., 1e-12);
}

TEST(MeshFile, KeepsSecondOrderCurvature)
{
  const TemporaryFolder folder;
  EXPECT_CLOSE(Domain(read_mesh(folder.mesh("Disk(1) = {0, 0, 0, 1};", "-2 -order 2"))).measure(), M_PI,
               2e-5);
  EXPECT_CLOSE(Domain(read_mesh(folder.mesh("Sphere(1) = {0, 0, 0, 1};", "-3 -order 2"))).measure(),
               4 * M_PI / 3, 5e-4);
  EXPECT_CLOSE(Domain(read_mesh(folder.mesh(
                          "Disk(1) = {0, 0, 0, 1}; Extrude{0, 0, 2}{Surface{1}; Layers{2}; Recombine;}",
                          "-3 -order 2")))
                   .measure(),
               2 * M_PI, 1e-3);
}

TEST(MeshFile, IsNeverRunAsAScript)
{
  const TemporaryFolder folder;
  const std::string script = std::format("Printf(\"ran\") > \"{}\";\n", (folder.path / "ran").string());
  EXPECT_REFUSED(read_mesh(folder.write("script.msh", script)), "script.msh");
  const std::string file = folder.mesh("Disk(1) = {0, 0, 0, 1};", "-2");
  folder.write("mesh.msh.opt", script);
  EXPECT_EQ(read_mesh(file).dimension(), 2);
  EXPECT_FALSE(std::filesystem::exists(folder.path / "ran"));
  EXPECT_REFUSED(read_mesh(folder.write("half.msh", folder.read("mesh.msh").substr(0, 2000))), "half.msh");
}

TEST(Elements, AreContinuousAcrossTurnedAndHangingFaces)
{
  const TemporaryFolder folder;
  Dice dice(2);
  for (const Mesh &cells : {distorted_box(2, 3, 0.2, true, dice), distorted_box(2, 3, 0.2, false, dice),
                            distorted_box(3, 2, 0.2, false, dice), tetrahedral_box(2, 0.2, 0.05, dice),
                            read_mesh(folder.mesh("Box(1) = {0, 0, 0, 1, 1, 1}; MeshSize{:} = 2;", "-3"))})
  {
    const Domain domain(cells);
    const int d = domain.dimension();
    ElementMesh mesh(domain, cells.topology);
    for (int level = 0; level < 2; ++level)
      mesh = *mesh.refined(dice.matrix(mesh.size(), 1).cwiseAbs2(), 0.3, 100000);
    for (const int degree : {1, 2, 3, 4})
    {
      const LagrangeSpace space(mesh, degree);
      const ElementField field(mesh, degree, space.spread(dice.matrix(space.n_unknowns(), 1)));
      double jump = 0;
      for (int side = 0; side < mesh.topology->sides.size(); ++side)
        if (mesh.topology->sides[side].neighbour >= 0)
        {
          const Points face = MappedRule::whole(mesh.shape(mesh.topology->sides[side].element),
                                                mesh.topology->sides[side].face, 2)
                                  .points;
          jump = std::max(jump, (field.evaluate(Points(face.x + 1e-9 * face.normals), Channels::value) -
                                 field.evaluate(Points(face.x - 1e-9 * face.normals), Channels::value))
                                    .norm());
        }
      EXPECT_LT(jump, 1e-4) << "dimension " << d << ", degree " << degree;
    }
  }
}
} // namespace
} // namespace dealnn
