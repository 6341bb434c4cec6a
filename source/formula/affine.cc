// SPDX-License-Identifier: LGPL-2.1-or-later
#include "affine.h"

#include <algorithm>
#include <bit>

namespace dealnn
{
Enclosure::Enclosure(const double value) : centre(value), lower(value), upper(value)
{
  if (!(std::abs(value) < huge))
  {
    centre = 0;
    lower = -(upper = remainder = huge);
  }
}

Enclosure Enclosure::within(const double lower, const double upper, const unsigned axes)
{
  Enclosure result;
  result.lower = lower > -huge ? std::min(lower, huge) : -huge;
  result.upper = upper < huge ? std::max(upper, -huge) : huge;
  result.centre = (result.lower + result.upper) / 2;
  result.remainder = (result.upper - result.lower) / 2;
  result.axes = result.remainder > 0 ? axes : 0;
  result.degree = result.axes != 0 ? 1 : 0;
  return result;
}

Enclosure Enclosure::affine(const double centre, const Slopes &slopes, const double remainder)
{
  Enclosure result(centre);
  result.slopes = slopes;
  result.remainder = remainder;
  result.lower -= result.radius();
  result.upper += result.radius();
  for (unsigned axis = 0; axis < slopes.size(); ++axis)
    result.axes |= slopes[axis] != 0 ? 1U << axis : 0U;
  result.degree = result.axes != 0 ? 1 : 0;
  return result;
}

void inherit(Enclosure &result, const Enclosure &from, const double factor)
{
  constexpr double slight = 1e-3; // A far smaller part does not say where to split.
  result.axes |= from.axes;
  const double added = std::min(factor * from.rough, Enclosure::huge);
  if (!(added > 0))
    return;
  if (result.rough < slight * added)
  {
    result.rough_axes = 0;
    result.seam = {};
  }
  if (added > slight * result.rough)
  {
    result.rough_axes |= from.rough_axes;
    result.seam = result.seam.axis < 0 ? from.seam : result.seam;
  }
  result.rough += added;
  result.jump += factor * from.jump;
  result.may_break = result.may_break || from.may_break;
}

Enclosure tightened(Enclosure a)
{
  if (!(std::abs(a.centre) + a.radius() < Enclosure::huge))
  {
    a.centre = 0;
    a.slopes = 0;
    a.remainder = Enclosure::huge;
  }
  const double least = a.centre - a.radius(), most = a.centre + a.radius();
  a.lower = a.lower > least ? std::min(a.lower, most) : least;
  a.upper = a.upper < most ? std::max(a.upper, a.lower) : most;
  a.rough = std::min(a.rough, (a.upper - a.lower) / 2);
  a.jump = std::min(a.jump, a.upper - a.lower);
  return a;
}

Enclosure rough_within(const double lower, const double upper, const Enclosure &argument)
{
  Enclosure result = Enclosure::within(lower, upper, argument.axes);
  if (result.axes == 0)
    return result;
  result.rough = result.remainder;
  result.rough_axes = argument.axes;
  result.jump = argument.jump > 0 ? 2 * result.rough : 0;
  result.may_break = argument.may_break;
  result.seam = argument.seam;
  return result;
}

Enclosure broken_within(const double lower, const double upper, const Enclosure &argument, const double level,
                        const double jump)
{
  Enclosure result = rough_within(lower, upper, argument);
  if (result.axes == 0)
    return result;
  result.may_break = true;
  result.jump = std::min(std::max(jump, result.jump), Enclosure::huge);
  constexpr double straight = 1e-9; // Only an affine argument tells where the seam is.
  if (const int axis = std::countr_zero(argument.axes);
      std::has_single_bit(argument.axes) && argument.remainder < straight * std::abs(argument.slopes[axis]))
    result.seam = {axis, (level - argument.centre) / argument.slopes[axis]};
  return result;
}

Enclosure operator+(const Enclosure &a, const Enclosure &b)
{
  Enclosure sum = a;
  sum.centre += b.centre;
  sum.slopes += b.slopes;
  sum.remainder += b.remainder;
  sum.lower += b.lower;
  sum.upper += b.upper;
  sum.degree = std::max(a.degree, b.degree);
  inherit(sum, b, 1);
  return tightened(sum);
}

Enclosure operator*(const double factor, const Enclosure &a)
{
  if (factor == 0)
    return 0.;
  Enclosure result = a;
  result.centre *= factor;
  result.slopes *= factor;
  std::tie(result.lower, result.upper) = std::minmax({factor * a.lower, factor * a.upper});
  for (double *size : {&result.remainder, &result.rough, &result.jump})
    *size *= std::abs(factor);
  return tightened(result);
}

Enclosure operator*(const Enclosure &a, const Enclosure &b)
{
  if (a.lower == a.upper || b.lower == b.upper)
    return a.lower == a.upper ? a.lower * b : b.lower * a;
  Enclosure result;
  const bool is_square = &a == &b;
  const double crossed = a.radius() * b.radius();
  result.centre = a.centre * b.centre + (is_square ? crossed / 2 : 0);
  result.slopes = a.centre * b.slopes + b.centre * a.slopes;
  result.remainder =
      std::abs(a.centre) * b.remainder + std::abs(b.centre) * a.remainder + crossed / (is_square ? 2 : 1);
  std::tie(result.lower, result.upper) =
      std::minmax({a.lower * b.lower, a.lower * b.upper, a.upper * b.lower, a.upper * b.upper});
  result.lower = is_square ? std::max(result.lower, 0.) : result.lower;
  inherit(result, a, b.magnitude());
  inherit(result, b, a.magnitude());

  // A factor that hardly varies adds little to the degree.
  const auto added = [](const Enclosure &own)
  { return own.degree * (own.upper - own.lower) / std::max(own.upper - own.lower, own.magnitude()); };
  result.degree = std::max(a.degree, b.degree) + std::min(added(a), added(b));
  result = tightened(result);
  return result.degree > tame_degree ? rough_within(result.lower, result.upper, result) : result;
}

Enclosures product(const std::span<const Enclosure> row, const Matrix &weights)
{
  Eigen::Matrix<double, 6, Eigen::Dynamic> with_signs(6, weights.rows());
  Eigen::Matrix<double, 4, Eigen::Dynamic> sizes(4, weights.rows());
  for (Index i = 0; const Enclosure &own : row)
  {
    with_signs.col(i) << own.slopes, own.centre, (own.lower + own.upper) / 2;
    sizes.col(i++) << own.remainder, (own.upper - own.lower) / 2, own.rough, own.jump;
  }
  const auto add_marks = [](Enclosure &sum, const Enclosure &term)
  {
    sum.axes |= term.axes;
    sum.rough_axes |= term.rough > 0 ? term.rough_axes : 0U;
    sum.may_break = sum.may_break || term.may_break;
    sum.degree = std::max(sum.degree, term.degree);
    sum.seam = sum.seam.axis < 0 ? term.seam : sum.seam;
  };
  Enclosure of_all;
  for (const Enclosure &term : row)
    add_marks(of_all, term);

  Enclosures result(weights.cols());
  for (Index j = 0; j < weights.cols(); ++j)
  {
    Enclosure &sum = result[j];
    Eigen::Matrix<double, 6, 1> middles = Eigen::Matrix<double, 6, 1>::Zero();
    Eigen::Vector4d widths = Eigen::Vector4d::Zero();
    for (Index i = 0; i < weights.rows(); ++i)
    {
      middles += weights(i, j) * with_signs.col(i);
      widths += std::abs(weights(i, j)) * sizes.col(i);
    }
    if ((weights.col(j).array() != 0).all())
      sum = of_all;
    else
      for (Index i = 0; i < weights.rows(); ++i)
        if (weights(i, j) != 0)
          add_marks(sum, row[i]);
    sum.slopes = middles.head<4>();
    sum.centre = middles[4];
    sum.remainder = widths[0];
    sum.lower = middles[5] - widths[1];
    sum.upper = middles[5] + widths[1];
    sum.rough = widths[2];
    sum.jump = widths[3];
    sum = tightened(sum);
  }
  return result;
}
} // namespace dealnn
