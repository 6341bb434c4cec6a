// SPDX-License-Identifier: LGPL-2.1-or-later

#pragma once

#include <dealnn/theory/differentiable.h>

namespace dealnn
{
/// Truncated Taylor series in several variables, with the coefficients in the order of multi_indices_up_to.
template<typename Number>
class SeriesAlgebra
{
public:
  using Series = std::vector<Number>;

  SeriesAlgebra(const int dimension, const int order) : indices(multi_indices_up_to(dimension, order))
  {
    for (int i = 0; i < indices.size(); ++i)
      for (int j = 1; j < indices.size() && sum_of(indices[i]) + sum_of(indices[j]) <= order; ++j)
      {
        MultiIndex sum = indices[i];
        std::transform(sum.begin(), sum.end(), indices[j].begin(), sum.begin(), std::plus<>());
        products.push_back(
            {i, j, static_cast<int>(std::find(indices.begin(), indices.end(), sum) - indices.begin())});
      }
  }

  /// A function of `inner`, given by its own Taylor coefficients at the value of that.
  const Series &compose(const Series &outer, const Series &inner)
  {
    result.assign(indices.size(), 0);
    result[0] = outer.back();
    for (std::size_t k = outer.size() - 1; k-- > 0;)
    {
      next.assign(indices.size(), 0);
      next[0] = outer[k];
      for (const auto &[i, j, sum] : products)
        next[sum] += result[i] * inner[j];
      result.swap(next);
    }
    return result;
  }

  const std::vector<MultiIndex> &indices;

private:
  std::vector<std::array<int, 3>> products;
  Series result, next;
};
} // namespace dealnn
