// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/application/application.h>

#include <dealnn/driver/approximation.h>
#include <dealnn/output/results.h>
#include <dealnn/output/vtu.h>
#include <dealnn/reference/projection.h>

namespace dealnn
{
class Approximate : public Application
{
public:
  Approximate()
    : Application(
          "dealnn-approximate",
          "Builds the explicit tanh network with two hidden layers for a function, and measures its errors.")
  {
    parameters.add_section(
        "", {constants_key(problem.constants),
             bind("Tolerance", tolerance,
                  "The wanted relative error in W^{K,2}. Automatic is 1e-2, or none with a Cell size.")});
    parameters.add_section("Function", problem.keys(bind));
    parameters.add_section("Construction", settings.keys(bind));
    parameters.add_section("Output", {directory_key()});
  }

private:
  Outcome run() override
  {
    const Approximation result = approximate(problem, settings, tolerance);
    const Construction &construction = *result.construction;
    const WindowGrid &grid = construction.windowed.grid;
    // The network itself is shown where that takes a second or so.
    const double cost =
        static_cast<double>(construction.network->n_parameters) *
        (construction.network->digits > available_digits[0] ? construction.network->digits : 1);
    const bool shows_network =
        cost * (grid.dimension() == 1 ? 256. * static_cast<double>(grid.n_cells()) : 4e4) < 2e9;
    const Domain domain(mesh_of(grid));
    const ColumnSource source = [&](const Points &shown)
    {
      Points points(grid.box.centre().transpose().replicate(shown.size(), 1));
      points.x.leftCols(shown.dimension()) = shown.x;
      Columns columns{{"function", result.function->evaluate(points, Channels::value)},
                      {"windowed", construction.windowed.evaluate(points, Channels::value)}};
      if (shows_network)
        columns.emplace_back("network", construction.network->evaluate(points, Channels::value));
      columns.emplace_back("difference", columns.back().second - columns[0].second);
      return columns;
    };
    Files files = vtu_files("solution", domain, nullptr, source);
    files.merge(network_files(construction.network->weights()));
    return {to_json(result.summary), files, construction_table(result.summary), verdict(result.summary),
            field_plots(domain, source)};
  }

  ApproximationProblem problem;
  ConstructionOptions settings;
  std::optional<double> tolerance;
};
} // namespace dealnn

int main(int argc, char **argv)
{
  return dealnn::Approximate().main(argc, argv);
}
