// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/output/flow_output.h>
#include <dealnn/output/results.h>
#include <dealnn/output/vtu.h>
#include <dealnn/parameters/text.h>

#include <deal.II/base/data_out_base.h>

namespace dealnn
{
namespace
{
constexpr int n_intervals = 10;

} // namespace

ColumnSource flow_columns(const FlowEquation &equation, const FlowSolution &solution, const double time)
{
  const int d = equation.d;
  const Batches points = equation.domain.survey(d == 2 ? 24 : 10);
  const FlowJudge judge(equation, {});
  const Snapshot network = judge.snapshot(*solution.picture, equation.is_unsteady(), time, points);
  const std::shared_ptr<const ElementField> field =
      solution.reference_history ? solution.reference_history->at(time) : nullptr;
  const auto reference =
      field ? std::make_shared<Snapshot>(judge.snapshot(*field, false, time, points)) : nullptr;
  const Program residual({sqrt(squared_norm(
      equation.momentum_residual(FlowJet(equation.channels(Channels::laplacian)), equation.viscosity)))});
  return [=, &equation, &solution, kept = field](const Points &shown)
  {
    const Matrix own = network.evaluate(shown, Channels::value);
    Columns columns{{"velocity", own.leftCols(d)}, {"pressure", own.col(d)}};
    if (reference)
    {
      const Matrix fem = reference->evaluate(shown, Channels::value), difference = own - fem;
      columns.insert(columns.end(), {{"reference_velocity", fem.leftCols(d)},
                                     {"reference_pressure", fem.col(d)},
                                     {"velocity_difference", difference.leftCols(d)},
                                     {"pressure_difference", difference.col(d)}});
    }
    if (const Points here = equation.is_unsteady() ? at_time(shown, time) : shown;
        solution.picture->is_smooth())
      columns.emplace_back("momentum_residual",
                           here.run(residual, solution.picture->evaluate(here, Channels::laplacian)));
    return columns;
  };
}

std::string describe(const FlowEquation &equation)
{
  std::string text =
      domain_line(equation.domain) +
      std::format(
          "  {}; Reynolds number {:.4g} from the speed {:.4g}, the length {:.4g} and the viscosity {:.4g}\n",
          equation.is_unsteady() ? std::format("Up to t = {:g}", equation.end_time) : "Steady",
          equation.reynolds_number(), equation.speed, equation.length, equation.viscosity);
  for (const int axis : equation.domain.periodic())
    text += std::format("  periodic along {}\n", "xyz"[axis]);
  constexpr std::array patterns{"u = {:.100}", "rho nu du/dn - p n = {:.100}", "u.n = {} and no shear"};
  for (const int part : equation.used_parts)
  {
    const FlowEquation::Part &own = equation.parts[part];
    text += std::format("  {}: {} (measure {:.6g})\n", own.names,
                        format_pattern(patterns.at(static_cast<std::size_t>(own.type)), own.text),
                        equation.domain.boundary_measure(part));
  }
  return text + (equation.pressure_floats ? "  No outflow fixes the pressure, so its mean is zero.\n" : "");
}

Files flow_pictures(const FlowEquation &equation, const FlowSolution &solution)
{
  const auto at = [&](const std::string &name, const double time)
  {
    return vtu_files(name, equation.domain, solution.elements.get(), flow_columns(equation, solution, time),
                     equation.is_unsteady() ? 0.25 : 1);
  };
  Files files = at("solution", equation.end_time);
  if (!equation.is_unsteady())
    return files;
  std::vector<std::pair<double, std::string>> series;
  for (int i = 0; i < n_intervals; ++i)
  {
    const std::string name = std::format("solution-{:02}", i);
    files.merge(at(name, series.emplace_back(equation.end_time * i / n_intervals, vtu_name(name)).first));
  }
  series.emplace_back(equation.end_time, vtu_name("solution"));
  std::ostringstream record;
  dealii::DataOutBase::write_pvd_record(record, series);
  files["solution.pvd"] = record.str();
  return files;
}
} // namespace dealnn
