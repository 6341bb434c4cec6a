// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/reference/lagrange.h>

namespace dealnn
{
/// The total fluxes between elements, as currents in a network of resistors. All its solves are on the few
/// elements around one vertex, so their cost is linear.
class FluxNetwork
{
public:
  /// Through a Dirichlet or Robin face, or into a reaction.
  static constexpr int ground = -1;

  struct Link
  {
    int from, to;
    /// May be zero.
    double conductance = 0;
  };

  FluxNetwork(const ElementMesh &mesh, std::vector<Link> links);

  /// The sum over the vertices of the currents that a force on each link drives around them. They leave every
  /// element in balance.
  Vector circulation(const Vector &forces) const;

  /// Currents that carry off each element's surplus. It is given in shares for the element's vertices, which
  /// should sum to zero around each vertex that has no ground.
  Vector draining(const Matrix &shares) const;

  /// The same for any surplus, along the paths of least resistance to the ground. Without a ground, the sum
  /// stays in the first element.
  Vector draining_exactly(Vector surplus) const;

private:
  struct Patch
  {
    std::vector<int> elements;
    /// Each link's number, and its ends among those elements.
    std::vector<std::array<int, 3>> links;
    /// Cholesky's, of the conductances between the elements.
    Matrix factor;
    Index first_current = 0;
  };

  void connect(Patch &patch) const;
  Vector sum_of_patches(const Vector *forces, const std::vector<Vector> *surpluses) const;

  LagrangeSpace hats;
  std::vector<Link> links;
  std::vector<std::vector<int>> links_of;
  std::vector<Patch> patches;
  Index n_currents = 0;
};
} // namespace dealnn
