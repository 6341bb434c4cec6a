// SPDX-License-Identifier: LGPL-2.1-or-later

#include "cell_index.h"
#include "writer.h"

#include <dealnn/onnx/mesh_export.h>

#include <Eigen/LU>

#include <ranges>

namespace dealnn
{
namespace
{
using Name = Writer::Name;

/// Newton's method runs in this many of the likeliest curved cells, for this many steps.
constexpr Index n_likely_cells = 12;
constexpr int n_locating_steps = 8;

/// Every tensor has the axes [points, cells that are tried, entries]. Vectors are padded to three entries.
class MeshWriter
{
public:
  MeshWriter(Writer &w, const Mesh &mesh) : w(w), mesh(mesh), unit(mesh.unit()), d(unit.dimension) {}

  Name write(const Topology &elements, const int degree, const Matrix &values)
  {
    const Name x = w.op("Unsqueeze", {product("x", Matrix::Identity(d, 3)), w.integers({1})});
    const auto [cell, in_cell] = locate(x);
    const Name element = descend(elements.cuts(), mesh.cells.size(), cell, in_cell);
    Matrix maps(12, values.cols());
    for (Index i = 0; i < values.cols(); ++i)
      maps.col(i) << elements.placement(i).origin, elements.placement(i).axes.inverse().reshaped();
    const Name basis = powers(mapped(rows_of(maps, element), in_cell), degree);
    const Index n_local = unit.n_nodes(degree);
    std::vector<Name> components;
    for (Index first = 0; first < values.rows(); first += n_local)
      components.push_back(
          sum(w.mul(basis, rows_of(unit.to_powers(degree) * values.middleRows(first, n_local), element)),
              n_local));
    return w.op("Reshape", {components.size() > 1 ? w.op("Concat", components, 2) : components[0],
                            w.integers({-1, static_cast<int>(components.size())})});
  }

private:
  Name product(const Name &a, const Matrix &b) { return w.op("MatMul", {a, w.matrix(b)}); }
  Name sum(const Name &a, const Index n) { return w.row_sums(a, n); }
  Name entries(const Name &a, const std::vector<int> &chosen)
  {
    return w.op("Gather", {a, w.integers(chosen)}, 2);
  }
  Name minus(const Name &a, const Name &b) { return w.op("Sub", {a, b}); }
  Name flat(const Name &a) { return w.op("Squeeze", {a, w.integers({2})}); }

  /// The columns of a table that indices of the shape [points, cells] choose.
  Name rows_of(const Matrix &table, const Name &indices)
  {
    return w.op("Gather", {w.tensor(table, {table.cols(), table.rows()}), indices});
  }

  /// A map's entries are an origin, and then the columns of the matrix that takes the offset from it.
  Name mapped(const Name &map, const Name &point)
  {
    const Name offset = minus(point, entries(map, {0, 1, 2}));
    Name result = w.mul(entries(map, {3, 4, 5}), entries(offset, {0}));
    for (int i = 1; i < d; ++i)
      result = w.add(result, w.mul(entries(map, {3 + 3 * i, 4 + 3 * i, 5 + 3 * i}), entries(offset, {i})));
    return result;
  }

  Name hats(const Name &point)
  {
    Matrix slopes = Matrix::Zero(3, unit.hats().rows());
    slopes.topRows(d) = unit.hats().leftCols(d).transpose();
    return w.affine(point, slopes, unit.hats().col(d));
  }

  Name depth(const Name &point)
  {
    const Name all = hats(point);
    std::vector<Name> each;
    each.reserve(unit.hats().rows());
    for (int j = 0; j < unit.hats().rows(); ++j)
      each.push_back(entries(all, {j}));
    return w.op("Min", each);
  }

  /// The products of hats that UnitCell::powers lists.
  Name powers(const Name &point, const int degree)
  {
    const Eigen::MatrixXi &table = unit.powers(degree);
    std::vector<std::vector<int>> factors(table.row(0).sum());
    for (const auto &row : table.rowwise())
      for (int j = 0, place = 0; j < row.size(); ++j)
        for (int n = 0; n < row[j]; ++n)
          factors[place++].push_back(j);
    const Name all = hats(point);
    Name result = entries(all, factors[0]);
    for (const std::vector<int> &factor : factors | std::views::drop(1))
      result = w.mul(result, entries(all, factor));
    return result;
  }

  /// The `element` of the leaf that each point reaches from its root, one of the first few cuts.
  Name descend(const std::vector<Cut> &cuts, const std::size_t n_roots, Name node, const Name &point)
  {
    Matrix planes(4, cuts.size());
    std::vector<int> next(cuts.size()), leaves(cuts.size()), levels(cuts.size());
    for (int i = 0; i < cuts.size(); ++i)
    {
      planes.col(i) << cuts[i].normal, cuts[i].offset;
      next[i] = cuts[i].first_child < 0 ? i : cuts[i].first_child;
      leaves[i] = cuts[i].element;
      if (cuts[i].first_child >= 0)
        levels[next[i]] = levels[next[i] + 1] = levels[i] + 1;
    }
    if (cuts.size() > n_roots)
    {
      const Name table = w.tensor(planes, {planes.cols(), 4}), children = w.integers(next);
      for (int level = std::ranges::max(levels); level > 0; --level)
      {
        const Name plane = w.op("Gather", {table, node});
        const Name side = w.op(
            "Cast",
            {flat(w.op("Greater", {sum(w.mul(entries(plane, {0, 1, 2}), point), 3), entries(plane, {3})}))});
        w.set("to", onnx::TensorProto::INT64);
        node = w.add(w.op("Gather", {children, node}), side);
      }
    }
    return w.op("Gather", {w.integers(leaves), node});
  }

  /// The few cells with the highest scores, and their points.
  std::pair<Name, Name> best(const Name &cells, const Name &points, const Name &scores, const Index count)
  {
    const Name top = w.op("TopK", {flat(scores), w.integers({static_cast<int>(count)})}, 1),
               places = top + "_places";
    w.model.mutable_graph()->mutable_node()->rbegin()->add_output(places);
    const Name spread = w.op("Unsqueeze", {places, w.integers({2})});
    return {w.op("GatherElements", {cells, places}, 1),
            w.op("GatherElements", {points, w.op("Concat", {spread, spread, spread}, 2)}, 1)};
  }

  /// Each point's cell, and its coordinates there.
  std::pair<Name, Name> locate(const Name &x)
  {
    const CellIndex index(mesh);
    const Name root = w.op("Cast", {flat(w.op("Greater", {entries(x, {0}), entries(x, {0})}))});
    w.set("to", onnx::TensorProto::INT64);
    const Name list = w.op("Reshape", {descend(index.cuts, 1, root, x), w.integers({-1})});
    // The padding picks the last column of each table: a cell that holds nothing.
    const Name cells = w.op(
        "Gather",
        {w.integers(index.lists, {std::ssize(index.lists) / index.list_length, index.list_length}), list});

    constexpr double padding_score = -1e30;
    Matrix maps = Matrix::Zero(13, std::ssize(mesh.cells) + 1);
    maps(12, maps.cols() - 1) = padding_score;
    int degree = 1;
    for (const auto &[i, cell] : std::views::enumerate(mesh.cells))
    {
      const Cell straight = cell.simplified(INFINITY);
      const Eigen::Matrix3d jacobian = straight.jacobian(unit.centre());
      maps.col(i).head(12) << unit_point(straight.nodes.colwise().mean().eval()) - jacobian * unit.centre(),
          jacobian.inverse().reshaped();
      degree = std::max(degree, cell.degree);
    }
    const Name map = rows_of(maps, cells), points = mapped(map, x),
               scores = w.add(depth(points), entries(map, {12}));
    if (degree == 1 && unit.is_simplex)
      return best(cells, points, scores, 1);
    const auto [likely, starts] = best(cells, points, scores, std::min(n_likely_cells, index.list_length));
    return in_curved_cells(x, likely, starts, degree);
  }

  std::pair<Name, Name> in_curved_cells(const Name &x, const Name &cells, Name points, const int degree)
  {
    const UnitRule &nodes = *UnitRule::at_nodes(unit, -1, degree);
    const Index n = nodes.size();
    // Each cell's first node, and then the offsets of all. The padding is the first cell, far away.
    Matrix origins = Matrix::Zero(3, std::ssize(mesh.cells) + 1),
           offsets = Matrix::Zero(3 * n, origins.cols());
    for (Index i = 0; i < origins.cols(); ++i)
    {
      const Cell &cell = mesh.cells[i % mesh.cells.size()];
      origins.col(i).head(d) = cell.nodes.row(0);
      offsets.col(i).reshaped(3, n).topRows(d) =
          nodes.values(cell.degree, cell.nodes.rowwise() - cell.nodes.row(0)).transpose();
    }
    constexpr double far_away = 1e6;
    origins.rightCols(1).array() += far_away * mesh.box.longest_side();
    Matrix to_jet = Matrix::Zero(n, 4 * n), padding = Matrix::Zero(4, 3);
    for (int axis = -1; axis < d; ++axis)
      to_jet.middleCols((1 + axis) * n, n) = unit.to_powers(degree) * nodes.table(degree, axis);
    padding.bottomRightCorner(3 - d, 3 - d).setIdentity();

    const Name target = minus(x, rows_of(origins, cells)), basis_change = w.matrix(to_jet),
               shape = w.op("Gather", {w.tensor(offsets, {offsets.cols(), n, 3}), cells});
    const auto cross = [&](const Name &a, const Name &b)
    {
      return minus(w.mul(entries(a, {1, 2, 0}), entries(b, {2, 0, 1})),
                   w.mul(entries(a, {2, 0, 1}), entries(b, {1, 2, 0})));
    };
    constexpr double overshoot = 0.2, lost = 1e15; // The map may fold far outside its unit cell.
    Name step;
    for (int iteration = 0; iteration < n_locating_steps; ++iteration)
    {
      points = w.op("Min", {w.op("Max", {points, w.number(-overshoot)}), w.number(1 + overshoot)});
      const Name basis = w.op("Reshape", {w.op("MatMul", {powers(points, degree), basis_change}),
                                          w.integers({0, 0, 4, static_cast<int>(n)})});
      const Name jet =
          w.op("Reshape", {w.add(w.op("MatMul", {basis, shape}), w.matrix(padding)), w.integers({0, 0, 12})});
      const auto tangent = [&](const int axis)
      { return entries(jet, {3 + axis % 3 * 3, 4 + axis % 3 * 3, 5 + axis % 3 * 3}); };
      const Name miss = minus(target, entries(jet, {0, 1, 2}));
      std::vector<Name> numerators;
      Name determinant;
      for (int axis = 0; axis < 3; ++axis)
      {
        const Name normal = cross(tangent(axis + 1), tangent(axis + 2));
        numerators.push_back(sum(w.mul(normal, miss), 3));
        determinant = axis == 0 ? sum(w.mul(normal, tangent(0)), 3) : determinant;
      }
      step = w.op("Div", {w.op("Concat", numerators, 2), determinant});
      // Where the map is singular the step is no number, and the cell must lose.
      step =
          w.op("Where", {w.op("Greater", {w.number(lost * lost), w.mul(step, step)}), step, w.number(lost)});
      points = w.add(points, step);
    }
    return best(cells, points, minus(depth(points), sum(w.op("Max", {step, w.mul(step, w.number(-1))}), 3)),
                1);
  }

  Writer &w;
  const Mesh &mesh;
  UnitCell unit;
  int d;
};
} // namespace

std::string to_onnx(const Domain &domain, const Topology &elements, const int degree, const Matrix &values,
                    const std::string &saved)
{
  Writer w(domain.dimension());
  const Name u = MeshWriter(w, *domain.mesh()).write(elements, degree, values);
  const Index n_components = values.rows() / elements.unit.n_nodes(degree);
  w.add_output("u", u, n_components);
  // As for other networks with several regions.
  for (int region = 0; region < domain.n_regions() && domain.n_regions() > 1; ++region)
    w.add_output("region_" + std::to_string(region), u, n_components);
  onnx::StringStringEntryProto &entry = *w.model.add_metadata_props();
  entry.set_key(onnx_metadata_key);
  entry.set_value(saved);
  return w.model.SerializeAsString();
}
} // namespace dealnn
