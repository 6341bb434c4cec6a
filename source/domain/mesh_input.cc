// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/domain/triangulation.h>
#include <dealnn/parameters/input_error.h>
#include <dealnn/parameters/text.h>

#include <deal.II/fe/mapping_q.h>
#include <deal.II/grid/grid_generator.h>
#include <deal.II/grid/grid_in.h>

#include <boost/algorithm/string.hpp>
#include <boost/algorithm/string/trim_all.hpp>

#include <regex>

namespace dealnn
{
namespace
{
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
