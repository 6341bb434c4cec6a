// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/limits.h>
#include <dealnn/space/space.h>

#include <filesystem>

namespace dealnn
{
/// A space for each region, with the parameters that pick a function from it.
class Network : public Field
{
public:
  using Spaces = std::vector<std::shared_ptr<const Space>>;

  /// Starts from the spaces' initial parameters.
  explicit Network(Spaces spaces, const RandomStream &stream = RandomStream());

  Matrix evaluate(const Points &points, Channels::Kind kind) const override;
  bool is_piecewise() const override { return spaces.size() > 1; }

  const Space &space(const int region = 0) const { return *spaces[is_piecewise() ? region : 0]; }
  Index start(const int region) const { return starts[is_piecewise() ? region : 0]; }
  Partitions partitions() const;
  /// Finer ones for a net, which can bend between the points that it was trained on.
  Partitions partitions_for_judging() const
  {
    return partitions().enriched(space().is_linear() ? 1 : 1.4, 0);
  }
  void add_constant(int component, double constant);

  /// A tape for other parameters. On an interface its jet has the region's channels, then the neighbour's.
  std::unique_ptr<Tape> record(const Vector &other_parameters, const Points &points,
                               Channels::Kind kind) const;

  Spaces spaces;
  Vector parameters;

private:
  std::vector<Index> starts;
};

/// The contents of network.json.
nlohmann::json to_json(const Network &network);

/// Throws an InputError if it is no network.json of this or an earlier release.
Network network_from_json(const nlohmann::json &file);
} // namespace dealnn
