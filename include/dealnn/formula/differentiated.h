// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/formula/program.h>

namespace dealnn
{
/// Expressions in a jet, compiled with their nonzero derivatives in its columns.
struct Differentiated
{
  Differentiated() = default;
  explicit Differentiated(const std::vector<Expression> &functions);

  /// The derivatives of one function in the shape of the jet, from the program's results, times a factor for
  /// each point.
  Matrix seed(int function, const Matrix &results, const Vector &factors, Index n_columns) const;

  /// Its first results are the functions.
  Program program;
  /// For each function, its derivatives' columns in the jet and in the results.
  std::vector<std::vector<std::pair<int, int>>> slopes;
};
} // namespace dealnn
