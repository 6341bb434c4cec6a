// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/domain/raw_mesh.h>
#include <dealnn/parameters/input_error.h>

#include <boost/algorithm/string.hpp>
#include <fmt/format.h>
#include <gmsh.h>

#include <fstream>
#include <mutex>
#include <regex>
#include <unordered_map>

namespace dealnn
{
namespace
{
/// gmsh runs `<file>.opt` as a script, so it only ever sees a copy in a folder of our own.
class PrivateCopy
{
public:
  explicit PrivateCopy(const std::string &bytes)
    : folder((std::filesystem::temp_directory_path() / "dealnn-XXXXXX").string())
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

  PrivateCopy(const PrivateCopy &) = delete;
  PrivateCopy &operator=(const PrivateCopy &) = delete;

  std::string path() const { return folder + "/mesh.msh"; }

private:
  std::string folder;
};

struct GmshSession
{
  GmshSession()
  {
    gmsh::initialize(0, nullptr, false);
    gmsh::option::setNumber("General.Terminal", 0);
  }

  ~GmshSession() { gmsh::finalize(); }

  GmshSession(const GmshSession &) = delete;
  GmshSession &operator=(const GmshSession &) = delete;
};

class ModelReader
{
public:
  explicit ModelReader(const bool entities_are_groups) : entities_are_groups(entities_are_groups) {}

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
        read_elements(types[i], node_tags[i], {groups.begin(), groups.end()});
    }
  }

  void read_elements(const int type, const std::vector<std::size_t> &tags, const std::set<int> &groups)
  {
    std::string name;
    std::vector<double> unused;
    int dimension = 0, order = 0, n_nodes = 0, n_corners = 0;
    gmsh::model::mesh::getElementProperties(type, name, dimension, order, n_nodes, unused, n_corners);
    if (dimension == raw.dimension)
      add_type(type, name, order, n_corners);
    for (std::size_t start = 0; start < tags.size(); start += n_nodes)
    {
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
    static const std::map<std::pair<int, int>, RawMesh::Shape> shapes{
        {{1, 2}, RawMesh::line},        {{2, 3}, RawMesh::triangle},   {{2, 4}, RawMesh::quadrilateral},
        {{3, 4}, RawMesh::tetrahedron}, {{3, 8}, RawMesh::hexahedron}, {{3, 6}, RawMesh::prism}};
    const auto shape = shapes.find({raw.dimension, n_corners});
    if (shape == shapes.end() || order < 1 || order > 10)
      throw InputError(fmt::format("cells of type '{}' are not supported", name));
    if (!type_numbers.emplace(type, raw.types.size()).second)
      return;
    raw.types.push_back(
        {shape->second, order,
         [type](const Matrix &points)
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
  RawMesh raw;
  std::unordered_map<std::size_t, int> node_numbers;
  std::map<std::vector<int>, std::size_t> cell_numbers;
  std::map<int, int> type_numbers;
};
} // namespace

Mesh read_gmsh(const std::string &bytes, const std::string &materials)
{
  // gmsh would run anything else as a script.
  const std::string head = boost::trim_left_copy(bytes.substr(0, 256));
  std::smatch format;
  if (!std::regex_search(head, format, std::regex(R"(^\$MeshFormat\s+([24])(?:\.\d)?\s+([01])\s)")))
    throw InputError("it does not start with '$MeshFormat' and version 2 or 4, as a gmsh mesh does");
  if (bytes.find("$EndElements") == std::string::npos)
    throw InputError("it breaks off before '$EndElements'");
  std::string tidy = boost::trim_left_copy(bytes);
  if (format[2] == "0")
  {
    std::replace(tidy.begin(), tidy.end(), '\r', '\n');
    tidy.erase(std::unique(tidy.begin(), tidy.end(),
                           [](const char a, const char b) { return a == '\n' && b == '\n'; }),
               tidy.end());
  }

  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const PrivateCopy copy(tidy);
  const GmshSession session;
  try
  {
    // In format 2 groups belong to elements, but gmsh hands them out by entity.
    const bool entities_are_groups = format[1] == "2";
    gmsh::option::setNumber("Mesh.SwitchElementTags", entities_are_groups ? 1 : 0);
    gmsh::merge(copy.path());
    return assemble_mesh(ModelReader(entities_are_groups).read(), materials);
  }
  catch (const std::string &message)
  {
    throw InputError("gmsh cannot read it: " + boost::replace_all_copy(message, copy.path(), "the file"));
  }
}
} // namespace dealnn
