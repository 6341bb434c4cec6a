// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/field/points.h>

#include <fmt/format.h>

#include <numeric>

namespace dealnn
{
Points Points::subset(const std::vector<Index> &rows) const
{
  Points result(x(rows, Eigen::all), place);
  if (weights.size() > 0)
    result.weights = weights(rows);
  if (normals.size() > 0)
    result.normals = normals(rows, Eigen::all);
  if (given.size() > 0)
    result.given = given(rows, Eigen::all);
  result.length = length;
  result.degree = degree;
  return result;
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
  return fmt::format("({:.6g}{})", fmt::join(shown.begin(), shown.end(), ", "),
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

Batches in_batches_of(const Index size, Batches batches)
{
  Batches result;
  for (Points &batch : batches)
  {
    if (batch.size() <= size)
    {
      result.push_back(std::move(batch));
      continue;
    }
    for (Index start = 0; start < batch.size(); start += size)
    {
      std::vector<Index> rows(std::min(size, batch.size() - start));
      std::iota(rows.begin(), rows.end(), start);
      result.push_back(batch.subset(rows));
    }
  }
  return result;
}
} // namespace dealnn
