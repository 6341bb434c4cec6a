// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/equations/poisson/tensor.h>
#include <dealnn/parameters/input_error.h>

#include <format>
#include <ranges>

namespace dealnn
{
DiffusionTensor::DiffusionTensor(const std::string &key, const Expressions &entries, const int dimension)
  : rows(dimension, Expressions(dimension)), lower(rows), pivots(dimension)
{
  constexpr double rounding = 1e-9;
  const int d = dimension;
  if (d > 3)
    throw InputError(key, "a tensor needs a domain of at most 3 dimensions");
  if (entries.size() != d && entries.size() != d * d)
    throw InputError(key, std::format("it needs one formula, {} for a diagonal, or {} row by row, and has {}",
                                      d, d * d, entries.size()));
  for (int i = 0; i < d; ++i)
    for (int j = 0; j < d; ++j)
      rows[i][j] = entries.size() == d ? (i == j ? entries[i] : 0.) : entries[i * d + j];
  for (int j = 0; j < d; ++j)
    for (int i = j; i < d; ++i)
    {
      Expression rest = rows[i][j];
      for (int before = 0; before < j; ++before)
        rest = rest - lower[i][before] * lower[j][before] * pivots[before];
      pivots[j] = i == j ? rest : pivots[j];
      lower[i][j] = i == j ? 1. : rest / pivots[j];
      const Expression asymmetry = call(Operation::abs, rows[j][i] - rows[i][j]);
      rows[j][i] = rows[i][j];
      is_valid = select(i == j ? less(0., rest) : less(asymmetry, rounding * most()), is_valid, 0.);
    }
}

Expressions DiffusionTensor::roots(const Expressions &vector) const
{
  Expressions all(vector.size());
  for (const auto &[row, entry] : std::views::zip(lower, vector))
    all = all + entry * row;
  for (const auto &[root, pivot] : std::views::zip(all, pivots))
    root = sqrt(pivot) * root;
  return all;
}

Expressions DiffusionTensor::solved(Expressions vector) const
{
  for (std::size_t i = 0; i < vector.size(); ++i)
    for (std::size_t j = 0; j < i; ++j)
      vector[i] = vector[i] - lower[i][j] * vector[j];
  return vector;
}

Expressions DiffusionTensor::inverse_roots(const Expressions &vector) const
{
  Expressions all = solved(vector);
  for (const auto &[root, pivot] : std::views::zip(all, pivots))
    root = root / sqrt(pivot);
  return all;
}

Expression DiffusionTensor::most() const
{
  Expression trace;
  for (std::size_t i = 0; i < rows.size(); ++i)
    trace = trace + rows[i][i];
  return trace;
}

Expression DiffusionTensor::least() const
{
  // One over the inverse's trace.
  Expression trace;
  for (std::size_t axis = 0; axis < rows.size(); ++axis)
  {
    Expressions unit(rows.size());
    unit[axis] = 1;
    for (const auto &[entry, pivot] : std::views::zip(solved(unit), pivots))
      trace = trace + entry * entry / pivot;
  }
  return 1. / trace;
}
} // namespace dealnn
