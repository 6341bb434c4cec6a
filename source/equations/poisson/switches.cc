// SPDX-License-Identifier: LGPL-2.1-or-later
#include "switches.h"

#include <dealnn/field/points.h>
#include <dealnn/formula/derivative.h>

#include <algorithm>
#include <bit>
#include <deque>

namespace dealnn
{
namespace
{
/// The one direction along which a level varies, if there is one.
std::optional<Vector> only_direction(const Expression &level, const int dimension)
{
  std::optional<Vector> direction;
  for (const Expression &node : sorted_nodes({level}))
    for (const Expression &argument :
         slopes_of(node, dimension) ? std::vector<Expression>() : node.arguments())
      if (const std::optional<Vector> own = slopes_of(argument, dimension); own && !own->isZero(0))
      {
        direction = direction.value_or(own->normalized());
        if ((*own - own->dot(*direction) * *direction).norm() > 1e-12 * own->norm())
          return std::nullopt;
      }
  return direction;
}

/// A switch whose level varies along one direction only is one at a plane, or at none.
Switch at_plane(const Switch &whole, const Vector &direction, const Matrix &nodes)
{
  constexpr int most_intervals = 20000;
  const Program program({whole.level});
  const Vector heights = nodes * direction;
  const double rounding = 1e-14 * heights.cwiseAbs().maxCoeff(), inset = 100 * rounding;
  const auto value_at = [&](const double height)
  { return Points(height * direction.transpose()).run(program)(0, 0); };
  std::deque<std::pair<double, double>> open{{heights.minCoeff() + inset, heights.maxCoeff() - inset}};
  for (int budget = most_intervals; !open.empty(); --budget)
  {
    const auto [from, to] = open.back();
    open.pop_back();
    const double middle = (from + to) / 2;
    Enclosures x;
    for (const double share : direction)
      x.push_back(Enclosure::affine(share * middle, {share * (to - from + rounding) / 2, 0, 0, 0}));
    if (const Enclosure own = program.enclose({x.data()})[0]; own.lower > 0 || own.upper < 0)
      continue;
    if (budget < 0)
      return whole;
    if (to - from > rounding)
      open.insert(open.end(), {{from, middle}, {middle, to}});
    else if ((value_at(from - rounding) < 0) != (value_at(to + rounding) < 0))
    {
      Expression level = -middle;
      for (int axis = 0; axis < direction.size(); ++axis)
        level = level + direction[axis] * coordinate(axis);
      return {whole.node, level, {whole.node, whole.node}};
    }
  }
  return {whole.node, value_at(std::lerp(heights.minCoeff(), heights.maxCoeff(), M_1_PI)), whole.sides};
}

/// The middle step of a staircase.
Switch stair(const Expression &node, const Expression &height, const Matrix &nodes)
{
  constexpr double inset = 1e-9; // A step at the very end of the range is none.
  const Matrix values = Points(nodes).run(Program({height}));
  const double least = std::floor(values.minCoeff() + inset), most = std::floor(values.maxCoeff() - inset);
  return least >= most ? Switch{node, 1., {least, least}}
                       : Switch{node, height - std::ceil((least + most) / 2), {node, node}};
}

/// a² < b has two surfaces, which |a| < √b tells apart.
std::optional<Expression> with_root(const Expression &comparison)
{
  std::vector<Expression> arguments = comparison.arguments();
  for (const int side : {0, 1})
    if (const Expression &square = arguments[side];
        square.operation() == Operation::multiply &&
        square.arguments()[0].identity() == square.arguments()[1].identity() &&
        arguments[1 - side].constant() > 0.)
    {
      arguments[side] = call(Operation::abs, square.arguments()[0]);
      arguments[1 - side] = sqrt(arguments[1 - side]);
      return Expression::apply(comparison.operation(), arguments);
    }
  return std::nullopt;
}

std::optional<Switch> switch_of(const Expression &node, const Matrix &nodes)
{
  const std::vector<Expression> &arguments = node.arguments();
  switch (node.operation())
  {
    case Operation::less:
    case Operation::less_equal:
      if (const std::optional<Expression> simpler = with_root(node))
        return Switch{node, 1., {*simpler, *simpler}};
      return Switch{node, arguments[0] - arguments[1], {1., 0.}};
    case Operation::abs: return Switch{node, arguments[0], {-arguments[0], arguments[0]}};
    case Operation::sign: return Switch{node, arguments[0], {-1., 1.}};
    case Operation::floor: return stair(node, arguments[0], nodes);
    case Operation::rint: return stair(node, arguments[0] + 0.5, nodes);
    default: return std::nullopt;
  }
}
} // namespace

std::optional<Vector> slopes_of(const Expression &level, const int dimension)
{
  Vector slopes(dimension);
  for (int axis = 0; axis < dimension; ++axis)
    slopes[axis] = derivative(level, axis).constant().value_or(NAN);
  return slopes.allFinite() ? std::optional(slopes) : std::nullopt;
}

std::set<std::pair<int, double>> planes_of_layers(const Expression &formula, const Box &box)
{
  // Refinement reaches a thicker layer by itself. A slighter change of the formula is no layer.
  constexpr double thin_share = 1. / 256, slight = 1e-4, fewest_resolutions = 1e3;
  constexpr std::size_t max_planes = 200;
  const Program program({formula});
  std::set<std::pair<int, double>> planes;
  bool is_thin = false;
  for (std::vector open{box}; !open.empty() && planes.size() <= max_planes;)
  {
    const Box own = open.back();
    open.pop_back();
    const Enclosure value = program.enclose({own.coordinates().data()})[0];
    const int axis = std::countr_zero(value.rough_axes);
    if (value.rough <= slight * value.lower || value.may_break || !std::has_single_bit(value.rough_axes) ||
        own.side(axis) < fewest_resolutions * box.resolution())
      continue;
    is_thin = is_thin || own.side(axis) < thin_share * box.side(axis);
    planes.emplace(axis, own.centre()[axis]);
    open.insert(open.end(), {own.part(axis, own.centre()[axis], 0), own.part(axis, own.centre()[axis], 1)});
  }
  return is_thin && planes.size() <= max_planes ? planes : decltype(planes)();
}

std::optional<Switch> first_switch(const Expression &formula, const Matrix &nodes)
{
  const auto d = static_cast<int>(nodes.cols());
  for (const Expression &node : sorted_nodes({formula}))
    if (std::optional<Switch> found = switch_of(node, nodes))
    {
      const bool is_stair = node.operation() == Operation::floor || node.operation() == Operation::rint;
      // The nodes show the range of an affine height only.
      if (is_stair && !slopes_of(node.arguments()[0], d))
        return std::nullopt;
      const std::optional<Vector> direction = only_direction(found->level, d);
      return direction ? at_plane(*found, *direction, nodes) : found;
    }
  return std::nullopt;
}
} // namespace dealnn
