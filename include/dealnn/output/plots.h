// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/box.h>

#include <string>
#include <vector>

namespace dealnn
{
/// A picture as gnuplot's commands and data. They hold numbers and our own words, never a user's text.
struct Plot
{
  std::string caption, commands;
  bool is_wide = false;
};

struct Chart
{
  struct Curve
  {
    std::string label;
    std::vector<double> x, y;
    bool is_bound = false;
  };

  enum Scale
  {
    linear,
    logarithmic,
    doubly_logarithmic
  };

  std::string x_label;
  Scale scale;
  std::vector<Curve> curves;
};

/// Points that are not finite, or not positive on a logarithmic axis, are left out. If that is all, nothing
/// is added.
void add_chart(const std::string &caption, const Chart &chart, std::vector<Plot> &plots);

/// Values at the centres of the pixels of a rectangle, with the first axis down the columns. What is not
/// finite stays blank.
struct Map
{
  Box box;
  std::array<std::string, 2> axis_labels;
  Matrix values;
  /// Whether the colours centre on zero.
  bool is_signed = false;
  /// A row for each: where it starts, and its components.
  Matrix arrows{};
};

Plot plot_of(const std::string &caption, const Map &map);

/// An SVG image for each. Throws std::runtime_error if gnuplot fails.
std::vector<std::string> draw(const std::vector<Plot> &plots);
} // namespace dealnn
