// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/output/field_plots.h>

#include <boost/algorithm/string/replace.hpp>

#include <mutex>

namespace dealnn
{
namespace
{
constexpr double n_pixels = 22500, n_arrows = 300, arrow_share = 0.9; // Of their spacing, so none touch.

/// The columns at the rows of x, and not finite outside the domain.
Columns sampled(const Domain &domain, const ColumnSource &source, const Matrix &x)
{
  constexpr Index group = 2048;
  constexpr double slack = 1e-3; // Pixels that barely miss a cell leave no holes.
  Columns all;
  std::mutex mutex;
  for_each_index(
      (x.rows() + group - 1) / group,
      [&](const Index g)
      {
        std::map<int, std::vector<Index>> by_region;
        std::map<int, std::vector<int>> cells;
        int last_cell = -1;
        for (Index row = g * group; row < std::min(x.rows(), (g + 1) * group); ++row)
          if (domain.shape() && domain.locate(x.row(row)))
            by_region[0].push_back(row);
          else if (const auto found =
                       domain.shape() ? std::nullopt : domain.mesh()->locate(x.row(row), slack, last_cell))
          {
            by_region[domain.region_of(last_cell = found->cell)].push_back(row);
            cells[domain.region_of(last_cell)].push_back(last_cell);
          }
        for (const auto &[region, rows] : by_region)
        {
          Points points(x(rows, Eigen::all), {region});
          points.cells = cells[region];
          const Columns own = source(points);
          const std::lock_guard lock(mutex);
          for (std::size_t i = 0; i < own.size(); ++i)
          {
            if (all.size() == i)
              all.emplace_back(own[i].first, Matrix::Constant(x.rows(), own[i].second.cols(), NAN));
            all[i].second(rows, Eigen::all) = own[i].second;
          }
        }
      });
  return all;
}

Array pixel_centres(const Box &box, const int axis, const Index n)
{
  return box.lower[axis] + box.side(axis) * (Array::LinSpaced(n, 0, static_cast<double>(n - 1)) + 0.5) / n;
}

std::string caption_of(const std::string &column)
{
  std::string caption = boost::replace_all_copy(column, "_", " ");
  caption[0] = static_cast<char>(std::toupper(caption[0]));
  return caption;
}

Matrix arrows_of(const Matrix &x, const Matrix &vectors, const Index n_across, const double pixel)
{
  const auto step = static_cast<Index>(std::sqrt(n_pixels / n_arrows));
  std::vector<Index> rows;
  for (Index row = 0; row < x.rows(); ++row)
    if (row % n_across % step == step / 2 && row / n_across % step == step / 2 &&
        vectors.row(row).allFinite())
      rows.push_back(row);
  if (rows.empty())
    return {};
  const Matrix shown = vectors(rows, Eigen::all);
  const Array sizes = shown.rowwise().norm().array() + 1e-300;
  // Lengths go with the root of the size, so that slow eddies still show.
  const Matrix arrows = shown.array().colwise() * (arrow_share * static_cast<double>(step) * pixel /
                                                   (sizes * sizes.maxCoeff()).sqrt().max(1e-300));
  return (Matrix(arrows.rows(), 4) << x(rows, Eigen::all) - arrows / 2, arrows).finished();
}
} // namespace

std::vector<Plot> field_plots(const Domain &domain, const ColumnSource &source)
{
  const Box &box = domain.box();
  const int d = domain.dimension();
  std::vector<Plot> plots;
  if (d == 1)
  {
    constexpr Index n_points = 600;
    const Array x = pixel_centres(box, 0, n_points);
    for (const auto &[name, values] : sampled(domain, source, x))
      add_chart(caption_of(name),
                {"x", Chart::linear, {{"", {x.begin(), x.end()}, {values.data(), values.data() + x.size()}}}},
                plots);
    return plots;
  }

  // The slice is across the shortest side, and just off the middle, where faces often lie.
  constexpr double longer = 1.01, slice_at = 0.4999, least_aspect = 0.25, most_aspect = 5;
  std::array<int, 2> axes{0, 1};
  if (d == 3 && box.side(2) > longer * std::min(box.side(0), box.side(1)))
    axes = {box.side(0) < box.side(1) ? 1 : 0, 2};
  const int across = 3 - axes[0] - axes[1];
  const std::string slice =
      d == 2 ? ""
             : (d == 3 ? std::format(", at {} = {:.4g}", "xyz"[across], box.centre()[across])
                       : ", in the plane through the centre");
  const Box plane{box.lower(axes), box.upper(axes)};
  const double aspect = std::clamp(plane.side(0) / plane.side(1), least_aspect, most_aspect);
  const Index nx = std::llround(std::sqrt(n_pixels * aspect)),
              ny = std::llround(std::sqrt(n_pixels / aspect));
  Matrix x = (box.lower + slice_at * (box.upper - box.lower)).transpose().replicate(nx * ny, 1);
  x(Eigen::all, axes) = points_of({pixel_centres(plane, 0, nx), pixel_centres(plane, 1, ny)});

  for (const auto &[name, values] : sampled(domain, source, x))
  {
    const bool is_vector = values.cols() > 1, is_difference = name.find("difference") != std::string::npos;
    Map map{plane,
            {std::string(1, "xyz"[axes[0]]), std::string(1, "xyz"[axes[1]])},
            (is_vector ? values.rowwise().norm() : values).reshaped(nx, ny),
            is_difference && !is_vector};
    if (is_vector && !is_difference)
      map.arrows = arrows_of(
          x(Eigen::all, axes), values(Eigen::all, axes), nx,
          std::min(plane.side(0) / static_cast<double>(nx), plane.side(1) / static_cast<double>(ny)));
    plots.push_back(plot_of(caption_of(name) + slice, map));
  }
  return plots;
}
} // namespace dealnn
