// SPDX-License-Identifier: LGPL-2.1-or-later

#include "parallel_triangulation.h"

#include <dealnn/algebra/polynomials.h>
#include <dealnn/domain/raw_mesh.h>
#include <dealnn/domain/triangulation.h>
#include <dealnn/parameters/input_error.h>
#include <dealnn/parameters/text.h>

#include <deal.II/distributed/fully_distributed_tria.h>
#include <deal.II/fe/fe_nothing.h>
#include <deal.II/fe/fe_values.h>
#include <deal.II/fe/mapping_q.h>
#include <deal.II/grid/grid_generator.h>
#include <deal.II/grid/grid_in.h>
#include <deal.II/grid/tria.h>

#include <boost/algorithm/string.hpp>
#include <boost/algorithm/string/trim_all.hpp>

#include <format>
#include <regex>

namespace dealnn
{
namespace
{
constexpr std::size_t max_mesh_file_bytes = std::size_t(2) << 30U;

/// The part of a deal.II exception that speaks to users.
std::string cause_of(const std::exception &error)
{
  constexpr std::size_t longest_message = 400;
  const auto *deal = dynamic_cast<const dealii::ExceptionBase *>(&error);
  std::ostringstream text;
  if (deal == nullptr)
    text << error.what();
  else
    deal->print_info(text);
  return boost::trim_fill_copy(text.str(), " ").substr(0, longest_message);
}

template<int dim>
RawMesh raw_mesh_of(const dealii::Triangulation<dim> &triangulation)
{
  RawMesh raw;
  raw.dimension = dim;
  for (const dealii::Point<dim> &vertex : triangulation.get_vertices())
  {
    raw.nodes.emplace_back();
    for (int axis = 0; axis < dim; ++axis)
      raw.nodes.back().at(axis) = vertex[axis];
  }
  for (int shape = RawMesh::line; shape <= RawMesh::prism; ++shape)
    raw.types.push_back({static_cast<RawMesh::Shape>(shape), 1, {}});
  for (const auto &cell : triangulation.active_cell_iterators())
  {
    const bool is_cube = cell->reference_cell().is_hyper_cube();
    if (cell->reference_cell() == dealii::ReferenceCells::Pyramid)
      throw InputError("pyramids are not supported");
    constexpr std::array<RawMesh::Shape, 3> cubes{RawMesh::line, RawMesh::quadrilateral, RawMesh::hexahedron};
    const RawMesh::Shape other =
        dim == 2 ? RawMesh::triangle : (cell->n_vertices() == 4 ? RawMesh::tetrahedron : RawMesh::prism);
    RawMesh::Element element{is_cube ? cubes[dim - 1] : other, {}, {static_cast<int>(cell->material_id())}};
    for (const unsigned int i : cell->vertex_indices())
      element.nodes.push_back(cell->vertex_index(is_cube ? i ^ ((i >> 1U) & 1U) : i));
    raw.elements.push_back(element);
    for (const auto &face : cell->face_iterators())
    {
      if (face->has_children())
        throw InputError("a triangulation with simplices must not have hanging nodes");
      std::set<int> corners;
      for (unsigned int i = 0; i < (dim == 3 ? face->n_vertices() : dim); ++i)
        corners.insert(face->vertex_index(i));
      if (face->at_boundary())
        raw.face_groups[{corners.begin(), corners.end()}] = {static_cast<int>(face->boundary_id())};
    }
  }
  return raw;
}

/// The degree that holds a quarter of a circle to 1e-11, and a sixth of a sphere to 1e-6.
template<int dim>
constexpr int curved_degree = dim == 3 ? 8 : 10;

template<int dim>
Mesh sampled_mesh(const dealii::Triangulation<dim> &triangulation, const dealii::Mapping<dim> &mapping,
                  const int degree)
{
  const Array &line = lobatto_points(degree);
  const dealii::Quadrature<dim> grid(dealii::Quadrature<1>(
      std::vector<dealii::Point<1>>(line.begin(), line.end()), std::vector<double>(line.size(), 1.)));
  const dealii::FE_Nothing<dim> nothing;
  dealii::FEValues<dim> values(mapping, nothing, grid, dealii::update_quadrature_points);
  std::vector<Cell> cells;
  for (const auto &cell : triangulation.active_cell_iterators())
  {
    if (!cell->is_locally_owned())
      continue;
    if (cell->level() > 0 && cell->parent()->n_children() != 1U << dim)
      throw InputError("anisotropically refined triangulations are not supported");
    values.reinit(cell);
    Cell sampled{degree, Matrix(grid.size(), dim), static_cast<int>(cell->material_id())};
    for (unsigned int q = 0; q < grid.size(); ++q)
      for (int axis = 0; axis < dim; ++axis)
        sampled.nodes(q, axis) = values.quadrature_point(q)[axis];
    cells.push_back(sampled.simplified(Box::around(sampled.nodes).blur()));
  }
  if (dynamic_cast<const dealii::parallel::TriangulationBase<dim> *>(&triangulation) == nullptr)
    return {std::move(cells), topology_of(triangulation)};
  dealii::Triangulation<dim> copy;
  replicate(triangulation, copy, cells);
  return {std::move(cells), topology_of(copy)};
}

template<int dim>
Mesh generate(const std::string &name, const std::string &arguments)
{
  dealii::Triangulation<dim> triangulation;
  dealii::GridGenerator::generate_from_name_and_arguments(triangulation, name, arguments);
  const bool is_flat = triangulation.get_manifold_ids() == std::vector{dealii::numbers::flat_manifold_id};
  return mesh_of(triangulation, dealii::MappingQ<dim>(is_flat ? 1 : curved_degree<dim>));
}

template<int dim>
Mesh read_ucd(const std::string &text, const std::string &materials)
{
  dealii::Triangulation<dim> triangulation;
  std::istringstream stream(text);
  dealii::GridIn<dim>(triangulation).read_ucd(stream);
  return assemble_mesh(raw_mesh_of(triangulation), materials);
}

Mesh read_inp(std::string text, const std::string &materials)
{
  constexpr std::size_t head_bytes = 4096;
  boost::replace_all(text, "\r\n", "\n");
  std::replace(text.begin(), text.end(), '\r', '\n');
  if (boost::starts_with(boost::trim_left_copy(text.substr(0, head_bytes)), "*"))
    return read_abaqus(text, materials);
  boost::trim_left(text);
  boost::to_lower(text);
  // deal.II must be told the dimension, which the cell types give away.
  const auto has = [&](const char *type)
  { return std::regex_search(text, std::regex(std::format(R"(\d[ \t]{{1,9}}{}[ \t]{{1,9}}\d)", type))); };
  return (has("hex") ? read_ucd<3> : (has("quad") ? read_ucd<2> : read_ucd<1>))(text, materials);
}
} // namespace

template<int dim>
Mesh mesh_of(const dealii::Triangulation<dim, dim> &triangulation, const dealii::Mapping<dim, dim> &mapping)
{
  if (dynamic_cast<const dealii::parallel::fullydistributed::Triangulation<dim> *>(&triangulation) != nullptr)
    throw InputError("fully distributed triangulations are not supported");
  if (triangulation.n_active_cells() == 0)
    throw InputError("the triangulation has no cells");
  if (!triangulation.all_reference_cells_are_hyper_cube())
    return assemble_mesh(raw_mesh_of(triangulation));
  const auto *polynomial = dynamic_cast<const dealii::MappingQ<dim> *>(&mapping);
  return sampled_mesh(triangulation, mapping,
                      polynomial == nullptr ? curved_degree<dim>
                                            : std::min<int>(polynomial->get_degree(), max_lobatto_degree));
}

template Mesh mesh_of(const dealii::Triangulation<1> &, const dealii::Mapping<1> &);
template Mesh mesh_of(const dealii::Triangulation<2> &, const dealii::Mapping<2> &);
template Mesh mesh_of(const dealii::Triangulation<3> &, const dealii::Mapping<3> &);

Mesh generated_mesh(const std::string &name, const std::string &arguments, const int dimension)
{
  try
  {
    if (dimension == 1)
      return generate<1>(name, arguments);
    return dimension == 2 ? generate<2>(name, arguments) : generate<3>(name, arguments);
  }
  catch (const std::exception &error)
  {
    throw InputError("Domain/Generator",
                     std::format("cannot make '{}' in dimension {} from the arguments '{}': {}", name,
                                 dimension, arguments, cause_of(error)));
  }
}

Mesh read_mesh(const std::filesystem::path &file, const std::string &materials)
{
  std::string bytes;
  try
  {
    bytes = read_file(file, max_mesh_file_bytes);
  }
  catch (const InputError &error)
  {
    throw InputError("Domain/Mesh file", error.what());
  }
  try
  {
    const std::string extension = folded(file.extension().string());
    if (extension == ".msh")
      return read_gmsh(bytes, materials);
    if (extension == ".vtk")
      return read_vtk(bytes, materials);
    if (extension != ".inp" && extension != ".ucd")
      throw InputError("its name must end in .msh, .inp, .ucd or .vtk");
    return read_inp(std::move(bytes), materials);
  }
  catch (const std::exception &error)
  {
    if (const auto *input = dynamic_cast<const InputError *>(&error); input != nullptr && !input->key.empty())
      throw;
    throw InputError("Domain/Mesh file", std::format("cannot use '{}': {}", file.string(), cause_of(error)));
  }
}
} // namespace dealnn
