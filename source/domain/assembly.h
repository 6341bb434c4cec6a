// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/raw_mesh.h>

namespace dealnn
{
/// Gives each distinct set of groups an id, and each group's number and name the ids that it is part of.
class GroupIds
{
public:
  explicit GroupIds(const std::map<int, std::string> &labels) : labels(labels) {}

  int operator()(const std::set<int> &groups)
  {
    const auto [entry, is_new] = ids.try_emplace(groups, ids.size());
    if (is_new)
      for (const int group : groups.empty() ? std::set<int>{0} : groups)
      {
        names[std::to_string(group)].insert(entry->second);
        if (labels.count(group) != 0)
          names[labels.at(group)].insert(entry->second);
      }
    return entry->second;
  }

  Names names;

private:
  const std::map<int, std::string> &labels;
  std::map<std::set<int>, int> ids;
};

/// The cells that a mesh keeps of a file's, with their materials.
using KeptElements = std::vector<std::pair<const RawMesh::Element *, int>>;

/// Throws an InputError if the columns, the edges of the element's cell, span no volume.
void require_volume(const RawMesh &raw, const RawMesh::Element &element, const Matrix &edges);

/// The positions of the element's nodes, a row for each.
Matrix nodes_of(const RawMesh &raw, const RawMesh::Element &element);

Mesh assemble_simplices(const RawMesh &raw, const KeptElements &kept, GroupIds &boundaries);

/// Splits cells until all are hypercubes, and orients them.
Mesh assemble_cubes(const RawMesh &raw, const KeptElements &kept, GroupIds &boundaries);
} // namespace dealnn
