// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/assessment/judge.h>
#include <dealnn/parameters/text.h>

namespace dealnn
{
double JudgeOptions::elapsed() const
{
  return started ? std::chrono::duration<double>(std::chrono::steady_clock::now() - *started).count() : 0;
}

bool JudgeOptions::is_due(const double share) const
{
  return should_stop() || elapsed() >= share * time_limit;
}

Batches locate_probes(const Domain &domain, const std::vector<std::vector<double>> &probes,
                      const double end_time)
{
  const Index size = domain.dimension() + (end_time > 0 ? 1 : 0);
  Batches located;
  for (const std::vector<double> &probe : probes)
  {
    if (probe.size() != size)
      throw InputError("Output/Probes",
                       std::format("the point ({}) needs {} coordinates{}; points are separated by ';'",
                                   joined(probe, ", "), size, end_time > 0 ? ", with the time last" : ""));
    const std::optional<int> region = domain.locate(Vector::Map(probe.data(), domain.dimension()));
    if (!region || (end_time > 0 && (probe.back() < 0 || probe.back() > end_time)))
      throw InputError("Output/Probes",
                       std::format("the point ({}) lies outside the domain", joined(probe, ", ")));
    located.emplace_back(Matrix::Map(probe.data(), 1, size), Place{*region});
  }
  return located;
}

std::vector<Summary::Probe> evaluate_probes(const Batches &probes, const Field &field, const Field *reference)
{
  const auto row_of = [](const Matrix &matrix, const Index row)
  { return std::vector(matrix.row(row).begin(), matrix.row(row).end()); };
  std::map<int, std::pair<std::vector<std::size_t>, Batches>> by_region;
  for (std::size_t i = 0; i < probes.size(); ++i)
  {
    by_region[probes[i].place.region].first.push_back(i);
    by_region[probes[i].place.region].second.push_back(probes[i]);
  }
  std::vector<Summary::Probe> result(probes.size());
  for (const auto &[region, members] : by_region)
  {
    const Points points = concatenate(members.second);
    const Matrix values = field.evaluate(points, Channels::value);
    const Matrix references =
        reference != nullptr ? reference->evaluate(points, Channels::value) : Matrix(points.size(), 0);
    for (Index q = 0; q < points.size(); ++q)
      result[members.first[q]] = {row_of(points.x, q), row_of(values, q),
                                  reference != nullptr ? row_of(references, q) : std::vector<double>()};
  }
  return result;
}

Numbers describe(const Domain &domain)
{
  Numbers numbers{{"dimension", domain.dimension()},
                  {"measure", domain.measure()},
                  {"boundary_measure", domain.boundary_measure()}};
  if (const Mesh *mesh = domain.mesh())
    numbers["cells"] = mesh->n_given_cells;
  return numbers;
}
} // namespace dealnn
