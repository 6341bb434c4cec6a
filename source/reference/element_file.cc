// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/parameters/input_error.h>
#include <dealnn/reference/element_file.h>
#include <dealnn/reference/lagrange.h>

#include <nlohmann/json.hpp>

#include <ranges>
#include <unordered_map>

namespace dealnn
{
namespace
{
using Json = nlohmann::json;

/// By cell, and then by the centre's coordinates in it: an order that does not depend on how they were made.
std::vector<Index> in_file_order(const Topology &topology)
{
  std::vector<std::tuple<int, double, double, double, Index>> keys;
  for (Index element = 0; element < topology.elements.size(); ++element)
  {
    // The sum of the corners is exact, where their mean is not.
    const UnitPoint sum =
        unit_point(topology.placement(element).rows_to_cell(topology.unit.nodes(1)).colwise().sum().eval());
    keys.emplace_back(topology.elements[element].cell, sum[0], sum[1], sum[2], element);
  }
  std::ranges::sort(keys);
  return keys | std::views::elements<4> | std::ranges::to<std::vector>();
}

std::vector<double> by_rows(const Matrix &matrix)
{
  const Matrix transposed = matrix.transpose();
  return {transposed.data(), transposed.data() + transposed.size()};
}

void require_same_cells(const Json &cells, const Mesh &mesh)
{
  const std::string complaint = "its windows follow another mesh";
  require(cells.size() == mesh.cells.size(), complaint);
  for (const auto &[stored, cell] : std::views::zip(cells, mesh.cells))
  {
    const auto nodes = stored.get<std::vector<double>>();
    require(nodes.size() == cell.nodes.size() &&
                (Matrix::Map(nodes.data(), cell.nodes.cols(), cell.nodes.rows()) - cell.nodes.transpose())
                        .cwiseAbs()
                        .maxCoeff() <= 1e3 * mesh.box.resolution(),
            complaint);
  }
}
} // namespace

Json to_json(const ElementField &field)
{
  const Mesh &mesh = *field.mesh.domain->mesh();
  const Topology &topology = *field.mesh.topology;
  Json cells = Json::array();
  for (const Cell &cell : mesh.cells)
    cells.push_back(by_rows(cell.nodes));

  // Equal values are stored once, which needs no numbering, and so no other rank.
  std::unordered_map<double, int> numbers;
  std::vector<int> nodes;
  std::vector<double> parameters;
  for (const Index element : in_file_order(topology))
    for (const double value : field.values.col(element))
    {
      const auto [entry, is_new] = numbers.try_emplace(value, parameters.size());
      if (is_new)
        parameters.push_back(value);
      nodes.push_back(entry->second);
    }
  Json file{{"format", 1},       {"dimension", mesh.dimension()}, {"type", "windowed"},
            {"windows", "mesh"}, {"degree", field.degree},        {"simplices", mesh.unit().is_simplex}};
  file["components"] = field.n_components();
  file["cells"] = std::move(cells);
  file["refinement"] = by_rows(topology.record());
  file["nodes"] = nodes;
  file["parameters"] = parameters;
  return file;
}

bool has_mesh_windows(const Json &file)
{
  return file.contains("windows") && file["windows"] == "mesh";
}

std::shared_ptr<const ElementField> element_field_from_json(const Json &file, const Domain &domain,
                                                            const int n_components)
try
{
  require(file.at("format") == 1, "this release reads format 1 only");
  const Mesh *mesh = domain.mesh();
  require(mesh != nullptr && file.at("dimension") == mesh->dimension() &&
              file.at("simplices") == mesh->unit().is_simplex,
          "it was trained on another domain");
  require(file.value("components", 1) == n_components,
          std::format("the problem needs {} components", n_components));
  require_same_cells(file.at("cells"), *mesh);
  const Json &degree = file.at("degree");
  require(degree.is_number_integer() && degree >= 1 && degree <= max_mesh_degree,
          "its degree is out of range");

  const auto record = file.at("refinement").get<std::vector<double>>();
  const Index width = mesh->topology->record().cols();
  require(record.size() % width == 0, "its refinement breaks off");
  const ElementMesh elements(
      domain,
      mesh->topology->restored(Matrix::Map(record.data(), width, std::ssize(record) / width).transpose()));

  const auto nodes = file.at("nodes").get<std::vector<std::size_t>>();
  const auto parameters = file.at("parameters").get<std::vector<double>>();
  const Index n_local = n_components * mesh->unit().n_nodes(degree);
  require(nodes.size() == n_local * elements.size() && std::ranges::max(nodes) < parameters.size(),
          "its nodes do not match its elements and parameters");
  Matrix values(n_local, elements.size());
  for (auto node = nodes.begin(); const Index element : in_file_order(*elements.topology))
    for (double &value : values.col(element))
      value = parameters[*node++];
  // The bound rests on continuity, so that is not taken from the file.
  const LagrangeSpace space(elements, std::vector<int>(n_components, degree));
  const Matrix continuous = space.spread(space.unknowns_of(values));
  require((continuous - values).norm() <= 1e-12 * values.norm(), "its values jump between elements");
  return std::make_shared<ElementField>(elements, degree, continuous);
}
catch (const Json::exception &error)
{
  throw InputError(std::format("{:.300}", error.what()));
}
} // namespace dealnn
