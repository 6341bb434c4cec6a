// SPDX-License-Identifier: LGPL-2.1-or-later

#include "application/command_line.h"

namespace dealnn
{
namespace
{
class ElasticityExample : public CommandLine
{
protected:
  void expect_met(const std::string &text, const std::string &arguments = "",
                  const std::string &before = "") const
  {
    ASSERT_EQ(run("elasticity", text, arguments, before), 0) << arguments << folder.read("log");
  }

  void expect_refused(const std::string &text, const std::string &arguments, const std::string &message) const
  {
    EXPECT_EQ(run("elasticity", text, arguments), 1);
    EXPECT_THAT(folder.read("log"), testing::HasSubstr(message));
  }

  double probe(const int number, const int axis, const char *of = "value") const
  {
    return result()["probes"][number][of][axis];
  }
};

/// A unit box on rollers at its three lower faces, pulled along x.
std::string pulled_box(const int dimension, const std::string &equation)
{
  return std::format("subsection Domain\n set Generator = hyper_cube\n set Arguments = 0 : 1 : true\n set "
                     "Dimension = {}\nend\n"
                     "subsection Equation\n set Modulus = 10\n set Poisson ratio = 0.25\n{}\nend\n"
                     "subsection Boundary {}\n set Type = symmetry\nend\n"
                     "subsection Boundary 1\n set Type = traction\n set Value = 1; 0{}\nend\n"
                     "subsection Output\n set Probes = 1, 1{}\nend\n",
                     dimension, equation, dimension == 2 ? "0, 2" : "0, 2, 4", dimension == 2 ? "" : "; 0",
                     dimension == 2 ? "" : ", 1");
}

constexpr double lame_bore = 1.3 * 100e6 * 0.1 * (0.4 * 0.01 + 0.04) / (210e9 * 0.03);

TEST_F(ElasticityExample, EveryNetworkMeetsLamesCylinder)
{
  for (const char *network :
       {"Windows=mesh", "Windows=boxes", "Windows=boxes --set Training/Form=pinn", "Type=shallow",
        "Type=dense", "Type=residual", "Type=dense --set Training/Form=ritz --set Tolerance=1e-2"})
  {
    expect_met(example("elasticity/lame"), std::string("--set Network/") + network);
    EXPECT_CLOSE(probe(0, 0), lame_bore, 3 * result()["tolerance"].get<double>()) << network;
    EXPECT_CLOSE(probe(0, 0, "reference"), lame_bore, 1e-3) << network;
    // The wall carries the pressure on the bore's projection.
    EXPECT_CLOSE(result()["boundaries"]["2, 3"]["reference_force"][1].get<double>(), -100e6 * 0.1, 1e-5);
  }
}

TEST_F(ElasticityExample, TheReferenceAloneJudgesLamesCylinder)
{
  expect_met(example("elasticity/lame"), "--set 'Equation/Exact solution='");
  EXPECT_EQ(result()["evidence"], "reference");
  EXPECT_CLOSE(probe(0, 0), lame_bore, 1e-4);
  expect_refused(example("elasticity/lame"), "--set 'Equation/Plane stress=true'", "Exact solution");
}

TEST_F(ElasticityExample, DeformsKirschsHole)
{
  // The sheet is 50 radii wide and not infinite, which adds about 4/50².
  expect_met(example("elasticity/kirsch"));
  EXPECT_CLOSE(probe(0, 0), 3e-3, 3e-3);
  EXPECT_CLOSE(probe(1, 1), -1e-3, 6e-3);

  EXPECT_THAT(folder.read("output/case/solution.vtu"), testing::HasSubstr("von_mises"));

  // At the hole's edge, the stress is the modulus times the strain along that edge.
  expect_met(example("elasticity/kirsch"), "--set 'Output/Probes=0.001, 1' --set Tolerance=1e-4");
  EXPECT_CLOSE(1000 * probe(0, 0) / 0.001, 3., 5e-3);
}

TEST_F(ElasticityExample, StretchesABoxAsHookeSays)
{
  for (const auto &[dimension, equation, along, across] :
       {std::tuple(2, "set Plane stress = true", 0.1, -0.025), std::tuple(2, "", 0.09375, -0.03125),
        std::tuple(3, "", 0.1, -0.025)})
  {
    expect_met(pulled_box(dimension, equation));
    EXPECT_NEAR(probe(0, 0), along, 1e-9);
    EXPECT_NEAR(probe(0, dimension - 1), across, 1e-9);
    EXPECT_NEAR(result()["energy"].get<double>(), -along / 2, 1e-9);
  }
}

TEST_F(ElasticityExample, AddsTheCompliancesOfMaterialsInSeries)
{
  folder.mesh("Rectangle(1) = {0, 0, 0, 1, 1}; Rectangle(2) = {1, 0, 0, 1, 1}; Coherence; Physical "
              "Surface(\"soft\") = {1}; "
              "Physical Surface(\"stiff\") = {2}; Physical Curve(\"wall\") = Curve In BoundingBox{-1, -1, "
              "-1, 0.01, 2, 1};",
              "-2");
  const std::string bar = "subsection Domain\n set Mesh file = mesh.msh\nend\n"
                          "subsection Equation\n set Modulus = 1\n set Poisson ratio = 0\nend\n"
                          "subsection Material stiff\n set Modulus = 50\n set Body force = 1; 0\nend\n"
                          "subsection Boundary wall\n set Type = displacement\nend\nsubsection Output\n set "
                          "Probes = 2, 0.5\nend\n";
  for (const char *network : {"Windows=mesh", "Windows=boxes", "Type=shallow --set Tolerance=1e-2"})
  {
    expect_met(bar, std::string("--set Network/") + network);
    EXPECT_CLOSE(probe(0, 0), 1 + 0.5 / 50, 1e-2) << network;
  }
}

TEST_F(ElasticityExample, IsNotFooledByAThinSoftLayer)
{
  // The layer doubles the stretch, which elements of two degrees both miss. So their agreement must not
  // count.
  EXPECT_EQ(run("elasticity", pulled_box(2, ""),
                "--set 'Equation/Modulus=if(abs(x - 0.37) < 5e-4, 0.01, 10)' --set Training/Iterations=2"),
            2);
  EXPECT_GT(result()["reference"]["estimated_error"], 0.5);
}

TEST_F(ElasticityExample, JudgesRigidMotionsByTheirSize)
{
  const std::string held =
      "subsection Domain\n set Generator = hyper_cube\n set Arguments = 0 : 1 : true\nend\n"
      "subsection Equation\n set Modulus = 1000\n set Poisson ratio = 0.3\nend\n"
      "subsection Boundary 0\n set Type = displacement\n set Value = 1e-6; 0\nend\n"
      "subsection Output\n set Probes = 1, 1\nend\n";
  EXPECT_EQ(run("elasticity", held, "--set Training/Iterations=0"), 2);
  expect_met(held);
  EXPECT_CLOSE(probe(0, 0), 1e-6, 1e-9);
  expect_met(held, "--set 'Boundary 0/Value=-1e-3*y; 1e-3*x'");
  EXPECT_CLOSE(probe(0, 1), 1e-3, 1e-9);
}

TEST_F(ElasticityExample, BendsAThinPlate)
{
  // Without a Poisson ratio it is Euler and Bernoulli's beam, whose tip sinks by 3fL⁴/(2Et²).
  expect_met(
      "subsection Domain\n set Generator = subdivided_hyper_rectangle\n set Dimension = 3\n"
      " set Arguments = 8, 2, 1 : 0, 0, 0 : 1, 0.25, 0.01 : true\nend\n"
      "subsection Equation\n set Modulus = 1e6\n set Poisson ratio = 0\n set Body force = 0; 0; -1\nend\n"
      "subsection Boundary 0\n set Type = displacement\nend\nsubsection Output\n set Probes = 1, 0.1, "
      "0.005\nend\n");
  EXPECT_CLOSE(probe(0, 2), -0.015, 1e-3);
}

TEST_F(ElasticityExample, SavesExportsAndAuditsItsNetworks)
{
  for (const char *network : {"Windows=mesh", "Windows=boxes", "Type=dense"})
  {
    expect_met(example("elasticity/lame"), std::string("--output first --set Network/") + network);
    const double trained = nlohmann::json::parse(folder.read("first/result.json"))["probes"][0]["value"][0];
    for (const char *file : {"network.json --set Training/Iterations=0", "network.onnx"})
    {
      expect_met(example("elasticity/lame"), std::string("--set Network/File=first/") + file);
      EXPECT_CLOSE(probe(0, 0), trained, 1e-10) << network << file;
    }
  }
}

TEST_F(ElasticityExample, ConstructsANetwork)
{
  expect_met(pulled_box(2, ""), "--set Network/Type=constructed");
  EXPECT_CLOSE(probe(0, 0), 0.09375, 1e-2);
}

TEST_F(ElasticityExample, BalancesTheLoadOnAPart)
{
  ASSERT_EQ(folder.run("gmsh -3 '" SOURCE_FOLDER "/examples/elasticity/bracket.geo' -o bracket.msh"), 0);
  expect_met(example("elasticity/bracket"), "--set Tolerance=0.15");
  EXPECT_CLOSE(result()["boundaries"]["wall"]["force"][2].get<double>(), 500., 2e-3);
  EXPECT_CLOSE(probe(0, 2), probe(0, 2, "reference"), 3e-3);
}

TEST_F(ElasticityExample, RefusesBadInputWithItsCause)
{
  const std::string box = pulled_box(2, "");
  expect_refused(box, "--set 'Equation/Poisson ratio=0.5'", "below 0.5");
  expect_refused(box, "--set 'Equation/Modulus=x - 0.5'", "must be positive");
  expect_refused(box, "--set 'Boundary 1/Value=1'", "2 components");
  expect_refused(box, "--set 'Boundary 0, 2/Type=traction'", "can move freely");
  expect_refused(box, "--set Domain/Dimension=3 --set 'Boundary 1/Value=1; 0; 0'", "can move freely");
}
} // namespace
} // namespace dealnn
