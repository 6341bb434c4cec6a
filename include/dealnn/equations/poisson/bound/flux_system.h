// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/equations/poisson/bound/flux_basis.h>
#include <dealnn/equations/poisson/bound/flux_network.h>

namespace dealnn
{
/// Chooses the fluxes through the faces so that each element is in balance and the sum of the elements'
/// energies is nearly least. Every iterate is in balance, so stopping early only costs sharpness.
///
/// A face's unknowns are the moments of σ·n. Where nodes hang they belong to the coarser side, so that σ·n
/// matches exactly, and the first few are then the totals through the finer sides.
class FluxSystem
{
public:
  /// An element's outflows are the moments of σ·n on its faces and, if it has a reaction, what that takes.
  struct Element
  {
    /// The energy is δᵀ(scale * matrix)δ + 2 gradientᵀδ + constant, where δ = outflows − preferred.
    Eigen::MatrixXf matrix;
    double scale = 1, constant = 0;
    Vector gradient, preferred;
    /// The outflows when all unknowns are zero.
    Vector fixed;
    /// What the totals of the outflows must sum to, and how that divides among the vertices' hats if the
    /// unknowns are zero.
    double demand = 0;
    Vector demand_shares;
  };

  /// On a Robin face the outflows are `outflows` times the unknowns, whose energy is added.
  struct Exchange
  {
    Matrix outflows, energy;
  };

  /// The first function says which outer sides have unknowns, the second which elements may have a reaction.
  FluxSystem(const ElementMesh &mesh, const FluxBasis &basis, const std::function<bool(int)> &is_open,
             const std::function<bool(Index)> &may_react);

  /// `other_energy` is what the bound holds beside this energy: it need not fall far below that.
  void solve(double other_energy);

  Vector outflows(Index element) const;
  Vector unknowns_on(const int side) const { return unknowns.segment(face_of[side] * n, n); }

  /// Each rank sets its own elements' before the solve. Exchanges go by side, and are empty elsewhere.
  std::vector<Element> elements;
  std::vector<Exchange> exchanges;

private:
  /// How an element's outflows through one of its faces follow from the unknowns.
  struct Connection
  {
    int face = -1;
    /// Null for the sign alone.
    const Matrix *transfer = nullptr;
    double sign = 1;
    const Matrix *energy = nullptr;
  };

  struct Face
  {
    int first_link, n_links;
  };

  Connection &connection(Index element, int face);
  std::span<const Connection> connections_of(Index element) const;
  void add_inner_faces();
  /// The linear part of `outflows`.
  void gather(Index element, const Vector &values, VectorView result) const;
  /// The sum over all elements of the adjoint of that, for `forces(element, gathered values)`, plus the
  /// exchanges' energies times the values.
  Vector sum_forces(const Vector &values, const std::function<void(Index, VectorView)> &to_forces) const;
  void average();
  Vector preconditioned(const Vector &residual) const;
  void add_currents(const Vector &currents, Vector &values) const;
  Matrix surplus_shares() const;

  const ElementMesh &mesh;
  const FluxBasis &basis;
  /// The unknowns of a face.
  Index n;
  std::vector<Connection> connections;
  std::vector<Face> faces;
  std::vector<int> face_of;
  /// Each element's link to its reaction, or -1. These links and their unknowns follow the faces'.
  std::vector<int> reaction_link;
  Index n_face_links = 0;
  std::vector<FluxNetwork::Link> links;
  std::map<std::tuple<int, int, std::array<Side::Run, 3>>, Matrix> transfers;
  Matrix from_parts;
  /// For each face, a square matrix. Its first columns are the unknowns of least energy for a unit current in
  /// each link, and the others hold the inverse of the energy among the unknowns that carry no current.
  Matrix blocks;
  std::optional<FluxNetwork> network;
  Vector unknowns;
  mutable Matrix local_forces;
};
} // namespace dealnn
