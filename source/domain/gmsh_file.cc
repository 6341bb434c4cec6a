// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/domain/raw_mesh.h>
#include <dealnn/parameters/input_error.h>

#include <boost/algorithm/string.hpp>
#include <boost/core/noncopyable.hpp>
#include <gmsh.h>
#include <sys/resource.h>

#include <clocale>
#include <format>
#include <fstream>
#include <mutex>
#include <regex>
#include <unordered_map>

extern "C"
{
  int omp_get_max_threads();
  void omp_set_num_threads(int);
}

namespace dealnn
{
namespace
{
constexpr std::size_t mesh_head_bytes = 256; // Enough to tell the format.

/// gmsh runs `<file>.opt` as a script, so it only ever sees a copy in a folder of our own.
class PrivateCopy : boost::noncopyable
{
public:
  PrivateCopy(const std::string &bytes, std::string name)
    : name(std::move(name)), folder((std::filesystem::temp_directory_path() / "dealnn-XXXXXX").string())
  {
    if (mkdtemp(folder.data()) == nullptr ||
        !(std::ofstream(path(), std::ios::binary) << bytes << std::flush))
      throw std::runtime_error("cannot write a temporary copy of the mesh to " + folder);
  }

  ~PrivateCopy()
  {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  std::string path() const { return folder + "/" + name; }

private:
  std::string name, folder;
};

/// Puts back what gmsh changes in the whole process when it starts.
class ProcessState : boost::noncopyable
{
public:
  ProcessState() : locale(std::setlocale(LC_ALL, nullptr)), n_threads(omp_get_max_threads())
  {
    getrlimit(RLIMIT_STACK, &stack);
    for (const char *name : {"PATH", "PYTHONPATH"})
      variables[name] = getenv(name) != nullptr ? std::optional<std::string>(getenv(name)) : std::nullopt;
  }

  ~ProcessState()
  {
    std::setlocale(LC_ALL, locale.c_str());
    omp_set_num_threads(n_threads);
    setrlimit(RLIMIT_STACK, &stack);
    for (const auto &[name, value] : variables)
      if (value)
        setenv(name.c_str(), value->c_str(), 1);
      else
        unsetenv(name.c_str());
  }

private:
  std::string locale;
  int n_threads;
  rlimit stack{};
  std::map<std::string, std::optional<std::string>> variables;
};

struct GmshSession : ProcessState
{
  GmshSession()
  {
    gmsh::initialize(0, nullptr, false);
    gmsh::option::setNumber("General.Terminal", 0);
  }

  ~GmshSession() { gmsh::finalize(); }
};

class ModelReader
{
public:
  /// `listed_groups`, if there are any, has the group of each element in the file's order.
  ModelReader(const bool entities_are_groups, std::vector<int> listed_groups)
    : entities_are_groups(entities_are_groups), listed_groups(std::move(listed_groups))
  {
  }

  RawMesh read()
  {
    std::vector<std::size_t> tags;
    std::vector<double> coordinates, unused;
    gmsh::model::mesh::getNodes(tags, coordinates, unused, -1, -1, false, false);
    for (std::size_t i = 0; i < tags.size(); ++i)
    {
      node_numbers[tags[i]] = static_cast<int>(i);
      raw.nodes.push_back({coordinates[3 * i], coordinates[3 * i + 1], coordinates[3 * i + 2]});
    }
    for (int dimension = 3; dimension > 0 && raw.elements.empty(); --dimension)
      read_entities(raw.dimension = dimension);
    read_entities(raw.dimension - 1);
    return std::move(raw);
  }

private:
  void read_entities(const int dimension)
  {
    gmsh::vectorpair entities;
    gmsh::model::getEntities(entities, dimension);
    for (const auto &entity : entities)
    {
      std::vector<int> groups{entity.second};
      if (!entities_are_groups)
        gmsh::model::getPhysicalGroupsForEntity(dimension, entity.second, groups);
      for (int &group : groups)
      {
        std::string name;
        gmsh::model::getPhysicalName(dimension, group = std::abs(group), name);
        if (!name.empty())
          (dimension == raw.dimension ? raw.cell_names : raw.face_names)[group] = name;
      }
      std::vector<int> types;
      std::vector<std::vector<std::size_t>> element_tags, node_tags;
      gmsh::model::mesh::getElements(types, element_tags, node_tags, dimension, entity.second);
      for (std::size_t i = 0; i < types.size(); ++i)
        read_elements(types[i], element_tags[i], node_tags[i], {groups.begin(), groups.end()});
    }
  }

  void read_elements(const int type, const std::vector<std::size_t> &numbers,
                     const std::vector<std::size_t> &tags, std::set<int> groups)
  {
    std::string name;
    std::vector<double> unused;
    int dimension = 0, order = 0, n_nodes = 0, n_corners = 0;
    gmsh::model::mesh::getElementProperties(type, name, dimension, order, n_nodes, unused, n_corners);
    if (dimension == raw.dimension)
      add_type(type, name, order, n_corners);
    for (std::size_t start = 0; start < tags.size(); start += n_nodes)
    {
      if (!listed_groups.empty())
        groups = {listed_groups.at(numbers[start / n_nodes] - 1)};
      std::vector<int> nodes(n_nodes);
      for (int i = 0; i < n_nodes; ++i)
        nodes[i] = node_numbers.at(tags[start + i]);
      std::vector<int> corners(nodes.begin(), nodes.begin() + n_corners);
      std::sort(corners.begin(), corners.end());
      if (dimension < raw.dimension)
      {
        raw.face_groups[corners].insert(groups.begin(), groups.end());
        continue;
      }
      // Format 2 repeats a cell for each of its groups.
      const auto [entry, is_new] = cell_numbers.emplace(corners, raw.elements.size());
      if (is_new)
        raw.elements.push_back({type_numbers.at(type), nodes, {}});
      raw.elements[entry->second].groups.insert(groups.begin(), groups.end());
    }
  }

  void add_type(const int type, const std::string &name, const int order, const int n_corners)
  {
    const auto shape = RawMesh::shapes.find({raw.dimension, n_corners});
    if (shape == RawMesh::shapes.end() || order < 1 || order > max_gmsh_order)
      throw InputError(std::format("cells of type '{}' are not supported", name));
    if (!type_numbers.emplace(type, raw.types.size()).second)
      return;
    raw.types.push_back(
        {shape->second, order, [type](const Matrix &points)
         {
           Matrix padded = Matrix::Zero(3, points.rows());
           padded.topRows(points.cols()) = points.transpose();
           std::vector<double> values;
           int n_components = 0, n_orientations = 0;
           gmsh::model::mesh::getBasisFunctions(type, {padded.data(), padded.data() + padded.size()},
                                                "Lagrange", n_components, values, n_orientations);
           return Matrix(
               Matrix::Map(values.data(), static_cast<Index>(values.size()) / points.rows(), points.rows())
                   .transpose());
         }});
  }

  bool entities_are_groups;
  std::vector<int> listed_groups;
  RawMesh raw;
  std::unordered_map<std::size_t, int> node_numbers;
  std::map<std::vector<int>, std::size_t> cell_numbers;
  std::map<int, int> type_numbers;
};

std::string with_plain_lines(std::string text)
{
  std::replace(text.begin(), text.end(), '\r', '\n');
  text.erase(std::unique(text.begin(), text.end(),
                         [](const char a, const char b) { return a == '\n' && b == '\n'; }),
             text.end());
  return text;
}

Mesh read_copy(const std::string &bytes, const std::string &name, const bool entities_are_groups,
               const std::vector<int> &listed_groups, const std::string &materials)
{
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const PrivateCopy copy(bytes, name);
  const GmshSession session;
  try
  {
    gmsh::option::setNumber("Mesh.SwitchElementTags", entities_are_groups ? 1 : 0);
    gmsh::merge(copy.path());
    return assemble_mesh(ModelReader(entities_are_groups, listed_groups).read(), materials);
  }
  catch (const std::string &message)
  {
    throw InputError("gmsh cannot read it: " + boost::replace_all_copy(message, copy.path(), "the file"));
  }
}
} // namespace

Mesh read_vtk(const std::string &bytes, const std::string &materials)
{
  const std::size_t data = bytes.find("DATASET UNSTRUCTURED_GRID");
  if (!boost::starts_with(boost::trim_left_copy(bytes.substr(0, mesh_head_bytes)), "# vtk DataFile") ||
      data == std::string::npos || !boost::contains(bytes, "CELL_TYPES"))
    throw InputError("it is not a whole legacy VTK file of an unstructured grid");
  if (boost::contains(bytes, "OFFSETS") || !boost::contains(bytes.substr(0, data), "ASCII"))
    throw InputError("VTK files must be ASCII, of a version before 5");
  // gmsh reads the cells but not their data.
  std::vector<int> groups;
  if (const std::size_t array =
          std::min(bytes.find("SCALARS MaterialID"), bytes.find("SCALARS CellEntityIds"));
      array != std::string::npos)
  {
    std::istringstream numbers(bytes.substr(std::min(bytes.find("LOOKUP_TABLE", array), bytes.size())));
    std::string word;
    numbers >> word >> word;
    groups.assign(std::istream_iterator<int>(numbers), {});
  }
  return read_copy("# vtk DataFile Version 2.0\nmesh\nASCII\n" + with_plain_lines(bytes.substr(data)),
                   "mesh.vtk", false, groups, materials);
}

Mesh read_gmsh(const std::string &bytes, const std::string &materials)
{
  // gmsh would run anything else as a script.
  const std::string head = boost::trim_left_copy(bytes.substr(0, mesh_head_bytes));
  std::smatch format;
  if (!std::regex_search(head, format, std::regex(R"(^\$MeshFormat\s+([24])(?:\.\d)?\s+([01])\s)")))
    throw InputError("it does not start with '$MeshFormat' and version 2 or 4, as a gmsh mesh does");
  if (bytes.find("$EndElements") == std::string::npos)
    throw InputError("it breaks off before '$EndElements'");
  const std::string trimmed = boost::trim_left_copy(bytes);
  // In format 2 groups belong to elements, but gmsh hands them out by entity.
  return read_copy(format[2] == "0" ? with_plain_lines(trimmed) : trimmed, "mesh.msh", format[1] == "2", {},
                   materials);
}
} // namespace dealnn
