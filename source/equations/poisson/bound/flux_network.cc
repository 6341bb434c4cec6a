// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/parallel.h>
#include <dealnn/equations/poisson/bound/flux_network.h>

#include <queue>
#include <ranges>

namespace dealnn
{
FluxNetwork::FluxNetwork(const ElementMesh &mesh, std::vector<Link> the_links)
  : hats(mesh, 1), links(std::move(the_links)), links_of(mesh.size()), patches(hats.n_unknowns())
{
  for (int number = 0; number < links.size(); ++number)
    for (const int end : {links[number].from, links[number].to})
      if (end != ground && links[number].conductance > 0)
        links_of[end].push_back(number);
  for (int element = 0; element < mesh.size(); ++element)
    for (const int vertex : hats.dependence(element).unknowns)
      patches[vertex].elements.push_back(element);
  for_own_indices(std::ssize(patches), [&](const Index vertex) { connect(patches[vertex]); });
  for (Patch &patch : patches)
    patch.first_current = std::exchange(n_currents, n_currents + std::ssize(patch.links));
}

void FluxNetwork::connect(Patch &patch) const
{
  const Index n = std::ssize(patch.elements);
  Matrix &matrix = patch.factor = Matrix::Zero(n, n);
  bool is_grounded = false;
  for (int from = 0; from < n; ++from)
    for (const int number : links_of[patch.elements[from]])
    {
      const Link &link = links[number];
      const auto found = std::ranges::lower_bound(patch.elements, link.to);
      if (link.from != patch.elements[from] ||
          (link.to != ground && (found == patch.elements.end() || *found != link.to)))
        continue;
      const int to = link.to == ground ? ground : static_cast<int>(found - patch.elements.begin());
      patch.links.push_back({number, from, to});
      matrix(from, from) += link.conductance;
      is_grounded = is_grounded || to == ground;
      if (to == ground)
        continue;
      matrix(to, to) += link.conductance;
      matrix(std::max(from, to), std::min(from, to)) -= link.conductance;
    }
  constexpr double ridge = 1e-13; // Bodies may touch at just this vertex, or a ground be all but cut off.
  Index best = 0;
  const double largest = matrix.diagonal().maxCoeff(&best);
  matrix.diagonal() = (matrix.diagonal().array() > 0).select((1 + ridge) * matrix.diagonal().array(), 1);
  matrix(best, best) += is_grounded ? 0 : largest;
  if (!factor_cholesky(matrix))
    throw std::domain_error("an element is too distorted for the equilibrated flux");
}

Vector FluxNetwork::sum_of_patches(const Vector *forces, const std::vector<Vector> *surpluses) const
{
  Vector currents(n_currents), sum = Vector::Zero(std::ssize(links));
  const auto solve = [&](const Index vertex)
  {
    const Patch &patch = patches[vertex];
    auto own = currents.segment(patch.first_current, std::ssize(patch.links));
    Vector levels = surpluses != nullptr ? (*surpluses)[vertex] : Vector::Zero(patch.factor.rows());
    for (Index i = 0; const auto &[number, from, to] : patch.links)
    {
      const double driven = own[i++] = forces != nullptr ? links[number].conductance * (*forces)[number] : 0;
      levels[from] -= driven;
      if (to != ground)
        levels[to] += driven;
    }
    patch.factor.triangularView<Eigen::Lower>().solveInPlace(levels);
    patch.factor.triangularView<Eigen::Lower>().transpose().solveInPlace(levels);
    for (Index i = 0; const auto &[number, from, to] : patch.links)
      own[i++] += links[number].conductance * (levels[from] - (to == ground ? 0 : levels[to]));
  };
  for_own_indices(std::ssize(patches), solve);
  for (Index i = 0; const Patch &patch : patches)
    for (const auto &link : patch.links)
      sum[link[0]] += currents[i++];
  sum_over_ranks(sum);
  return sum;
}

Vector FluxNetwork::circulation(const Vector &forces) const
{
  return sum_of_patches(&forces, nullptr);
}

Vector FluxNetwork::draining(const Matrix &shares) const
{
  std::vector<Vector> surpluses;
  surpluses.reserve(patches.size());
  for (const Patch &patch : patches)
    surpluses.emplace_back(patch.elements.size());
  std::vector<Index> n_filled(patches.size());
  for (Index element = 0; element < shares.cols(); ++element)
  {
    const auto [vertices, expansion] = hats.dependence(element);
    const Vector own =
        expansion.size() == 0 ? Vector(shares.col(element)) : expansion.transpose() * shares.col(element);
    for (const auto &[vertex, share] : std::views::zip(vertices, own))
      surpluses[vertex][n_filled[vertex]++] = share;
  }
  return sum_of_patches(nullptr, &surpluses);
}

Vector FluxNetwork::draining_exactly(Vector surplus) const
{
  // Dijkstra's paths. An entry is the resistance to the ground, the element, and its link in that direction.
  using Entry = std::tuple<double, int, int>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> open;
  for (int number = 0; number < links.size(); ++number)
    if (links[number].to == ground && links[number].conductance > 0)
      open.emplace(1 / links[number].conductance, links[number].from, number);
  if (open.empty())
    open.emplace(0, 0, -1);
  std::vector<bool> is_reached(surplus.size());
  std::vector<std::pair<int, int>> reached;
  while (!open.empty())
  {
    const auto [resistance, element, way] = open.top();
    open.pop();
    if (is_reached[element])
      continue;
    is_reached[element] = true;
    reached.emplace_back(element, way);
    for (const int number : links_of[element])
      if (const int other = links[number].from + links[number].to - element;
          other != ground && !is_reached[other])
        open.emplace(resistance + 1 / links[number].conductance, other, number);
  }
  if (reached.size() < surplus.size())
    throw std::domain_error("nothing fixes the level of u on one piece of the mesh");

  Vector currents = Vector::Zero(std::ssize(links));
  for (const auto &[element, way] : reached | std::views::reverse)
    if (way >= 0)
    {
      currents[way] = links[way].from == element ? surplus[element] : -surplus[element];
      if (const int next = links[way].from + links[way].to - element; next != ground)
        surplus[next] += surplus[element];
    }
  return currents;
}
} // namespace dealnn
