// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "rough_tree.h"

namespace dealnn
{
/// The Gauss points that the boxes of a rough tree need. Enclosures ask for smaller boxes than polynomials
/// do, so boxes are joined where one grid is fine enough for all of them.
class Orders
{
public:
  /// The axes from `n_spatial` on are time.
  Orders(const Subject &subject, const RoughTree &rough, int n_spatial, double accuracy);

  /// A leaf's `degree` holds its order in time.
  Partition tree;
  /// The nodes that are split at a seam.
  std::set<int> seams;
  /// Whether the subject may break in space or has a very thin layer, and whether it has no rough part.
  bool is_sharp = false, is_tame = true;

private:
  struct Below
  {
    /// The shortest side along each axis of any box in which the subject varies.
    Eigen::Array4d sides = Eigen::Array4d::Constant(INFINITY);
    bool has_seam = false;
  };

  bool is_end(int source) const;
  void survey();
  void copy(int source, int node);
  void settle(int source, int node);
  /// Sets a leaf's orders from a grid of n points along each axis. Returns -1 if that resolves the subject,
  /// and otherwise the axis along which it falls shortest.
  int fit(int node, int n);

  const Subject &subject;
  const RoughTree &rough;
  int n_spatial, n_points;
  double accuracy, scale;
  /// The rounding errors in the present box: terms may cancel, as in a source that is derived.
  double noise = 0;
  std::vector<Below> below;
  int n_spare_splits = 200;
};
} // namespace dealnn
