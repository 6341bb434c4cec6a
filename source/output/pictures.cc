// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/field/snapshot.h>
#include <dealnn/formula/program.h>
#include <dealnn/output/pictures.h>
#include <dealnn/parameters/text.h>

#include <deal.II/base/data_out_base.h>

namespace dealnn
{
namespace
{
/// The system's own pictures, for one region.
struct Derived
{
  std::string name;
  Program program;
  Channels::Kind kind;
};
} // namespace

ColumnSource columns_of(const System &system, const Solution &solution, const double time)
{
  constexpr int order_in_plane = 24, order_in_space = 10;
  const auto levels_of = [&](const Field &field, const State &u)
  {
    return floating_levels(
        system, u,
        [&](const Integrands &integrands)
        {
          return integrate_field(
              integrands, system.domain.survey(system.dimension() < 3 ? order_in_plane : order_in_space),
              &field, u.channels, time);
        });
  };
  const Field &network = *solution.picture;
  const std::shared_ptr<const Field> reference = solution.reference ? solution.reference->at(time) : nullptr;
  const Vector levels = levels_of(network, system.state({})),
               reference_levels =
                   reference ? levels_of(*reference, State({}, {system.dimension()}, system.n_components()))
                             : Vector();
  std::vector<std::vector<Derived>> derived(system.domain.n_regions());
  for (int region = 0; region < derived.size(); ++region)
    for (auto [name, expressions] : system.pictures(system.state({region})))
      if (const Channels::Kind kind = narrow(expressions, system.channels());
          kind <= Channels::gradient || network.is_smooth())
        derived[region].push_back({name, Program(expressions), kind});

  return [=, &system, &network, &solution](const Points &shown)
  {
    Columns columns;
    const auto add = [&](const Matrix &values, const char *if_lone, const char *pattern)
    {
      for (const Unknown &unknown : system.unknowns)
        columns.emplace_back(unknown.name.empty() ? if_lone : format_pattern(pattern, unknown.name),
                             values.middleCols(unknown.first, unknown.size));
    };
    const Points here = system.is_unsteady() ? at_time(shown, time) : shown;
    const Matrix own = network.evaluate(here, Channels::value).rowwise() - levels.transpose();
    add(own, "network", "{}");
    if (reference)
    {
      const Matrix fem = reference->evaluate(shown, Channels::value).rowwise() - reference_levels.transpose();
      add(fem, "reference", "reference_{}");
      add(own - fem, "difference", "{}_difference");
    }
    if (solution.indicator)
      columns.emplace_back("error_indicator", solution.indicator->evaluate(shown, Channels::value));
    for (const auto &[name, program, kind] : derived[shown.place.region])
      columns.emplace_back(name, here.run(program, network.evaluate(here, kind)));
    return columns;
  };
}

Files picture_files(const System &system, const Solution &solution)
{
  constexpr int n_intervals = 10;
  constexpr double detail_in_time = 0.25; // Fewer points, since there are many files.
  const auto at = [&](const std::string &name, const double time)
  {
    return vtu_files(name, system.domain, solution.elements.get(), columns_of(system, solution, time),
                     system.is_unsteady() ? detail_in_time : 1);
  };
  Files files = at("solution", system.end_time);
  if (!system.is_unsteady())
    return files;
  std::vector<std::pair<double, std::string>> series;
  for (int i = 0; i < n_intervals; ++i)
  {
    const std::string name = std::format("solution-{:02}", i);
    files.merge(at(name, series.emplace_back(system.end_time * i / n_intervals, vtu_name(name)).first));
  }
  series.emplace_back(system.end_time, vtu_name("solution"));
  std::ostringstream record;
  dealii::DataOutBase::write_pvd_record(record, series);
  files["solution.pvd"] = record.str();
  return files;
}
} // namespace dealnn
