// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/mesh.h>
#include <dealnn/domain/shape.h>
#include <dealnn/parameters/keys.h>

namespace dealnn
{
/// The keys of the section `Domain`.
struct GeometryOptions
{
  Keys keys(const KeyBinder &bind);

  std::string mesh_file;
  std::string materials;
  std::string generator;
  std::string arguments;
  std::optional<int> dimension;
  double scale = 1;
  int refinements = 0;
  std::string periodic;
};

/// A mesh, a shape that needs none, or (for a shape in up to three dimensions) both.
struct Geometry
{
  Geometry(Mesh mesh);
  Geometry(Shape shape, int dimension);

  std::shared_ptr<const Mesh> mesh;
  std::optional<Shape> shape;
  Box box;
  Names boundary_names, material_names;
  /// The axes along which the two faces of the box are one.
  std::set<int> periodic;
};

/// A relative mesh file is looked for in `folder`.
Geometry make_geometry(const GeometryOptions &options, const std::filesystem::path &folder = {});
} // namespace dealnn
