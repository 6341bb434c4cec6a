// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/domain/raw_mesh.h>
#include <dealnn/parameters/input_error.h>
#include <dealnn/parameters/text.h>

#include <boost/algorithm/string.hpp>
#include <boost/lexical_cast.hpp>

#include <regex>
#include <sstream>

namespace dealnn
{
namespace
{
/// deal.II's own reader takes only quadrilaterals and hexahedra, and loses the names.
class AbaqusReader
{
public:
  explicit AbaqusReader(const std::string &text)
  {
    std::istringstream stream(text);
    std::vector<std::string> cells;
    for (std::string line; std::getline(stream, line);)
    {
      ++line_number;
      boost::trim(line);
      if (line.empty() || boost::starts_with(line, "**"))
        continue;
      try
      {
        cells.append_range(split_list(line, ','));
        // An element's nodes may go on in the next line.
        if (line[0] == '*')
          read_keyword(std::exchange(cells, {}));
        else if (keyword != "*element" || cells.size() > n_nodes)
          read_data(std::exchange(cells, {}));
      }
      catch (const std::exception &error)
      {
        throw InputError(std::format("line {}: {}", line_number,
                                     dynamic_cast<const InputError *>(&error) != nullptr
                                         ? error.what()
                                         : "a number is missing, malformed or undefined"));
      }
    }
    if (!cells.empty())
      throw InputError("it breaks off within an element");
  }

  RawMesh finish()
  {
    for (int shape = RawMesh::line; shape <= RawMesh::prism; ++shape)
      raw.types.push_back({static_cast<RawMesh::Shape>(shape), 1, {}});
    for (const auto &entry : elements)
      raw.dimension = std::max(raw.dimension, dimension_of(entry.second));
    for (const auto &[number, element] : elements)
      if (dimension_of(element) == raw.dimension)
        raw.elements.push_back(element);
      else if (dimension_of(element) == raw.dimension - 1)
        add_face(element.nodes, element.groups);
    raw.face_names = raw.cell_names;
    return std::move(raw);
  }

private:
  static int dimension_of(const RawMesh::Element &element)
  {
    return element.type == RawMesh::line ? 1 : (element.type <= RawMesh::quadrilateral ? 2 : 3);
  }

  void add_face(std::vector<int> corners, const std::set<int> &its_groups)
  {
    std::ranges::sort(corners);
    raw.face_groups[corners].insert_range(its_groups);
  }

  /// As in deal.II, the sets SS7 and EB7 also have the number 7.
  int group_named(const std::string &name)
  {
    constexpr int first_unnumbered = 100000; // Past all numbers of five digits.
    std::smatch digits;
    const std::string key = folded(name);
    const int number = std::regex_match(key, digits, std::regex(R"((?:ss|eb)(\d{1,5}))"))
                           ? std::stoi(digits[1])
                           : first_unnumbered + static_cast<int>(groups.size());
    const int group = groups.emplace(key, number).first->second;
    raw.cell_names.emplace(group, name);
    return group;
  }

  void read_keyword(const std::vector<std::string> &cells)
  {
    keyword = folded(cells.at(0));
    options.clear();
    for (const std::string &cell : cells)
    {
      const std::vector<std::string> pair = split_list(cell, '=');
      options[folded(pair.at(0))] = pair.back();
    }
    if (keyword == "*include" || (keyword == "*instance" && std::exchange(has_instance, true)))
      throw InputError("included files and several instances are not supported");
    if (keyword != "*element")
      return;
    const std::string type = folded(options["type"]);
    std::smatch parts;
    const bool is_known = std::regex_match(
        type, parts, std::regex(R"((?:(t[23]d|dc1d)|(d?c3d)|cps|cpe|cax|dc2d|m3d|s)(\d\d?)[a-z]*)"));
    const auto found =
        is_known
            ? RawMesh::shapes.find({parts[1].matched ? 1 : (parts[2].matched ? 3 : 2), std::stoi(parts[3])})
            : RawMesh::shapes.end();
    if (found == RawMesh::shapes.end())
      throw InputError(std::format(
          "elements of type '{:.20}' are not supported; use linear ones, or a .msh file", options["type"]));
    shape = found->second;
    n_nodes = found->first.second;
  }

  void join(const int element, const std::string &set)
  {
    elements.at(element).groups.insert(group_named(set));
    members[folded(set)].push_back(element);
  }

  std::vector<int> elements_named(const std::string &name) const
  {
    return members.count(folded(name)) != 0 ? members.at(folded(name))
                                            : std::vector{boost::lexical_cast<int>(name)};
  }

  void read_surface(const std::vector<std::string> &cells)
  {
    using Faces = std::vector<std::vector<int>>;
    static const std::vector<Faces> corners{
        {{0}, {1}},
        {{0, 1}, {1, 2}, {2, 0}},
        {{0, 1}, {1, 2}, {2, 3}, {3, 0}},
        {{0, 1, 2}, {0, 3, 1}, {1, 3, 2}, {2, 3, 0}},
        {{0, 1, 2, 3}, {4, 7, 6, 5}, {0, 4, 5, 1}, {1, 5, 6, 2}, {2, 6, 7, 3}, {3, 7, 4, 0}},
        {{0, 1, 2}, {3, 5, 4}, {0, 3, 4, 1}, {1, 4, 5, 2}, {2, 5, 3, 0}}};
    for (const int number : elements_named(cells.at(0)))
    {
      const RawMesh::Element &element = elements.at(number);
      std::vector<int> face = corners[element.type].at(boost::lexical_cast<int>(cells.at(1).substr(1)) - 1);
      for (int &corner : face)
        corner = element.nodes[corner];
      add_face(face, {group_named(options["name"])});
    }
  }

  void read_data(const std::vector<std::string> &cells)
  {
    const auto whole = [&](const std::size_t i) { return boost::lexical_cast<int>(cells.at(i)); };
    if (keyword == "*node")
    {
      node_numbers[whole(0)] = static_cast<int>(raw.nodes.size());
      raw.nodes.emplace_back();
      for (std::size_t axis = 1; axis < std::min<std::size_t>(cells.size(), 4); ++axis)
        raw.nodes.back().at(axis - 1) = boost::lexical_cast<double>(cells[axis]);
    }
    else if (keyword == "*element")
    {
      const auto [entry, is_new] = elements.emplace(whole(0), RawMesh::Element{shape, {}, {}});
      if (!is_new)
        throw InputError("this element's number is already in use");
      for (std::size_t i = 1; i <= n_nodes; ++i)
        entry->second.nodes.push_back(node_numbers.at(whole(i)));
      if (options.count("elset") != 0)
        join(whole(0), options["elset"]);
    }
    else if (keyword == "*elset" && options.count("generate") != 0)
      for (long element = whole(0); element <= whole(1);
           element += std::max(1, cells.size() > 2 ? whole(2) : 1))
        join(static_cast<int>(element), options["elset"]);
    else if (keyword == "*elset")
      for (const std::string &cell : cells)
        for (const int element : elements_named(cell))
          join(element, options["elset"]);
    else if (keyword == "*surface" && folded(options["type"]) != "node")
      read_surface(cells);
  }

  RawMesh raw;
  int line_number = 0;
  std::string keyword;
  std::map<std::string, std::string> options;
  RawMesh::Shape shape = RawMesh::line;
  std::size_t n_nodes = 0;
  bool has_instance = false;
  std::map<int, int> node_numbers;
  std::map<int, RawMesh::Element> elements;
  std::map<std::string, int> groups;
  std::map<std::string, std::vector<int>> members;
};
} // namespace

Mesh read_abaqus(const std::string &text, const std::string &materials)
{
  return assemble_mesh(AbaqusReader(text).finish(), materials);
}
} // namespace dealnn
