// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/scan.h>

namespace dealnn
{
/// A k-d tree that is split until the subject's rough part is negligible in every leaf.
class RoughTree
{
public:
  /// A patch of the mesh on which the subject counts.
  struct Support
  {
    Support(const Mesh &mesh, const Patch &patch, bool with_normals);

    Patch patch;
    /// Around its points, and around its normals if they are wanted.
    Box box, normals;
  };
  using Supports = std::vector<std::shared_ptr<const Support>>;

  struct Setting
  {
    const Mesh &mesh;
    /// Whether the cells are boxes, whose rules follow leaves of any shape. Otherwise leaves stay stout.
    bool is_aligned;
    /// For faces, the axis that their normals are closest to. Otherwise -1.
    int across;
    double tolerance, end_time;
  };

  /// What the enclosures say of one node.
  struct Look
  {
    /// None in a box that lies outside the subject's places.
    Enclosures values;
    Supports supports;
    /// The box's share of the whole, and that times the rough part to the subject's power.
    double measure = 0, mass = 0;
    bool is_bounded = true, may_break = false, has_curved_faces = false;
    /// Where to split it next, or -1, and whether that is a seam.
    int axis = -1;
    double position = 0;
    bool is_seam = false;
  };

  RoughTree(const Subject &subject, Supports supports, const Setting &setting);

  /// The Lᵖ norm, to the power p, of the subject less its median. Only what is certain counts.
  double variation(double power) const;
  /// Whether a leaf's rough part is far below what could matter.
  bool is_tame(int leaf) const;
  bool is_flat(const int axis) const { return tree[0].box.side(axis) <= margin(axis); }

  Partition tree;
  std::vector<Look> looks;
  Box normals;
  bool is_complete = true;

private:
  double margin(int axis) const;
  void look_at(int node);
  void choose_split(int node, const Box &seen, unsigned axes, Enclosure::Seam seam);
  Supports narrowed(const Look &parent, const Box &box) const;
  /// Splits up to `most` of the leaves whose mass exceeds a limit, the worst first. False if there are none.
  bool split_worst(double limit, std::size_t most, bool with_unbounded);

  const Subject &subject;
  Setting setting;
  double threshold = 0;
};
} // namespace dealnn
