// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/mesh.h>

#include <filesystem>
#include <functional>

namespace dealnn
{
/// A mesh as a file has it: cells of any shape, in any orientation.
struct RawMesh
{
  /// The corners are in gmsh's order.
  enum Shape
  {
    line,
    triangle,
    quadrilateral,
    tetrahedron,
    hexahedron,
    prism
  };

  /// A kind of cell. Above order 1, `basis` gives the weights of its nodes at points of gmsh's reference
  /// cell.
  struct Type
  {
    Shape shape;
    int order = 1;
    std::function<Matrix(const Matrix &)> basis;
  };

  struct Element
  {
    int type;
    /// The corners, then any further nodes.
    std::vector<int> nodes;
    std::set<int> groups;
  };

  /// The shapes by their dimension and their number of corners.
  static inline const std::map<std::pair<int, int>, Shape> shapes{
      {{1, 2}, line},        {{2, 3}, triangle}, {{2, 4}, quadrilateral},
      {{3, 4}, tetrahedron}, {{3, 6}, prism},    {{3, 8}, hexahedron}};

  int dimension = 0;
  std::vector<std::array<double, 3>> nodes;
  std::vector<Type> types;
  std::vector<Element> elements;
  /// The groups of each tagged face, by its sorted corners.
  std::map<std::vector<int>, std::set<int>> face_groups;
  std::map<int, std::string> face_names, cell_names;
};

/// Keeps the listed materials (all, if the list is empty). Unless all cells are simplices, they are split
/// until all are hypercubes.
Mesh assemble_mesh(const RawMesh &raw, const std::string &wanted = "");

/// Reads a .msh, .inp, .ucd or .vtk file. Throws an InputError that names it.
Mesh read_mesh(const std::filesystem::path &file, const std::string &materials = "");

/// The same for the bytes of a legacy VTK file, whose cell data MaterialID or CellEntityIds are the groups.
Mesh read_vtk(const std::string &bytes, const std::string &materials);

/// The same for the text of an Abaqus file, whose element sets and surfaces are the groups.
Mesh read_abaqus(const std::string &text, const std::string &materials);

/// The same for the bytes of a gmsh file.
Mesh read_gmsh(const std::string &bytes, const std::string &materials);

/// The ids that a list of names stands for. Throws an InputError for the key if a name is unknown.
std::set<int> ids_named(const Names &names, const std::string &list, const std::string &key);
} // namespace dealnn
