// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/field/field.h>

namespace dealnn
{
std::vector<std::vector<std::pair<int, int>>> Channels::pairs() const
{
  std::vector<std::vector<std::pair<int, int>>> result(kind == laplacian ? 1 : 0);
  for (int i = 0; i < dimension; ++i)
    if (kind == laplacian && i < n_spatial())
      result[0].emplace_back(i, i);
    else if (kind == hessian)
      for (int j = i; j < dimension; ++j)
        result.push_back({{i, j}});
  return result;
}

Encloser encloser_of(const std::shared_ptr<const Program> &program)
{
  return {[program](const Enclosure *x, const Enclosure *normal) { return program->enclose({x, normal}); },
          static_cast<double>(program->size())};
}
} // namespace dealnn
