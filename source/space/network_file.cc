// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/parameters/keys.h>
#include <dealnn/space/layered.h>
#include <dealnn/space/network.h>
#include <dealnn/space/windowed.h>

#include <nlohmann/json.hpp>

namespace dealnn
{
namespace
{
using Json = nlohmann::json;
constexpr int format_version = 1;

Json list_of(const ConstVectorView &numbers)
{
  return std::vector(numbers.begin(), numbers.end());
}

Vector numbers_at(const Json &parent, const std::string &name, const Index count)
{
  const auto numbers = parent.at(name).get<std::vector<double>>();
  require(numbers.size() == count, std::format("'{}' has {} numbers, not {}", name, numbers.size(), count));
  return Vector::Map(numbers.data(), count);
}

int integer_at(const Json &parent, const std::string &name, const int least, const int most)
{
  const Json &value = parent.at(name);
  require(value.is_number_integer() && value >= least && value <= most,
          std::format("'{}' is not a whole number from {} to {}", name, least, most));
  return value;
}

Box box_at(const Json &parent, const int dimension)
{
  Box box{numbers_at(parent, "lower", dimension), numbers_at(parent, "upper", dimension)};
  require((box.upper - box.lower).minCoeff() > 0 && std::isfinite(box.longest_side()), "a box is empty");
  return box;
}

std::shared_ptr<const Space> windowed_space(const Json &piece, Layout layout)
{
  // In a file without this list, the last of several components has the lower degree.
  layout.lowered =
      piece.value("lowered", std::vector(layout.n_components > 1 ? 1 : 0, layout.n_components - 1));
  require(layout.dimension() <= 4, "windows have at most four axes");
  std::vector<Window> windows;
  for (const Json &window : piece.at("windows"))
    windows.push_back(
        {box_at(window, layout.dimension()), integer_at(window, "degree", 0, WindowedSpace::max_degree)});
  require(!windows.empty() && windows.size() <= piece.at("parameters").size(),
          "the windows do not match the parameters");
  return std::make_shared<WindowedSpace>(layout, std::move(windows), choice_named<Step>(piece.at("step")));
}

std::shared_ptr<const Space> space_of(const Json &piece, const int dimension)
{
  const Layout layout{box_at(piece, dimension), integer_at(piece, "components", 1, max_components),
                      piece.at("has_time").get<bool>(), piece.at("periodic").get<std::vector<int>>()};
  require(!layout.has_time || dimension > 1, "time is the only axis");
  const std::string type = piece.at("type");
  if (type == "windowed")
    return windowed_space(piece, layout);
  require(type == "shallow" || type == "dense" || type == "residual",
          "a network of type '" + type + "' cannot be trained");
  const Architecture architecture{integer_at(piece, "width", 1, 4096), integer_at(piece, "depth", 1, 64),
                                  type == "residual", choice_named<Activation>(piece.at("activation"))};
  return std::make_shared<LayeredSpace>(layout, architecture,
                                        numbers_at(piece, "output_scales", layout.n_components));
}
} // namespace

Json to_json(const Network &network)
{
  Json pieces;
  for (int region = 0; region < network.spaces.size(); ++region)
  {
    const Space &space = network.space(region);
    Json piece = space.describe();
    piece.update(
        {{"lower", list_of(space.layout.box.lower)},
         {"upper", list_of(space.layout.box.upper)},
         {"components", space.layout.n_components},
         {"has_time", space.layout.has_time},
         {"periodic", space.layout.periodic},
         {"parameters", list_of(network.parameters.segment(network.start(region), space.n_parameters()))}});
    pieces.push_back(std::move(piece));
  }
  return {{"format", format_version},
          {"dimension", network.space().layout.dimension()},
          {"pieces", std::move(pieces)}};
}

Network network_from_json(const Json &file)
try
{
  require(file.at("format") == format_version,
          std::format("this release reads format {} only", format_version));
  require(file.contains("pieces") && file["pieces"].is_array() && !file["pieces"].empty(),
          "it holds no trainable network");
  Network::Spaces spaces;
  std::vector<Vector> parameters;
  for (const Json &piece : file["pieces"])
  {
    spaces.push_back(space_of(piece, integer_at(file, "dimension", 1, 100)));
    parameters.push_back(numbers_at(piece, "parameters", spaces.back()->n_parameters()));
  }
  Network network(spaces);
  for (int region = 0; region < spaces.size(); ++region)
    network.parameters.segment(network.start(region), parameters[region].size()) = parameters[region];
  return network;
}
catch (const Json::exception &error)
{
  throw InputError(std::format("{:.300}", error.what()));
}
} // namespace dealnn
