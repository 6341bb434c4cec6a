// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/reference/element_rule.h>

namespace dealnn
{
void project_on(const std::array<Matrix, 3> &frame, const ConstMatrixView &vectors, MatrixView products)
{
  const auto term = [&](const Index a, const int i) { return frame[a].col(i).cwiseProduct(vectors.col(i)); };
  for (Index a = 0, d = vectors.cols(); a < d; ++a)
    if (d == 3)
      products.col(a) = term(a, 0) + term(a, 1) + term(a, 2);
    else if (d == 2)
      products.col(a) = term(a, 0) + term(a, 1);
    else
      products.col(a) = term(a, 0);
}

void combine(const std::array<Matrix, 3> &frame, const ConstMatrixView &factors, MatrixView vectors)
{
  const auto term = [&](const int a, const Index i) { return frame[a].col(i).cwiseProduct(factors.col(a)); };
  for (Index i = 0, d = vectors.cols(); i < d; ++i)
    if (d == 3)
      vectors.col(i) = term(0, i) + term(1, i) + term(2, i);
    else if (d == 2)
      vectors.col(i) = term(0, i) + term(1, i);
    else
      vectors.col(i) = term(0, i);
}

Points ElementRule::resolved(const int degree) const
{
  double steepest = 0;
  for (int axis = 0; axis < dimension(); ++axis)
    steepest =
        std::max(steepest, cotangents.at(axis).rowwise().norm().dot(points.weights.normalized().cwiseAbs2()));
  // Rounded, off any tie, so that each rule on a face gives the same penalty.
  Points own = points;
  own.length = std::exp2(std::round(std::log2(1 / steepest) + 0.137));
  own.degree = degree;
  return own;
}

Matrix ElementRule::jet(const int degree, const ConstVectorView &nodal_values) const
{
  const Matrix in_unit = unit->jets(degree, (nodal_values.array() - nodal_values[0]).matrix());
  Matrix result(points.size(), 1 + dimension());
  result.col(0) = in_unit.col(0).array() + nodal_values[0];
  combine(cotangents, in_unit.rightCols(dimension()), result.rightCols(dimension()));
  return result;
}

Vector ElementRule::moments(const int degree, const Matrix &factors) const
{
  if (factors.cols() == 1)
    return unit->jet_moments(degree, factors);
  Matrix in_unit(factors.rows(), factors.cols());
  in_unit.col(0) = factors.col(0);
  project_on(cotangents, factors.rightCols(dimension()), in_unit.rightCols(dimension()));
  return unit->jet_moments(degree, in_unit);
}

std::vector<Matrix> ElementRule::basis(const int degree, const Channels::Kind kind) const
{
  std::vector<Matrix> result{unit->table(degree)};
  if (kind == Channels::value)
    return result;
  result.resize(1 + dimension(), Matrix::Zero(result[0].rows(), result[0].cols()));
  for (int axis = 0; axis < dimension(); ++axis)
  {
    const Matrix along = unit->table(degree, axis);
    for (int i = 0; i < dimension(); ++i)
      if (!cotangents.at(axis).col(i).isZero(0))
        result[1 + i] += cotangents.at(axis).col(i).asDiagonal() * along;
  }
  return result;
}
} // namespace dealnn
