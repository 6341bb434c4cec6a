// SPDX-License-Identifier: LGPL-2.1-or-later

#include "command_line.h"
#include "onnx/graphs.h"

#include <dealnn/parameters/text.h>
#include <numeric>

namespace dealnn
{
namespace
{
/// Input that got past a limit would run into one of these caps, and end with another message.
class Limits : public CommandLine
{
protected:
  void expect_refused(const std::string &program, const std::string &text, const std::string &settings,
                      const std::string &message) const
  {
    std::string arguments = "--threads 1";
    for (const std::string &setting : split_list(settings, '|'))
      arguments += " --set '" + setting + "'";
    EXPECT_EQ(run(program, text, arguments, "ulimit -v 3000000; ulimit -t 20; OPENBLAS_NUM_THREADS=1"), 1)
        << settings;
    EXPECT_THAT(folder.read("log"), testing::HasSubstr(message)) << settings;
  }
};

TEST_F(Limits, OfFiles)
{
  for (const char *name : {"large.msh", "large.json", "large.onnx"})
    std::filesystem::resize_file(folder.write(name, ""), 2200000000);
  expect_refused("poisson", "include large.msh", "", "the limit is 16777216");
  expect_refused("poisson", "", "Domain/Mesh file=large.msh", "the limit is 2147483648");
  expect_refused("poisson", square, "Network/File=large.json", "the limit is 2147483648");
  expect_refused("poisson", square, "Network/File=large.onnx", "the limit is");
  expect_refused("poisson", "include case.prm", "", "too deeply");
}

TEST_F(Limits, OfDomainsAndNetworks)
{
  const std::string cells = "Domain/Generator=subdivided_hyper_rectangle|Domain/Arguments=";
  for (const auto &[settings, message] : std::map<std::string, std::string>{
           {"Domain/Refinements=11", "limit of 4000000"},
           {cells + "50000,50000:0,0:1,1:true", "limit of 4000000"},
           {cells + "1900,1900:0,0:1,1:true", "GB of memory"},
           {cells + "4:0,0:1,1:true", "needs 2 counts"},
           {cells + "4,0:0,0:1,1:true", "at least 1"},
           {cells + "0.5,0.4;1:0,0:1,1:true", "add up to 1"},
           {"Domain/Generator=hyper_shell|Domain/Arguments=0,0:1:2:10000000:true", "limit of 4000000"},
           {"Domain/Generator=cheese|Domain/Arguments=3000,3000", "limit of 4000000"},
           {"Domain/Generator=hyper_cross|Domain/Arguments=1,1:false", "needs 4 counts"},
           {"Domain/Generator=general_cell|Domain/Arguments=0,0;1,0;0,1:false", "needs 4 points"},
           {"Domain/Dimension=4", "limit of 3"},
           {"Domain/Generator=unit_ball|Domain/Arguments=|Domain/Dimension=101", "limit of 100"},
           {"Network/Degree=61", "limit of 60"},
           {"Domain/Dimension=3|Network/Degree=32", "limit of 6000"},
           {"Network/Windows=100000", "limit of 16000000"},
           {"Network/Windows=30|Network/Step=tanh", "limit of 10000"},
           {"Network/Windows=300", "GB of memory"},
           {"Network/Type=dense|Network/Width=1025", "limit of 1024"},
           {"Network/Type=dense|Network/Depth=33", "limit of 32"},
           {"Network/Type=dense|Network/Width=1024|Network/Depth=3", "limit of 2000000"},
           {"Network/Type=dense|Network/Width=128|Training/Samples=20000", "limit of 12000"},
           {"Network/Type=dense|Network/Width=105|Training/Samples=20000", "GB of memory"},
           {"Training/Samples=5000001", "limit of 5000000"},
           {"Domain/Generator=unit_ball|Domain/Arguments=|Domain/Dimension=100|Training/Samples=200001",
            "limit of 200000"}})
    expect_refused("poisson", square, settings, message);
}

TEST_F(Limits, OfOnnxModels)
{
  const auto expect_model_refused = [&](const std::string &graph, const std::string &message)
  {
    folder.write("model.onnx", onnx_model(graph));
    expect_refused("poisson", square, "Network/File=model.onnx", message);
  };
  const auto repeated = [](const int n, const auto &text)
  {
    std::string all;
    for (int i = 0; i < n; ++i)
      all += text(std::format("'v{}'", i));
    return all;
  };
  const auto zeros = [](const std::string &name) { return node("ConstantOfShape", "'s'", name); };
  expect_model_refused(repeated(20001, [](const std::string &name) { return node("Sin", "'a'", name); }),
                       "limit of 20000");
  expect_model_refused(integers("s", {2000, 2001}) + zeros("'u'"), "limit of 4000000");
  expect_model_refused(integers("s", {2000, 2000}) + repeated(100, zeros), "limit of 8000000");
  expect_model_refused(integers("s", {2, 200001}) + zeros("'w'") + node("MatMul", "'x', 'w'", "'u'"),
                       "limit of 100000");
  std::filesystem::resize_file(folder.write("weights", ""), 2200000000);
  expect_model_refused(external_weights("weights"), "the limit is 268435456");
}

TEST_F(Limits, OfTheConstruction)
{
  for (const auto &[settings, message] : std::map<std::string, std::string>{
           {"Construction/Cell size=1e-9", "limit of 2e+07"},
           {"Construction/Cell size=1e-4|Construction/Digits=200", "limit of 8e+05"},
           {"Construction/Smoothness=17", "limit of 16"},
           {"Construction/Smoothness=13|Function/Box=0,1;0,1;0,1", "limit of 330"},
           {"Construction/Difference order=17", "limit of 16"},
           {"Construction/Digits=201", "limit of 200"},
           {"Function/Box=0,1;0,1;0,1;0,1;0,1", "1 to 4 axes"}})
    expect_refused("approximate", "", "Function/Expression=x|" + settings, message);
}

TEST_F(Limits, OfTheOtherPrograms)
{
  expect_refused("navier-stokes", example("flow/cavity-100"),
                 "Equation/End time=5000|Output/Probes=", "limit of 1000");
  expect_refused("generalization", example("generalization/shallow"), "Study/Sample sizes=10, 100, 100001",
                 "limit of 100000");
  expect_refused("generalization", example("generalization/shallow"), "Study/Repetitions=10001",
                 "limit of 10000");
  expect_refused("generalization", example("generalization/shallow"),
                 "Study/Sample sizes=10, 100, 10001|Domain/Dimension=100", "limit of 10000");
  std::vector<int> sizes(33);
  std::iota(sizes.begin(), sizes.end(), 10);
  expect_refused("generalization", example("generalization/shallow"),
                 std::format("Study/Sample sizes={}", joined(sizes, ",")), "32");
}
} // namespace
} // namespace dealnn
