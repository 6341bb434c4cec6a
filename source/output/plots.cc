// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/output/plots.h>
#include <dealnn/parameters/text.h>

namespace dealnn
{
void add_chart(const std::string &caption, const Chart &chart, std::vector<Plot> &plots)
{
  constexpr double few_ticks = 8, margin = 0.3;
  constexpr int most_marks = 40;
  std::vector<std::string> curves;
  std::string data;
  bool has_whole_x = true;
  double least = INFINITY, most = -INFINITY;
  for (const auto &[label, x, y, is_bound] : chart.curves)
  {
    std::string lines;
    for (std::size_t i = 0; i < std::min(x.size(), y.size()); ++i)
      if (std::isfinite(y[i]) && (chart.scale == Chart::linear || y[i] > 0))
      {
        lines += std::format("{} {}\n", x[i], y[i]);
        has_whole_x = has_whole_x && x[i] == std::floor(x[i]);
        least = std::min(least, x[i]);
        most = std::max(most, x[i]);
      }
    if (lines.empty())
      continue;
    data += lines + "e\n";
    curves.push_back(std::format("'-' with {} lw 2 dt {} title '{}'",
                                 x.size() > most_marks ? "lines" : "linespoints pt 7 ps 0.5",
                                 is_bound ? 2 : 1, label));
  }
  if (curves.empty())
    return;
  constexpr std::array scales{"", "set logscale y; set format y '%.0e'",
                              "set logscale xy; set format y '%.0e'"};
  const std::string ticks =
      has_whole_x && most - least < few_ticks && chart.scale != Chart::doubly_logarithmic
          ? std::format("set xtics 1; set xrange [{}:{}]", least - margin, most + margin)
          : "";
  plots.push_back(
      {caption, std::format("set grid lc rgb '#cccccc'; set key above; set xlabel '{}'\n{}\n{}\nplot {}\n{}",
                            chart.x_label, scales.at(chart.scale), ticks, joined(curves, ", "), data)});
}

Plot plot_of(const std::string &caption, const Map &map)
{
  std::vector<double> sorted;
  std::copy_if(map.values.data(), map.values.data() + map.values.size(), std::back_inserter(sorted),
               [](const double value) { return std::isfinite(value); });
  sorted.resize(std::max<std::size_t>(sorted.size(), 1));
  std::sort(sorted.begin(), sorted.end());
  constexpr int values_per_peak = 200, peak_ratio = 5; // A singular corner would leave the rest one colour.
  const std::size_t few = sorted.size() / values_per_peak;
  const bool is_clipped = sorted.back() - sorted[0] > peak_ratio * (sorted.rbegin()[few] - sorted[few]) &&
                          sorted.rbegin()[few] > sorted[few];
  double lowest = sorted[is_clipped ? few : 0], highest = sorted.rbegin()[is_clipped ? few : 0];
  const double size = std::max(highest, -lowest);
  if (map.is_signed)
    std::tie(lowest, highest) = std::pair(-size, size);
  constexpr double empty_share = 1e-12, padding = 1e-3; // gnuplot refuses an empty range.
  if (highest - lowest <= empty_share * size)
    highest = lowest + std::max(1e-30, padding * size);

  const Vector &lower = map.box.lower, &upper = map.box.upper;
  constexpr double least_ratio = 0.2, most_ratio = 4, wide_ratio = 0.35; // A thin domain is stretched.
  std::string commands = std::format(
      "set size ratio {}; set xrange [{}:{}]; set yrange [{}:{}]; set cbrange [{}:{}]\n"
      "set xlabel '{}'; set ylabel '{}'; set tics out nomirror scale 0.5; set palette defined ({})\n",
      std::clamp(map.box.side(1) / map.box.side(0), least_ratio, most_ratio), lower[0], upper[0], lower[1],
      upper[1], lowest, highest, map.axis_labels[0], map.axis_labels[1],
      map.is_signed ? "0 '#2456a8', 1 '#f2f0ea', 2 '#b8322a'"
                    : "0 '#35196b', 1 '#2f6690', 2 '#22a088', 3 '#86d05a', 4 '#fae83c'");
  const bool is_wide = map.box.side(1) < wide_ratio * map.box.side(0);
  commands += std::format("set rmargin at screen {}; set format cb '%.{}g'\n", is_wide ? 0.86 : 0.78,
                          3 + static_cast<int>(std::log10(std::max(1., size / (highest - lowest)))));
  constexpr double short_ratio = 0.6; // gnuplot's own labels crowd a short axis.
  for (const int axis : {0, 1})
    if (map.box.side(axis) < short_ratio * map.box.side(1 - axis))
      commands += std::format("set {}tics ({}, {})\n", "xy"[axis], lower[axis], upper[axis]);
  if (map.box.side(1) < short_ratio * map.box.side(0))
    commands += std::format("set cbtics ({}, {})\n", lowest, highest);

  const double dx = map.box.side(0) / static_cast<double>(map.values.rows()),
               dy = map.box.side(1) / static_cast<double>(map.values.cols());
  commands += std::format(
      "plot '-' binary array=({},{}) format='%float64' dx={} dy={} origin=({},{}) with image notitle{}\n",
      map.values.rows(), map.values.cols(), dx, dy, lower[0] + dx / 2, lower[1] + dy / 2,
      map.arrows.rows() > 0
          ? ", '-' with vectors head size character 0.5,25 fixed filled lc rgb 'white' notitle"
          : "");
  commands.append(reinterpret_cast<const char *>(map.values.data()), sizeof(double) * map.values.size());
  for (const auto &arrow : map.arrows.rowwise())
    commands += std::format("{}\n", joined(arrow, " "));
  return {is_clipped
              ? std::format("{} (peaks from {:.2g} to {:.2g} clipped)", caption, sorted[0], sorted.back())
              : caption,
          commands + (map.arrows.rows() > 0 ? "e\n" : ""), is_wide};
}
} // namespace dealnn
