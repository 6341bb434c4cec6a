// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/geometry.h>
#include <dealnn/domain/raw_mesh.h>
#include <dealnn/domain/triangulation.h>
#include <dealnn/equations/poisson/equation.h>
#include <dealnn/parameters/text.h>

#include <boost/algorithm/string/split.hpp>
#include <gmock/gmock.h>

#include <fstream>

#define EXPECT_CLOSE(actual, expected, relative)                                                             \
  EXPECT_NEAR(actual, expected, (relative) * std::abs(expected))

/// The statement must throw an InputError whose message holds the text.
#define EXPECT_REFUSED(statement, text)                                                                      \
  EXPECT_THAT([&] { statement; }, testing::ThrowsMessage<dealnn::InputError>(testing::HasSubstr(text)))

namespace dealnn
{
/// A row of a table in tests/oracles.
struct OracleRow
{
  double operator[](const std::string &column) const { return std::stod(texts.at(column)); }
  int whole(const std::string &column) const { return std::stoi(texts.at(column)); }

  std::map<std::string, std::string> texts;
};

inline std::vector<OracleRow> oracle(const std::string &name)
{
  const std::vector<std::string> lines =
      split_list(read_file(SOURCE_FOLDER "/tests/oracles/" + name + ".csv", 1000000), '\n');
  const std::vector<std::string> columns = split_list(lines.at(0), ',');
  std::vector<OracleRow> rows(lines.size() - 1);
  for (std::size_t i = 0; i < rows.size(); ++i)
  {
    std::vector<std::string> cells;
    boost::split(cells, lines[i + 1], [](const char c) { return c == ','; });
    for (std::size_t j = 0; j < columns.size(); ++j)
      rows[i].texts[columns[j]] = cells.at(j);
  }
  EXPECT_FALSE(rows.empty());
  return rows;
}

/// Seeded draws, one after the other.
class Dice
{
public:
  explicit Dice(const int seed) : stream(seed) {}

  double real(const double from, const double to) { return from + (to - from) * stream.uniform(count++); }
  int whole(const int from, const int to) { return static_cast<int>(std::floor(real(from, to + 1))); }
  Matrix matrix(const Index rows, const Index columns)
  {
    return Matrix::NullaryExpr(rows, columns, [&] { return real(-1, 1); });
  }

  /// A smooth formula in the first coordinates.
  std::string wave(const int dimension, const double frequency)
  {
    std::string phase = std::format("{}", real(0, 6));
    for (int axis = 1; axis <= dimension; ++axis)
      phase += std::format(" + ({})*x{}", real(0.3, 1) * (whole(0, 1) == 0 ? frequency : -frequency), axis);
    return "sin(" + phase + ")";
  }

private:
  RandomStream stream;
  std::uint64_t count = 0;
};

/// The environment variable DEALNN_DRAWS=500 gives a property test its full set.
inline int n_draws(const int quick)
{
  const char *wanted = std::getenv("DEALNN_DRAWS");
  return wanted != nullptr ? std::stoi(wanted) : quick;
}

/// An empty folder that goes away with its contents.
class TemporaryFolder
{
public:
  TemporaryFolder()
  {
    std::string name = testing::TempDir() + "dealnn-test-XXXXXX";
    path = mkdtemp(name.data());
  }

  ~TemporaryFolder() { std::filesystem::remove_all(path); }
  TemporaryFolder(const TemporaryFolder &) = delete;
  TemporaryFolder &operator=(const TemporaryFolder &) = delete;

  std::string write(const std::string &name, const std::string &contents) const
  {
    std::ofstream(path / name, std::ios::binary) << contents;
    return path / name;
  }

  std::string read(const std::string &name) const { return read_file(path / name, 100000000); }

  /// The exit status of a shell command that runs in the folder, with its output in `log`.
  int run(const std::string &command) const
  {
    const int status = std::system(std::format("cd '{}' && ({}) >log 2>&1", path.string(), command).c_str());
    return WEXITSTATUS(status);
  }

  /// Meshes a geometry with gmsh.
  std::string mesh(const std::string &geometry, const std::string &flags,
                   const std::string &name = "mesh.msh") const
  {
    write("mesh.geo", "SetFactory(\"OpenCASCADE\");\n" + geometry + "\n");
    EXPECT_EQ(run("gmsh mesh.geo -o " + name + " " + flags), 0) << read("log");
    return path / name;
  }

  std::filesystem::path path;
};

inline Geometry unit_box(const int dimension)
{
  return generated_mesh("hyper_cube", "0 : 1 : true", dimension);
}

/// The unit box with n cells along each axis, and inner nodes moved at random. Faces are named 1 + 2 * axis +
/// side, and the cells 1 or, for x > ½, 2. With `simplices` a plane mesh has triangles.
inline Mesh distorted_box(const int dimension, const int n, const double distortion, const bool simplices,
                          Dice &dice)
{
  RawMesh raw;
  raw.dimension = dimension;
  const bool splits = simplices && dimension == 2;
  raw.types = {
      {splits ? RawMesh::triangle
              : std::array{RawMesh::line, RawMesh::quadrilateral, RawMesh::hexahedron}.at(dimension - 1),
       1,
       {}}};
  const Matrix lattice = points_of(Grid(dimension, Array::LinSpaced(n + 1, 0, n)));
  for (Index node = 0; node < lattice.rows(); ++node)
  {
    raw.nodes.emplace_back();
    for (int axis = 0; axis < dimension; ++axis)
      raw.nodes.back().at(axis) =
          (lattice(node, axis) +
           (static_cast<int>(lattice(node, axis)) % n == 0 ? 0 : dice.real(-distortion, distortion))) /
          n;
    if (lattice.row(node).maxCoeff() == n)
      continue;
    // The cell is turned at random, so that neighbours meet in every orientation.
    std::vector<int> strides{1, n + 1, (n + 1) * (n + 1)}, order{0, 1, 2}, corners;
    std::swap(order[0], order[dice.whole(0, dimension - 1)]);
    const int mirror = dice.whole(0, (1 << dimension) - 1);
    for (int i = 0; i < 1 << dimension; ++i)
    {
      corners.push_back(static_cast<int>(node));
      for (int axis = 0; axis < dimension; ++axis)
        corners.back() += (((i ^ ((i >> 1) & 1) ^ mirror) >> axis) & 1) * strides[order[axis]];
    }
    const std::set<int> groups{2 * lattice(node, 0) < n ? 1 : 2};
    raw.elements.push_back({0, splits ? std::vector{corners[0], corners[1], corners[2]} : corners, groups});
    if (splits)
      raw.elements.push_back({0, {corners[0], corners[2], corners[3]}, groups});
    std::sort(corners.begin(), corners.end());
    for (int face = 0; face < 2 * dimension; ++face)
    {
      std::vector<int> on_face;
      std::copy_if(corners.begin(), corners.end(), std::back_inserter(on_face),
                   [&](const int corner) { return lattice(corner, face / 2) == n * (face % 2); });
      raw.face_groups[on_face] = {1 + face};
    }
  }
  return assemble_mesh(raw);
}

/// The unit cube in 6n³ tetrahedra, named as in `distorted_box`. With a bend they are quadratic, and the
/// cube's faces are curved. With a notch, the quarter x, y > ½ is left out, and its faces are named 0.
inline Mesh tetrahedral_box(const int n, const double distortion, const double bend, Dice &dice,
                            const bool has_notch = false)
{
  const UnitCell unit{3, true};
  RawMesh raw;
  raw.dimension = 3;
  raw.types = {{RawMesh::tetrahedron, bend == 0 ? 1 : 2, [=](const Matrix &points)
                {
                  return (Matrix(points.rows(), 14) << Matrix::Zero(points.rows(), 4), unit.basis(2, points))
                      .finished();
                }}};
  const auto add_node = [&](const Eigen::Vector3d &x)
  {
    raw.nodes.push_back({x[0] + bend * std::sin(3 * x[1]), x[1] + bend * std::sin(3 * x[2] + x[0]),
                         x[2] + bend * std::cos(3 * x[0])});
    return static_cast<int>(raw.nodes.size()) - 1;
  };
  const Matrix lattice = points_of(Grid(3, Array::LinSpaced(n + 1, 0, n)));
  const Matrix x = lattice.unaryExpr(
      [&](const double i)
      { return (i + (static_cast<int>(i) % n == 0 ? 0 : dice.real(-distortion, distortion))) / n; });
  for (const auto &row : x.rowwise())
    add_node(row);
  for (int node = 0; node < lattice.rows(); ++node)
  {
    if (lattice.row(node).maxCoeff() == n || (has_notch && 2 * lattice.row(node).head(2).minCoeff() >= n))
      continue;
    std::array strides{1, n + 1, (n + 1) * (n + 1)};
    do
    {
      std::vector corners{node, node + strides[0], node + strides[0] + strides[1],
                          node + strides[0] + strides[1] + strides[2]};
      for (int face = 0; face < 6; ++face)
      {
        std::vector<int> on_face;
        std::ranges::copy_if(corners, std::back_inserter(on_face),
                             [&](const int corner) { return lattice(corner, face / 2) == n * (face % 2); });
        raw.face_groups[on_face] = {1 + face};
      }
      std::swap(corners[0], corners[dice.whole(0, 3)]);
      const Matrix inner = Cell{1, x(corners, Eigen::all), 0, true}.at(unit.nodes(2));
      for (Index i = 0; i < inner.rows() && bend != 0; ++i)
        corners.push_back(add_node(inner.row(i)));
      raw.elements.push_back({0, corners, {2 * lattice(node, 0) < n ? 1 : 2}});
    } while (std::ranges::next_permutation(strides).found);
  }
  return assemble_mesh(raw);
}

/// A problem whose data all come from a solution.
inline PoissonProblem manufactured(const std::string &solution,
                                   const BoundaryType type = BoundaryType::dirichlet)
{
  PoissonProblem problem;
  problem.exact_solution = solution;
  problem.source = "exact";
  problem.boundaries = {{"all", type, "exact", type >= BoundaryType::robin ? "3" : ""}};
  return problem;
}
} // namespace dealnn
