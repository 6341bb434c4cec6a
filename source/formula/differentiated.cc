// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/formula/derivative.h>
#include <dealnn/formula/differentiated.h>

namespace dealnn
{
Differentiated::Differentiated(const std::vector<Expression> &functions)
{
  std::vector<Expression> outputs = functions;
  for (const Expression &function : functions)
  {
    slopes.emplace_back();
    for (const Variable &variable : function.variables())
      if (variable.kind == Variable::jet)
      {
        slopes.back().emplace_back(variable.index, outputs.size());
        outputs.push_back(derivative(function, variable));
      }
  }
  program = Program(outputs);
}

Matrix Differentiated::seed(const int function, const Matrix &results, const Vector &factors,
                            const Index n_columns) const
{
  Matrix result = Matrix::Zero(results.rows(), n_columns);
  for (const auto &[column, output] : slopes[function])
    result.col(column) = results.col(output).cwiseProduct(factors);
  return result;
}
} // namespace dealnn
