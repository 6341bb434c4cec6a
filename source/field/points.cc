// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/field/points.h>

#include <format>
#include <numeric>

namespace dealnn
{
namespace
{
template<typename Rows>
Points rows_of(const Points &all, const Rows &rows)
{
  Points result(all.x(rows, Eigen::all), all.place);
  if (all.weights.size() > 0)
    result.weights = all.weights(rows);
  if (all.normals.size() > 0)
    result.normals = all.normals(rows, Eigen::all);
  if (all.given.size() > 0)
    result.given = all.given(rows, Eigen::all);
  result.length = all.length;
  result.degree = all.degree;
  return result;
}
} // namespace

Points Points::subset(const std::vector<Index> &rows) const
{
  return rows_of(*this, rows);
}

Points Points::opposite() const
{
  Points result = *this;
  std::swap(result.place.region, result.place.neighbour);
  result.normals = -normals;
  return result;
}

Matrix Points::run(const Program &program, const Matrix &jet) const
{
  const std::array<double, 2> figures{length, degree};
  Matrix results;
  program.run({x.data(), normals.data(), jet.data(), figures.data(), nullptr, given.data()}, size(), results);
  return results;
}

std::string Points::describe(const Index row) const
{
  const Vector shown = x.row(row).head(std::min(dimension(), 6));
  return std::format("({:n:.6g}{})", std::span(shown.data(), shown.size()),
                     shown.size() < dimension() ? ", ..." : "");
}

Points concatenate(const Batches &batches)
{
  if (batches.empty())
    return {};
  Index n = 0;
  for (const Points &batch : batches)
    n += batch.size();
  const Points &first = batches.front();
  Points all(Matrix(n, first.dimension()), first.place);
  all.weights.resize(first.weights.size() > 0 ? n : 0);
  all.normals.resize(first.normals.size() > 0 ? n : 0, first.normals.cols());
  all.given.resize(first.given.size() > 0 ? n : 0, first.given.cols());
  Index row = 0;
  for (const Points &batch : batches)
  {
    all.x.middleRows(row, batch.size()) = batch.x;
    if (all.weights.size() > 0)
      all.weights.segment(row, batch.size()) = batch.weights;
    if (all.normals.size() > 0)
      all.normals.middleRows(row, batch.size()) = batch.normals;
    if (all.given.size() > 0)
      all.given.middleRows(row, batch.size()) = batch.given;
    row += batch.size();
  }
  return all;
}

Batches in_batches_of(const Index size, const Batches &batches)
{
  return in_batches_of([size](const Points & /*batch*/) { return size; }, batches);
}

Batches in_batches_of(const std::function<Index(const Points &)> &size_for, const Batches &batches)
{
  std::vector<std::tuple<const Points *, Index, Index>> runs;
  for (const Points &batch : batches)
    for (Index start = 0, size = size_for(batch); size > 0 && start < batch.size(); start += size)
      runs.emplace_back(&batch, start, std::min(size, batch.size() - start));
  Batches result(runs.size());
  for_each_index(static_cast<Index>(runs.size()),
                 [&](const Index i)
                 {
                   const auto [batch, start, size] = runs[i];
                   result[i] = rows_of(*batch, Eigen::seqN(start, size));
                 });
  return result;
}
} // namespace dealnn
