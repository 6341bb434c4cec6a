// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/domain/cutting.h>
#include <dealnn/domain/geometry.h>
#include <dealnn/domain/simplex_topology.h>
#include <dealnn/domain/triangulation.h>

namespace dealnn
{
namespace
{
Mesh mesh_of_shape(const Shape shape, const int dimension)
{
  if (shape == Shape::unit_cube)
    return generated_mesh("hyper_cube", "0 : 1 : true", dimension);
  if (dimension == 1)
    return generated_mesh("hyper_cube", "-1 : 1 : false", 1);
  return generated_mesh("hyper_ball", dimension == 2 ? "0, 0 : 1 : false" : "0, 0, 0 : 1 : false", dimension);
}

Geometry scaled(const Geometry &given, const double factor)
{
  require_within("Domain/Scale", factor, {1 / max_scale, max_scale});
  if (factor == 1)
    return given;
  if (given.shape)
    throw InputError("Domain/Scale", "this key has no meaning for unit_ball and unit_cube");
  std::vector<Cell> cells = given.mesh->cells;
  for (Cell &cell : cells)
    cell.nodes *= factor;
  const auto *simplices = dynamic_cast<const SimplexTopology *>(given.mesh->topology.get());
  Geometry result = given;
  result.mesh = std::make_shared<Mesh>(given.mesh->with_cells(
      std::move(cells), simplices != nullptr ? simplices->scaled(factor) : given.mesh->topology));
  result.box = result.mesh->box;
  return result;
}

Geometry unrefined_geometry(const GeometryOptions &options, const std::filesystem::path &folder)
{
  if (options.mesh_file.empty() == options.generator.empty())
    throw InputError("Domain/Generator", "give either a 'Mesh file' or a 'Generator'");
  if (!options.mesh_file.empty())
  {
    if (!options.arguments.empty())
      throw InputError("Domain/Arguments", "this key has no meaning for a mesh file");
    Geometry geometry = read_mesh(folder / options.mesh_file, options.materials);
    if (options.dimension.value_or(geometry.box.dimension()) != geometry.box.dimension())
      throw InputError("Domain/Dimension",
                       std::format("the mesh has dimension {}", geometry.box.dimension()));
    return geometry;
  }
  if (!options.materials.empty())
    throw InputError("Domain/Materials", "this key has no meaning for a generator");
  const std::string name = folded(options.generator);
  const int dimension = options.dimension.value_or(2);
  if (name == "unit_ball" || name == "unit_cube")
  {
    if (!options.arguments.empty())
      throw InputError("Domain/Arguments", name + " takes no arguments");
    return {name == "unit_ball" ? Shape::unit_ball : Shape::unit_cube, dimension};
  }
  require_within("Domain/Dimension", dimension, {1, 3});
  check_generator(name, options.arguments, dimension);
  // The only generators whose names have a capital letter.
  const std::map<std::string, std::string> spelt{{"hyper_l", "hyper_L"},
                                                 {"subdivided_hyper_l", "subdivided_hyper_L"}};
  return generated_mesh(spelt.count(name) != 0 ? spelt.at(name) : name, folded(options.arguments), dimension);
}
} // namespace

Keys GeometryOptions::keys(const KeyBinder &bind)
{
  return {
      bind("Mesh file", mesh_file,
           "A gmsh .msh, a UCD or Abaqus .inp, or a .vtk file, relative to this one."),
      bind("Materials", materials, "Keep only these physical surfaces or volumes. Empty keeps all."),
      bind("Generator", generator,
           "A function of deal.II's GridGenerator, or unit_ball or unit_cube, which need no mesh."),
      bind("Arguments", arguments, "The generator's arguments, separated by colons."),
      bind("Dimension", dimension,
           "For a generator: 1 to 3, or to 100 without a mesh. Automatic is 2, or the mesh file's."),
      bind("Scale", scale,
           "Multiplies the mesh's coordinates: 1e-3 turns millimetres into metres. All else is in the new "
           "unit."),
      bind("Periodic", periodic,
           "The axes along which the solution repeats, if the equation allows that, as in: x, y."),
      bind("Refinements", refinements, "Global refinements of the mesh on which the FEM reference starts.")};
}

Geometry::Geometry(Mesh the_mesh)
  : mesh(std::make_shared<Mesh>(with_stout_cells(std::move(the_mesh)))), box(mesh->box),
    boundary_names(mesh->boundary_names), material_names(mesh->material_names)
{
}

Geometry::Geometry(const Shape shape, const int dimension) : shape(shape), material_names{{"0", {0}}}
{
  require_within("Domain/Dimension", dimension, {1, max_dimension});
  box = box_around(shape, dimension);
  for (int face = 0; face < n_faces(shape, dimension); ++face)
    boundary_names[std::to_string(face)] = {face};
  if (dimension <= 3)
    mesh = std::make_shared<Mesh>(mesh_of_shape(shape, dimension));
  if (dimension == 1 && shape == Shape::unit_ball)
    boundary_names["0"] = {0, 1};
}

Geometry make_geometry(const GeometryOptions &options, const std::filesystem::path &folder)
{
  require_within("Domain/Refinements", options.refinements, {0, max_given_refinements});
  Geometry geometry = scaled(unrefined_geometry(options, folder), options.scale);
  for (const std::string &name : split_list(options.periodic, ','))
  {
    const std::vector<std::string> names{"x", "y", "z", "x1", "x2", "x3"};
    const auto axis = static_cast<int>(std::find(names.begin(), names.end(), folded(name)) - names.begin());
    if (axis == names.size() || axis % 3 >= geometry.box.dimension())
      throw InputError("Domain/Periodic", std::format("'{}' is not an axis of this domain", name));
    geometry.periodic.insert(axis % 3);
  }
  if (options.refinements == 0)
    return geometry;
  if (!geometry.mesh)
    throw InputError("Domain/Refinements", "there is no mesh to refine above dimension 3");
  const double n_cells =
      std::ldexp(geometry.mesh->n_given_cells, options.refinements * geometry.box.dimension());
  if (n_cells > max_cells)
    throw InputError("Domain/Refinements",
                     std::format("{:.3g} cells are past the limit of {:.0f}", n_cells, max_cells));
  auto refined = std::make_shared<Mesh>(*geometry.mesh);
  refined->n_given_cells = n_cells;
  // Cuts through thin cells count towards the refinements.
  refined->refinements = std::max(0, std::ilogb(n_cells / static_cast<double>(refined->cells.size())) /
                                         geometry.box.dimension());
  geometry.mesh = refined;
  return geometry;
}
} // namespace dealnn
