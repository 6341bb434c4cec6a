// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/conjugate_gradients.h>
#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/parallel.h>
#include <dealnn/equations/poisson/bound/flux_system.h>

#include <Eigen/LU>

#include <ranges>

namespace dealnn
{
namespace
{
/// The iteration ends when it would lower the squared bound by less than this share.
constexpr double futile_share = 0.03;

bool hangs(const Side &side)
{
  return std::ranges::any_of(side.runs, [](const Side::Run &run) { return std::abs(run.to - run.from) < 1; });
}

/// Which part of the coarser face a hanging side is.
int part_of(const Side &side, const int dimension)
{
  int part = 0;
  for (int axis = 0; axis < dimension; ++axis)
    if (const Side::Run &run = side.runs.at(axis); axis != side.face / 2 && run.from + run.to > 1)
      part += 1 << (run.axis - (run.axis > side.neighbour_face / 2 ? 1 : 0));
  return part;
}

/// Takes the totals through a face's parts, and further unknowns that change none of them, to its moments.
Matrix moments_from_parts(const FluxBasis &basis)
{
  const int d = basis.unit.dimension;
  Matrix totals(basis.n_face, 1 << (d - 1));
  for (int part = 0; part < totals.cols(); ++part)
  {
    Side side;
    for (int axis = 1; axis < d; ++axis)
    {
      const double from = 0.5 * ((part >> (axis - 1)) % 2);
      side.runs.at(axis) = {axis, from, from + 0.5};
    }
    totals.col(part) = basis.transfer(side).row(0);
  }
  Matrix rows(basis.n_face, basis.n_face), inverse = Matrix::Identity(basis.n_face, basis.n_face);
  rows.topRows(totals.cols()) = totals.transpose();
  rows.bottomRows(basis.n_face - totals.cols()) = complement(totals).transpose();
  DenseLu(rows).solve_in_place(inverse);
  return inverse;
}

void multiply_by(const FluxSystem::Element &element, VectorView values)
{
  thread_local Eigen::VectorXf x, y;
  // Single precision has too small a range for some units.
  const double size = values.cwiseAbs().maxCoeff() + 1e-300;
  x = (values * (1 / size)).cast<float>();
  y.setZero(x.size());
  multiply_symmetric(element.matrix, x.data(), y.data());
  values = size * element.scale * y.cast<double>();
}
} // namespace

FluxSystem::FluxSystem(const ElementMesh &mesh, const FluxBasis &basis,
                       const std::function<bool(int)> &is_open, const std::function<bool(Index)> &may_react)
  : elements(mesh.size()), exchanges(mesh.topology->sides.size()), mesh(mesh), basis(basis), n(basis.n_face),
    connections(mesh.size() * basis.traces.size()), face_of(exchanges.size(), -1),
    reaction_link(mesh.size(), -1)
{
  add_inner_faces();
  for (const auto &[number, side] : std::views::enumerate(mesh.topology->sides))
    if (side.neighbour < 0 && is_open(static_cast<int>(number)))
    {
      face_of[number] = connection(side.element, side.face).face = static_cast<int>(faces.size());
      faces.emplace_back(links.size(), 1);
      links.push_back({side.element, FluxNetwork::ground});
    }
  n_face_links = std::ssize(links);
  for (int element = 0; element < mesh.size(); ++element)
    if (may_react(element))
    {
      reaction_link[element] = static_cast<int>(links.size());
      links.push_back({element, FluxNetwork::ground});
    }
  unknowns.setZero(n * std::ssize(faces) + std::ssize(links) - n_face_links);
  local_forces.resize(basis.n_traces + 1, mesh.size());
}

FluxSystem::Connection &FluxSystem::connection(const Index element, const int face)
{
  return connections[element * basis.traces.size() + basis.unit.face_index(face)];
}

std::span<const FluxSystem::Connection> FluxSystem::connections_of(const Index element) const
{
  return std::span(connections).subspan(element * basis.traces.size(), basis.traces.size());
}

void FluxSystem::add_inner_faces()
{
  const int d = basis.unit.dimension;
  for (const Side &side : mesh.topology->sides)
  {
    if (side.neighbour < 0)
      continue;
    const bool is_part = hangs(side);
    if (is_part && from_parts.size() == 0)
      from_parts = moments_from_parts(basis);
    Connection &outer = connection(side.neighbour, side.neighbour_face),
               &own = connection(side.element, side.face);
    if (outer.face < 0)
    {
      outer = {static_cast<int>(faces.size()), is_part ? &from_parts : nullptr};
      faces.emplace_back(links.size(), is_part ? 1 << (d - 1) : 1);
      links.resize(links.size() + faces.back().n_links);
    }
    links[faces[outer.face].first_link + (is_part ? part_of(side, d) : 0)] = {side.neighbour, side.element};
    own = {outer.face, nullptr, -1};
    if (basis.unit.is_simplex)
      continue;
    Matrix &transfer = transfers[{side.face, side.neighbour_face, side.runs}];
    if (transfer.size() == 0)
      transfer = is_part ? Matrix(-basis.transfer(side) * from_parts) : Matrix(-basis.transfer(side));
    own.transfer = (-transfer).isIdentity(1e-10) ? nullptr : &transfer;
  }
}

void FluxSystem::gather(const Index element, const Vector &values, VectorView result) const
{
  for (Index start = 0; const auto &[face, transfer, sign, energy] : connections_of(element))
  {
    auto own = result.segment(std::exchange(start, start + n), n);
    if (face < 0)
      own.setZero();
    else if (transfer != nullptr)
      own = transfer->lazyProduct(values.segment(face * n, n));
    else
      own = sign * values.segment(face * n, n);
  }
  if (result.size() > basis.n_traces)
    result[basis.n_traces] = values.end()[reaction_link[element] - std::ssize(links)];
}

Vector FluxSystem::outflows(const Index element) const
{
  Vector result(elements[element].fixed.size());
  gather(element, unknowns, result);
  return result + elements[element].fixed;
}

Vector FluxSystem::sum_forces(const Vector &values,
                              const std::function<void(Index, VectorView)> &to_forces) const
{
  for_own_indices(mesh.size(),
                  [&](const Index element)
                  {
                    auto own = local_forces.col(element).head(elements[element].fixed.size());
                    gather(element, values, own);
                    to_forces(element, own);
                    for (Index start = 0;
                         const auto &[face, transfer, sign, energy] : connections_of(element))
                    {
                      auto part = own.segment(std::exchange(start, start + n), n);
                      if (transfer != nullptr)
                        part = transfer->transpose().lazyProduct(part).eval();
                      else
                        part *= sign;
                      if (energy != nullptr)
                        part += energy->lazyProduct(values.segment(face * n, n));
                    }
                  });
  Vector sum = Vector::Zero(values.size());
  for (auto [element, last] = own_share(mesh.size()); element < last; ++element)
  {
    for (const auto &[index, own] : std::views::enumerate(connections_of(element)))
      if (own.face >= 0)
        sum.segment(own.face * n, n) += local_forces.col(element).segment(index * n, n);
    if (elements[element].fixed.size() > basis.n_traces)
      sum.end()[reaction_link[element] - std::ssize(links)] = local_forces(basis.n_traces, element);
  }
  sum_over_ranks(sum);
  return sum;
}

// Each face by itself takes the flux that is nearest to what its elements prefer.
void FluxSystem::average()
{
  blocks.setZero(n * n, std::ssize(faces));
  Vector conductances = Vector::Zero(std::ssize(links));
  Matrix block;
  for (auto [element, last] = own_share(mesh.size()); element < last; ++element)
  {
    const Element &own = elements[element];
    for (const auto &[index, to] : std::views::enumerate(connections_of(element)))
    {
      if (to.face < 0)
        continue;
      block = own.scale * own.matrix.block(index * n, index * n, n, n).cast<double>();
      const Vector force = block.lazyProduct((own.preferred - own.fixed).segment(index * n, n).eval());
      unknowns.segment(to.face * n, n) +=
          to.transfer != nullptr ? Vector(to.transfer->transpose() * force) : to.sign * force;
      if (to.transfer != nullptr)
        block = congruent(block, *to.transfer);
      if (to.energy != nullptr)
        block += *to.energy;
      blocks.col(to.face) += Vector::Map(block.data(), n * n);
    }
    if (own.fixed.size() > basis.n_traces)
      conductances[reaction_link[element]] = 1 / (own.scale * own.matrix(basis.n_traces, basis.n_traces));
  }
  sum_over_ranks(blocks, unknowns, conductances);

  const auto invert = [&](const Index face)
  {
    const auto [first_link, m] = faces[face];
    auto own = Matrix::Map(&blocks(0, face), n, n);
    auto values = unknowns.segment(face * n, n);
    if (own(0, 0) == 0)
      return;
    Matrix factor = own, inverse = Matrix::Identity(n, n);
    if (!factor_cholesky(factor))
      throw std::domain_error("an element is too distorted for the equilibrated flux");
    solve_cholesky(factor, values);
    solve_cholesky(factor, inverse);
    const Matrix among_links = inverse.topLeftCorner(m, m).inverse(),
                 lifts = inverse.leftCols(m).lazyProduct(among_links);
    conductances.segment(first_link, m) = among_links.diagonal().cwiseInverse();
    own = inverse - lifts.lazyProduct(inverse.topRows(m));
    own.leftCols(m) = lifts;
    own.topRows(m).setIdentity();
  };
  on_each_rank([&] { for_each_index(std::ssize(faces), invert); });
  for (const auto &[link, conductance] : std::views::zip(links, conductances))
    link.conductance = conductance;
  network.emplace(mesh, links);
}

void FluxSystem::add_currents(const Vector &currents, Vector &values) const
{
  for (const auto &[number, face] : std::views::enumerate(faces))
    for (Index i = 0; i < face.n_links; ++i)
      values.segment(number * n, n) += currents[face.first_link + i] * blocks.col(number).segment(i * n, n);
  values.tail(currents.size() - n_face_links) += currents.tail(currents.size() - n_face_links);
}

Vector FluxSystem::preconditioned(const Vector &residual) const
{
  Vector forces(links.size()), move = Vector::Zero(residual.size());
  for_each_index(
      std::ssize(faces),
      [&](const Index face)
      {
        const auto [first_link, m] = faces[face];
        auto own = move.segment(face * n, n);
        own = Matrix::Map(&blocks(0, face), n, n).transpose().lazyProduct(residual.segment(face * n, n));
        forces.segment(first_link, m) = own.head(m);
        own.head(m).setZero();
      });
  forces.tail(forces.size() - n_face_links) = residual.tail(forces.size() - n_face_links);
  add_currents(network->circulation(forces), move);
  return move;
}

Matrix FluxSystem::surplus_shares() const
{
  Matrix shares = Matrix::Zero(basis.unit.n_nodes(1), mesh.size());
  for_own_indices(mesh.size(),
                  [&](const Index element)
                  {
                    const Element &own = elements[element];
                    Vector flows(own.fixed.size());
                    gather(element, unknowns, flows);
                    auto column = shares.col(element) = own.demand_shares;
                    double surplus = own.demand - (flows.size() > basis.n_traces ? flows[basis.n_traces] : 0);
                    for (const auto &[index, trace] : std::views::enumerate(basis.traces))
                    {
                      column -= trace.to_hats.lazyProduct(flows.segment(index * n, n));
                      surplus -= flows[index * n] + own.fixed[index * n];
                    }
                    column.array() += (surplus - column.sum()) / static_cast<double>(column.size());
                  });
  sum_over_ranks(shares);
  return shares;
}

void FluxSystem::solve(const double other_energy)
{
  for (const auto &[side, exchange] : std::views::zip(mesh.topology->sides, exchanges))
    if (exchange.outflows.size() > 0)
    {
      connection(side.element, side.face).transfer = &exchange.outflows;
      connection(side.element, side.face).energy = &exchange.energy;
    }
  average();
  add_currents(network->draining(surplus_shares()), unknowns);

  Vector energies = Vector::Zero(mesh.size());
  const Vector gradient = sum_forces(unknowns,
                                     [&](const Index element, VectorView values)
                                     {
                                       const Element &own = elements[element];
                                       const Vector change = values = values + own.fixed - own.preferred;
                                       multiply_by(own, values);
                                       values += own.gradient;
                                       energies[element] = change.dot(values + own.gradient) + own.constant;
                                     });
  const double energy = std::max(0., summed_over_ranks(energies.sum()));
  const auto product = [&](const Vector &values)
  {
    return sum_forces(values, [&](const Index element, const VectorView &own)
                      { multiply_by(elements[element], own); });
  };
  constexpr double least_share = 1e-4; // Of the gain, since the energy that is left may cancel to zero.
  unknowns -= conjugate_gradients(
      product, [&](const Vector &residual) { return preconditioned(residual); }, gradient,
      [&](const double gained, const double left)
      { return left <= futile_share * (other_energy + std::max(energy - gained, least_share * gained)); });
  // Rounding, and the quadrature's share in the first balance, leave a little.
  add_currents(network->draining_exactly(surplus_shares().colwise().sum()), unknowns);
}
} // namespace dealnn
