// SPDX-License-Identifier: LGPL-2.1-or-later

#include "command_line.h"

#include <unistd.h>

namespace dealnn
{
namespace
{
using testing::HasSubstr;

class Report : public CommandLine
{
protected:
  /// What Chromium makes of the page.
  nlohmann::json opened() const
  {
    folder.write("frame.html", R"(<iframe src="output/case/report.html" onload="
      const page = this.contentDocument, all = (selector) => [...page.querySelectorAll(selector)];
      document.body.textContent = JSON.stringify({first: page.querySelector('h1').nextElementSibling.innerText,
        pictures: all('img').map((image) => image.naturalWidth > 0 ? image.alt : 'broken'),
        foreign: all('script, link, b, [src]:not([src^=data])').length,
        keeps_text: page.body.innerText.includes('<b>k</b> &amp;amp; \'$(ls)')});"></iframe>)");
    EXPECT_EQ(folder.run(std::format(
                  "chromium --headless --disable-gpu --no-first-run --disable-background-networking "
                  "--disable-component-update "
                  "--user-data-dir=profile --allow-file-access-from-files {} --dump-dom frame.html >page",
                  geteuid() == 0 ? "--no-sandbox" : "")),
              0)
        << folder.read("log");
    const std::string page = folder.read("page");
    return nlohmann::json::parse(page.substr(page.find('{'), page.rfind('}') + 1 - page.find('{')));
  }
};

TEST_F(Report, LeadsWithTheVerdictAndKeepsTextAsText)
{
  ASSERT_EQ(poisson(square + "subsection Output\nset Directory = <b>k</b> &amp; '$(ls)\nend\n",
                    "--output output/case"),
            0);
  const nlohmann::json page = opened();
  EXPECT_THAT(page["first"], testing::StartsWith("Tolerance met"));
  EXPECT_THAT(page["pictures"].get<std::vector<std::string>>(),
              testing::ElementsAre("Network", "Reference", testing::StartsWith("Difference"),
                                   testing::StartsWith("Error indicator"), "Convergence", "Loss"));
  EXPECT_EQ(page["foreign"], 0);
  EXPECT_EQ(page["keeps_text"], true);
}

TEST_F(Report, DrawsEachKindOfRun)
{
  const auto expect_picture = [&](const int status, const std::string &caption)
  {
    EXPECT_NE(status, 1) << folder.read("log");
    EXPECT_THAT(opened()["pictures"].dump(),
                testing::AllOf(HasSubstr(caption), testing::Not(HasSubstr("broken"))));
  };
  expect_picture(poisson(square, "--set Domain/Dimension=1 --set Equation/Source=0"), "Network");
  expect_picture(poisson(square, "--set Domain/Dimension=3 --set Tolerance=0.2"), "Network, at z = 0.5");
  expect_picture(run("navier-stokes", example("flow/kovasznay"), "--set Tolerance=1e-2"),
                 "Reference velocity");
  expect_picture(run("approximate", "subsection Function\nset Expression = sin(3*x)\nend"),
                 "Error and bound");
  expect_picture(run("generalization", example("generalization/shallow"),
                     "--set Study/Repetitions=2 --set Study/Penalties="),
                 "gap and its bound");
}

TEST_F(Report, SurvivesWithoutGnuplot)
{
  EXPECT_EQ(run("poisson", square, "", "PATH=."), 0) << folder.read("log");
  EXPECT_THAT(folder.read("output/case/report.html"), HasSubstr("gnuplot is missing"));
}
} // namespace
} // namespace dealnn
