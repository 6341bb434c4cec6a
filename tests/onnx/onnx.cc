// SPDX-License-Identifier: LGPL-2.1-or-later

#include "graphs.h"

#include <dealnn/driver/approximation.h>
#include <dealnn/driver/solve.h>
#include <dealnn/field/formula_field.h>
#include <dealnn/onnx/export.h>
#include <dealnn/onnx/import.h>
#include <dealnn/onnx/mesh_export.h>
#include <dealnn/onnx/traced_network.h>
#include <dealnn/parameters/text.h>
#include <dealnn/reference/lagrange.h>
#include <dealnn/space/layered.h>
#include <dealnn/space/window_tree.h>

#include <nlohmann/json.hpp>

namespace dealnn
{
namespace
{
class Onnx : public testing::Test
{
protected:
  std::unique_ptr<Field> read(const std::string &graph, const std::string &batch = "dim_param: 'n'") const
  {
    return read_onnx(folder.write("model.onnx", onnx_model(graph, batch)), {2}, 1);
  }

  void expect_same(const std::string &graph, const std::string &formula) const
  {
    const Points points((Matrix(2, 2) << 0.3, 0.8, 0.7, 0.2).finished());
    for (const char *batch : {"dim_param: 'n'", "dim_value: 5"})
      for (const Channels::Kind kind : {Channels::laplacian, Channels::hessian})
        EXPECT_LT((read(graph, batch)->evaluate(points, kind) -
                   FormulaField(parse_formula(formula, {{}, 2}), 2).evaluate(points, kind))
                      .norm(),
                  1e-6)
            << formula;
  }

  TemporaryFolder folder;
};

TEST_F(Onnx, WholeNumbersAndTruthsFollowTheSpecification)
{
  const auto cast = [](const std::string &from, const std::string &to, const int type)
  { return node("Cast", from, to, std::format("attribute {{ name: 'to' type: INT i: {} }}", type)); };
  const std::string numbers = integers("n", {-7}) + integers("m", {2}) + cast("'n'", "'p'", 11) +
                              cast("'m'", "'q'", 11),
                    product = node("Mul", "'a', 'f'", "'u'");
  expect_same(numbers + node("Div", "'n', 'm'", "'w'") + cast("'w'", "'f'", 11) + product, "-3*x");
  expect_same(numbers + node("Div", "'p', 'q'", "'f'") + product, "-3.5*x");
  expect_same(numbers + node("Div", "'p', 'q'", "'w'") + node("CastLike", "'w', 'n'", "'v'") +
                  cast("'v'", "'f'", 1) + product,
              "-3*x");
  expect_same(numbers + node("Div", "'q', 'p'", "'w'") + cast("'w'", "'v'", 9) + cast("'v'", "'f'", 1) +
                  product,
              "x");
  EXPECT_REFUSED(read(cast("'a'", "'u'", 10)), "float32");
  EXPECT_REFUSED(read(cast("'a'", "'v'", 9) + cast("'v'", "'u'", 1)), "may jump");
}

TEST_F(Onnx, EachFunctionHasItsDerivatives)
{
  std::map<std::string, std::string> functions{
      {"Neg", "-{0}"},
      {"Reciprocal", "1/{0}"},
      {"Sigmoid", "1/(1 + exp(-{0}))"},
      {"Softplus", "log(1 + exp({0}))"},
      {"Identity", "{0}"},
      {"Gelu", "{0}*(1 - erfc({0}/sqrt(2))/2)"},
      {"Erf", "1 - erfc({0})"},
      {"Mish", "{0}*tanh(log(1 + exp({0})))"},
      {"Softsign", "{0}/(1 + abs({0}))"},
      {"Relu", "max({0}, 0)"},
      {"LeakyRelu", "max({0}, 0.01*{0})"},
      {"Elu", "if({0} > 0, {0}, exp({0}) - 1)"},
      {"Selu", "1.050701*if({0} > 0, {0}, 1.6732632*(exp({0}) - 1))"}};
  for (const char *name :
       {"Abs", "Exp", "Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Tanh", "Asinh", "Atanh"})
    functions[name] = folded(name) + "({0})";
  for (const auto &[name, formula] : functions)
    expect_same(node("Sub", "'a', 'b'", "'z'") + node(name, "'z'", "'u'"),
                format_pattern(formula, "(x - y)"));
  for (const auto &[name, formula] : std::map<std::string, std::string>{{"Add", "x + y"},
                                                                        {"Div", "x/y"},
                                                                        {"Pow", "x^y"},
                                                                        {"Max", "max(x, y)"},
                                                                        {"Min", "min(x, y)"},
                                                                        {"Mean", "(x + y)/2"}})
    expect_same(node(name, "'a', 'b'", "'z'") + node("Sqrt", "'z'", "'s'") + node("Log", "'s'", "'u'"),
                "log(" + formula + ")/2");
  for (const auto &[name, formula] : std::map<std::string, std::string>{
           {"Sum", "x + y"}, {"Mean", "(x + y)/2"}, {"Prod", "x*y"}, {"SumSquare", "r^2"}, {"L2", "r"}})
    expect_same(integers("one", {1}) + node("Reduce" + name, "'x', 'one'", "'u'"), formula);
  expect_same(
      node("ReduceSumSquare", "'a'", "'u'", "attribute { name: 'noop_with_empty_axes' type: INT i: 1 }"),
      "x^2");
  EXPECT_FALSE(read(node("Relu", "'a'", "'u'"))->is_smooth());
  EXPECT_TRUE(read(node("Softplus", "'a'", "'u'"))->is_smooth());
}

TEST_F(Onnx, LayersAndShapesHaveTheirDerivatives)
{
  const std::string weights = "initializer { name: 'w' data_type: 1 dims: [1, 2] float_data: [2, -3] }" +
                              integers("one", {1}) + integers("last", {-1}) + integers("far", {-9});
  const std::string dense = node("Gemm", "'h', 'w'", "'z'", "attribute { name: 'transB' type: INT i: 1 }") +
                            node("Sin", "'z'", "'u'");
  expect_same(weights + node("Mul", "'x', 'x'", "'h'") + dense, "sin(2*x^2 - 3*y^2)");
  expect_same(weights + node("Slice", "'x', 'last', 'far', 'one', 'last'", "'h'") + dense, "sin(2*y - 3*x)");
  expect_same(weights + node("Slice", "'x', 'far', 'far', 'one', 'last'", "'u'"), "x");
  expect_same(weights + node("Gather", "'x', 'last'", "'g'", last_axis) +
                  node("Concat", "'g', 'a'", "'h'", last_axis) + dense,
              "sin(2*y - 3*x)");
  expect_same(
      weights +
          node("LayerNormalization", "'x', 'w'", "'h'", "attribute { name: 'epsilon' type: FLOAT f: 1 }") +
          dense,
      "sin(-5*(x - y)/sqrt((x - y)^2 + 4))");
  expect_same(weights + node("Shape", "'x'", "'s'") + node("Unsqueeze", "'x', 'one'", "'q'") +
                  node("Flatten", "'q'", "'f'") + node("Reshape", "'f', 's'", "'h'") + dense,
              "sin(2*x - 3*y)");
  expect_same(weights + node("Transpose", "'x'", "'t'") + node("MatMul", "'w', 't'", "'m'") +
                  node("Transpose", "'m'", "'u'"),
              "2*x - 3*y");
  expect_same(weights + node("Shape", "'x'", "'s'") + node("Expand", "'b', 's'", "'h'") + dense, "sin(-y)");
}

TEST(TracedNetwork, IsTheNetItself)
{
  Dice dice(4);
  const Layout layout{{Eigen::Vector2d(-1, 2), Eigen::Vector2d(3, 3)}, 2, false, {1}};
  const Points points(dice.matrix(5, 2));
  for (int activation = 0; activation < choice_names(Activation()).size(); ++activation)
  {
    const Architecture architecture{5, 2, activation % 2 == 0, static_cast<Activation>(activation)};
    const Network network({std::make_shared<LayeredSpace>(layout, architecture, Eigen::Vector2d(2, 3))});
    EXPECT_LT(
        (traced(network)->evaluate(points, Channels::gradient) - network.evaluate(points, Channels::gradient))
            .norm(),
        1e-10)
        << activation;
  }
}

TEST_F(Onnx, RefusesBadModels)
{

  EXPECT_REFUSED(read(node("Floor", "'a'", "'u'")), "'Floor' is not supported");
  EXPECT_REFUSED(read(node("Sin", "'x'", "'u'")), "gives 2 values");
  EXPECT_REFUSED(read(node("Sin", "'v'", "'u'") + node("Sin", "'u'", "'v'")), "cycle");
  EXPECT_REFUSED(read(node("ReduceMean", "'a'", "'m'") + node("Sub", "'a', 'm'", "'u'")), "other points");
  EXPECT_REFUSED(read(integers("s", {100000, 100000}) + node("ConstantOfShape", "'s'", "'u'")),
                 "past the limit");
  EXPECT_REFUSED(read(node("Less", "'a', 'b'", "'c'") + node("Where", "'c', 'a', 'b'", "'u'")), "may jump");
  EXPECT_REFUSED(read(external_weights("../weights")), "outside the model's folder");
  EXPECT_REFUSED(read(external_weights("weights")), "weights");
  folder.write("weights", std::string("\0\0\0\0\0\0\0@", 8));
  expect_same(external_weights("weights"), "2*x");
  EXPECT_REFUSED(read_onnx(folder.write("half.onnx", folder.read("model.onnx").substr(0, 60)), {2}, 1),
                 "half.onnx");
}

// Set DEALNN_ONNX_CHECK to another command, such as "python tests/onnx/evaluate.py --runtime", to check with
// that.
void expect_evaluator_agrees(const TemporaryFolder &folder, const nlohmann::json &cases)
{
  const char *command = std::getenv("DEALNN_ONNX_CHECK");
  folder.write("cases.json", cases.dump());
  EXPECT_EQ(folder.run(std::string(command != nullptr ? command
                                                      : "/usr/bin/python3 '" SOURCE_FOLDER
                                                        "/tests/onnx/evaluate.py'") +
                       " cases.json"),
            0)
      << folder.read("log");
}

TEST_F(Onnx, ExportsAgreeWithAnIndependentEvaluatorAndComeBack)
{
  Dice dice(12);
  nlohmann::json cases;
  const auto add_case =
      [&](const Field &field, const nlohmann::json &saved, const Channels &channels, const double accuracy)
  {
    const Points points(dice.matrix(5, channels.dimension).cwiseAbs());
    const Matrix values = field.evaluate(points, Channels::value),
                 jet = field.evaluate(points, Channels::laplacian);
    const std::string file = folder.write(std::format("{}.onnx", cases.size()), to_onnx(saved));
    EXPECT_LT(
        (read_onnx(file, channels, static_cast<int>(values.cols()))->evaluate(points, Channels::laplacian) -
         jet)
            .norm(),
        1e3 * accuracy * jet.norm())
        << file;
    const auto flat = [](const Matrix &by_rows)
    { return std::vector(by_rows.data(), by_rows.data() + by_rows.size()); };
    cases.push_back({{"file", file},
                     {"x", flat(points.x.transpose())},
                     {"u", flat(values.transpose())},
                     {"accuracy", accuracy}});
  };
  const Domain square(unit_box(2));
  for (const Layout &layout : {Layout{square.box()}, Layout{unit_box(3).box, 3, true, {0}}})
  {
    Network::Spaces spaces;
    for (const Step step : {Step::polynomial, Step::tanh})
    {
      WindowTree tree(square, layout, {3, {}, step}, 3);
      tree.add_indicators(Points(Matrix::Zero(1, layout.dimension())), Vector::Ones(1));
      tree.refine(2);
      spaces.push_back(tree.spaces()[0]);
    }
    for (int activation = 0; activation < 6; ++activation)
      spaces.push_back(std::make_shared<LayeredSpace>(
          layout, Architecture{4, 1 + activation % 2, activation > 2, static_cast<Activation>(activation)},
          Vector::Constant(layout.n_components, 2)));
    for (const auto &space : spaces)
    {
      Network network({space});
      network.parameters = dice.matrix(network.parameters.size(), 1);
      add_case(network, to_json(network), layout.channels(Channels::value), 1e-12);
    }
  }
  // In these the large weights cancel, so the order of the sums shows.
  for (const Step step : {Step::polynomial, Step::tanh})
  {
    ConstructionOptions options;
    options.cell_size = 0.5;
    options.step = step;
    options.digits = 16;
    const auto network = approximate({"", "sin(x + y)", "0, 1; 0, 1"}, options, {}).construction->network;
    add_case(*network, network->weights(), {2}, 1e-5);
  }
  expect_evaluator_agrees(folder, cases);
}

TEST_F(Onnx, ExportsAgreeForWindowsOnTheMesh)
{
  Dice dice(14);
  nlohmann::json cases;
  for (const Mesh &mesh :
       {distorted_box(1, 3, 0.2, false, dice), distorted_box(2, 5, 0.2, true, dice),
        generated_mesh("hyper_shell", "0, 0 : 0.4 : 1 : 6 : false", 2), distorted_box(3, 2, 0.2, false, dice),
        tetrahedral_box(4, 0, 0, dice, true), tetrahedral_box(4, 0.2, 0.08, dice)})
  {
    const ElementMesh given(Domain(mesh), mesh.topology),
        elements = *given.refined(dice.matrix(given.size(), 1).cwiseAbs2(), 0.5, 100000);
    const LagrangeSpace space(elements, 3);
    const ElementField field(elements, 3, space.spread(dice.matrix(space.n_unknowns(), 1)));
    Batches samples = elements.domain->samples(Quadrature::monte_carlo, 500, 100, RandomStream());
    const Matrix x = (Matrix(mesh.dimension(), samples[0].size() + samples[1].size())
                          << samples[0].x.transpose(),
                      samples[1].x.transpose())
                         .finished(),
                 values = field.evaluate(Points(x.transpose()), Channels::value);
    cases.push_back(
        {{"file", folder.write(std::format("{}.onnx", cases.size()),
                               to_onnx(*elements.domain, *elements.topology, 3, field.values, ""))},
         {"x", std::vector(x.data(), x.data() + x.size())},
         {"u", std::vector(values.data(), values.data() + values.size())},
         {"accuracy", 1e-10}});
  }
  expect_evaluator_agrees(folder, cases);
}

TEST_F(Onnx, AnAuditOfWindowsOnTheMeshChecksTheGraph)
{
  Dice dice(15);
  PoissonProblem problem;
  problem.source = "1";
  problem.boundaries = {{"all", BoundaryType::robin, "0", "2"}};
  const PoissonEquation equation(tetrahedral_box(2, 0, 0.05, dice, true), problem, 1e-2);
  const Solution trained = solve(equation, {});
  nlohmann::json saved = trained.save();
  Options options;
  options.network.file = folder.write("network.onnx", trained.to_onnx(saved.dump()));
  EXPECT_CLOSE(solve(equation, options).summary.bound.at("upper"), trained.summary.bound.at("upper"), 0.02);
  saved["parameters"][3] = 0.5;
  options.network.file = folder.write("network.onnx", trained.to_onnx(saved.dump()));
  EXPECT_REFUSED(solve(equation, options), "its graph is not");
}

TEST_F(Onnx, AnAuditOfAnExportRepeatsItsVerdict)
{
  Dice dice(13);
  PoissonProblem problem;
  problem.source = "1";
  problem.materials = {{"1", "5"}, {"2", "1"}};
  problem.boundaries = {{"1, 2", BoundaryType::dirichlet}};
  const PoissonEquation equation(distorted_box(2, 2, 0, false, dice), problem, 1e-2);
  Options options;
  options.network.degree = options.network.windows = 1;
  const Solution trained = solve(equation, options);
  options = {};
  options.network.file = folder.write("network.onnx", to_onnx(trained.save()));
  EXPECT_CLOSE(solve(equation, options).summary.bound.at("lower"), trained.summary.bound.at("lower"), 0.05);
}
} // namespace
} // namespace dealnn
