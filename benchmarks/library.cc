// SPDX-License-Identifier: LGPL-2.1-or-later

// Times the calls of <dealnn/dealnn.h> on a user's own triangulation.

#include <dealnn/dealnn.h>

#include <deal.II/base/function_lib.h>
#include <deal.II/fe/mapping_q.h>
#include <deal.II/grid/grid_generator.h>

#include <print>

namespace
{
template<typename Work>
double seconds_for(const Work &work)
{
  const dealnn::Stopwatch stopwatch;
  work();
  return stopwatch.seconds();
}

void time_calls(const int refinements)
{
  dealii::Triangulation<2> triangulation;
  dealii::GridGenerator::hyper_L(triangulation);
  triangulation.refine_global(refinements);
  const dealii::MappingQ<2> mapping(1);
  dealnn::PoissonProblem problem;
  problem.source = "pi^2/2 * cos(pi*x/2) * cos(pi*y/2)";
  problem.boundaries = {{"all", dealnn::BoundaryType::dirichlet}};

  std::optional<dealnn::Result<2>> result;
  const double solving = seconds_for([&] { result.emplace(dealnn::solve(triangulation, mapping, problem)); });
  // The cosine then misses the solution slightly.
  problem.boundaries[0].value = "1.001 * cos(pi*x/2) * cos(pi*y/2)";
  const double assessing = seconds_for(
      [&] { dealnn::assess(dealii::Functions::CosineFunction<2>(), triangulation, mapping, problem); });

  const std::vector<dealii::Point<2>> &points = triangulation.get_vertices();
  std::vector<double> values(points.size());
  const double listed = seconds_for([&] { result->network.value_list(points, values); });
  const double single = seconds_for(
      [&]
      {
        std::transform(points.begin(), points.end(), values.begin(),
                       [&](const auto &point) { return result->network.value(point); });
      });
  const double microseconds = 1e6 / static_cast<double>(points.size());
  std::print("| {} cells | solve {:.2g} s | assess {:.2g} s | value_list {:.2g} us | value {:.2g} us |\n",
             triangulation.n_active_cells(), solving, assessing, listed * microseconds,
             single * microseconds);
}
} // namespace

int main()
{
  for (const int refinements : {3, 5, 7})
    time_calls(refinements);
}
