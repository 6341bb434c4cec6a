// SPDX-License-Identifier: LGPL-2.1-or-later

#include "vtu_grid.h"

#include <dealnn/algebra/parallel.h>
#include <dealnn/algebra/shared_work.h>

#include <deal.II/base/mpi.h>

#include <Eigen/LU>
#include <boost/serialization/string.hpp>

namespace dealnn
{
namespace
{
constexpr double wanted_points = 40000;

/// The points of this rank's elements, each known by its place in the first element that has it.
struct Picture
{
  VtuGrid grid;
  std::vector<std::pair<int, UnitPoint>> places;
};

/// Quadratic cells, which share their points within a region.
Picture simplices_of(const Domain &domain, const Topology &elements)
{
  const UnitCell unit = elements.unit;
  const Numbering numbering = elements.number(2);
  // VTK lists the vertices, and then the edges 01, 12, 20, 03, 13 and 23. It wants them right-handed.
  const std::array<std::vector<int>, 2> orders =
      unit.dimension == 2
          ? std::array{std::vector{0, 3, 5, 1, 4, 2}, std::vector{0, 5, 3, 2, 4, 1}}
          : std::array{std::vector{0, 4, 6, 9, 1, 5, 2, 3, 7, 8}, std::vector{0, 6, 4, 9, 2, 5, 1, 3, 8, 7}};
  const auto [first, last] = own_share(std::ssize(elements.elements));
  Picture picture;
  picture.grid.type = unit.dimension == 2 ? 22 : 24;
  picture.grid.connectivity.resize(unit.n_nodes(2), last - first);
  std::vector<std::vector<std::pair<int, int>>> by_region(numbering.expansion.rows());
  for (Index element = first; element < last; ++element)
  {
    const int cell = elements.elements[element].cell, region = domain.region_of(cell);
    const bool is_mirrored =
        (domain.mesh()->cells[cell].jacobian(unit.centre()) * elements.placement(element).axes)
            .determinant() < 0;
    for (Index i = 0; const int node : orders.at(is_mirrored ? 1 : 0))
    {
      auto &known = by_region[numbering.nodes(node, element)];
      auto found = std::ranges::find(known, region, &std::pair<int, int>::first);
      if (found == known.end())
      {
        found = known.emplace(found, region, picture.places.size());
        picture.places.emplace_back(element, unit_point(unit.nodes(2).row(node)));
      }
      picture.grid.connectivity(i++, element - first) = found->second;
    }
  }
  return picture;
}

/// Each element by itself, cut into straight cells.
Picture cubes_of(const Topology &elements, const double n_points)
{
  const int d = elements.unit.dimension;
  const int n = std::clamp(
      static_cast<int>(std::pow(n_points / static_cast<double>(elements.elements.size()), 1. / d)) - 1, 1,
      d == 1 ? 256 : 64);
  const Matrix lattice = points_of(Grid(d, Array::LinSpaced(n + 1, 0, n)));
  const std::array strides{1, n + 1, (n + 1) * (n + 1)};
  Picture picture;
  picture.grid.type = std::array<std::uint8_t, 3>{3, 9, 12}.at(d - 1);
  std::vector<int> corners;
  for (auto [element, last] = own_share(std::ssize(elements.elements)); element < last; ++element)
    for (const auto &point : lattice.rowwise())
    {
      for (int corner = 0; corner < 1 << d && point.maxCoeff() < n; ++corner)
      {
        corners.push_back(static_cast<int>(picture.places.size()));
        for (int axis = 0; axis < d; ++axis)
          corners.back() += ((corner ^ (corner / 2 % 2)) >> axis) % 2 * strides.at(axis);
      }
      picture.places.emplace_back(element, unit_point(point / n));
    }
  picture.grid.connectivity = Eigen::MatrixXi::Map(corners.data(), 1 << d, std::ssize(corners) >> d);
  return picture;
}

void evaluate(Picture &picture, const Domain &domain, const Domain &shown, const Topology &elements,
              const ColumnSource &source)
{
  constexpr std::size_t group_size = 4096;
  const int d = shown.dimension();
  const Index n = std::ssize(picture.places);
  const auto points_at = [&](const std::span<const std::pair<int, UnitPoint>> places, const double margin)
  {
    Points points(domain.box().centre().transpose().replicate(std::ssize(places), 1));
    for (Index row = 0; const auto &[element, point] : places)
    {
      const int cell = elements.elements[element].cell;
      const UnitPoint in_cell =
          elements.placement(element).to_cell(elements.unit.pulled_inside(point, margin));
      points.x.row(row++).head(d) = shown.mesh()->cells[cell].at(in_cell.head(d).transpose());
      points.cells.push_back(cell);
      points.place.region = shown.region_of(cell);
    }
    return points;
  };
  VtuGrid &grid = picture.grid;
  grid.x.resize(n, d);
  grid.columns = source(points_at(std::array{std::pair(0, elements.unit.centre())}, 0));
  for (auto &column : grid.columns)
    column.second.resize(n, column.second.cols());

  std::vector<std::vector<Index>> groups;
  std::map<int, std::size_t> open_groups;
  for (Index row = 0; row < n; ++row)
  {
    const auto [open, is_new] = open_groups.try_emplace(
        shown.region_of(elements.elements[picture.places[row].first].cell), groups.size());
    if (is_new || groups[open->second].size() == group_size)
      groups.resize((open->second = groups.size()) + 1);
    groups[open->second].push_back(row);
  }
  for_each_index(std::ssize(groups),
                 [&](const Index g)
                 {
                   std::vector<std::pair<int, UnitPoint>> places;
                   for (const Index row : groups[g])
                     places.push_back(picture.places[row]);
                   // Just inside, so that what jumps between elements takes this one's value.
                   const Points points = points_at(places, 1e-12);
                   grid.x(groups[g], Eigen::all) = points.x.leftCols(d);
                   for (std::size_t i = 0; const auto &column : source(points))
                     grid.columns[i++].second(groups[g], Eigen::all) = column.second;
                 });
}

Files write(const std::string &name, const Domain &domain, const Domain &shown, const Topology &given,
            const ColumnSource &source, const double detail)
{
  std::shared_ptr<const Topology> finer;
  const Topology *elements = &given;
  // A quadratic simplex has about two points of its own, and halving makes four or eight of it.
  while (given.unit.is_simplex && static_cast<double>(elements->elements.size()
                                                      << (given.unit.dimension + 1)) < detail * wanted_points)
    elements = (finer = elements->refined(std::vector(elements->elements.size(), true))).get();
  Picture picture =
      given.unit.is_simplex ? simplices_of(shown, *elements) : cubes_of(*elements, detail * wanted_points);
  alone([&] { evaluate(picture, domain, shown, *elements, source); });
  std::string text = vtu_text(picture.grid);
  if (n_ranks() == 1)
    return {{name + ".vtu", std::move(text)}};

  Files files;
  std::vector<std::string> pieces;
  for (std::string &piece : dealii::Utilities::MPI::gather(communicator(), text))
    files[pieces.emplace_back(std::format("{}.{}.vtu", name, pieces.size()))] = std::move(piece);
  files[name + ".pvtu"] = pvtu_text(picture.grid.columns, pieces);
  return files;
}
} // namespace

std::string vtu_name(const std::string &name)
{
  return name + (n_ranks() == 1 ? ".vtu" : ".pvtu");
}

Files vtu_files(const std::string &name, const Domain &domain, const Topology *elements,
                const ColumnSource &source, const double detail)
{
  if (domain.mesh() == nullptr)
  {
    const Geometry plane(*domain.shape(), 2);
    return write(name, domain, Domain(plane), *plane.mesh->topology, source, detail);
  }
  const Topology &topology = elements != nullptr ? *elements : *domain.mesh()->topology;
  return write(name, domain, domain, topology, source, detail);
}
} // namespace dealnn
