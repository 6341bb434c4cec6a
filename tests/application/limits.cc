// SPDX-License-Identifier: LGPL-2.1-or-later

#include "command_line.h"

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
           {"Training/Samples=5000001", "limit of 5000000"}})
    expect_refused("poisson", square, settings, message);
}

TEST_F(Limits, OfTheOtherPrograms)
{
  expect_refused("navier-stokes", example("flow/cavity-100"),
                 "Equation/End time=5000|Output/Probes=", "limit of 1000");
  expect_refused("generalization", example("generalization/shallow"), "Study/Sample sizes=10, 100, 100001",
                 "limit of 100000");
  expect_refused("generalization", example("generalization/shallow"), "Study/Repetitions=10001",
                 "limit of 10000");
  expect_refused("approximate", "", "Function/Expression=x|Construction/Cell size=1e-9", "limit");
  expect_refused("approximate", "", "Function/Expression=x|Construction/Smoothness=1000", "limit");
  expect_refused("approximate", "", "Function/Expression=x|Function/Box=0,1;0,1;0,1;0,1;0,1", "1 to 4 axes");
}
} // namespace
} // namespace dealnn
