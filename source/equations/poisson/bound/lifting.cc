// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/domain/jump_search.h>
#include <dealnn/equations/poisson/bound/lifting.h>

namespace dealnn
{
namespace
{
/// Any function with the right nodal values on the boundary is a lifting, so this only sets the sharpness.
constexpr double lifting_accuracy = 1e-2;

Matrix product_jet(const Matrix &a, const Matrix &b)
{
  Matrix result = a.col(0).asDiagonal() * b + b.col(0).asDiagonal() * a;
  result.col(0) /= 2;
  return result;
}

Matrix reciprocal_jet(const Matrix &a)
{
  Matrix result = -(a.array().colwise() / a.col(0).array().square());
  result.col(0) *= -1;
  return result;
}

/// For each unknown, the region of highest rank among those that use it.
std::vector<int> owners_of(const LagrangeSpace &space, const std::vector<int> &ranks)
{
  std::vector<int> owners(space.n_unknowns(), -1);
  for (Index element = 0; element < space.mesh.size(); ++element)
    for (const int unknown : space.dependence(element).unknowns)
      if (owners[unknown] < 0 || ranks[space.mesh.region(element)] > ranks[owners[unknown]])
        owners[unknown] = space.mesh.region(element);
  return owners;
}

std::vector<int> ranks_by_diffusion(const PoissonEquation &equation, const ElementMesh &mesh)
{
  std::map<int, double> diffusions;
  for (Index element = 0; element < mesh.size(); ++element)
    if (const int region = mesh.region(element); diffusions.count(region) == 0)
      diffusions[region] = mesh.centre(element).run(Program({equation.k(region)}))(0, 0);
  std::vector<int> ranks(diffusions.size());
  for (const auto &[region, k] : diffusions)
    for (const auto &[other, other_k] : diffusions)
      ranks[region] += std::pair(other_k, other) < std::pair(k, region) ? 1 : 0;
  return ranks;
}
} // namespace

Lifting::Lifting(const PoissonEquation &equation, const EllipticSystem &system, const Field &field)
  : is_too_coarse(Vector::Zero(system.space.mesh.size())), system(system), mesh(system.space.mesh),
    field(field), ranks(ranks_by_diffusion(equation, mesh)), differences(mesh.size())
{
  const ElementField *own = made_of(mesh, &field);
  if (own != nullptr)
    at_unknowns = system.space.unknowns_of(own->values_on(mesh, system.space.degree));
  // Interpolation misses nothing of a constant, nor of a field of these elements.
  const auto is_constant = [](const auto &entry) { return entry.second.constant().has_value(); };
  if (own == nullptr || !std::ranges::all_of(equation.dirichlet_data(), is_constant))
    add_sources(equation, LagrangeSpace(mesh, 1));
  const std::vector<int> owners = field.is_piecewise() ? owners_of(system.space, ranks) : std::vector<int>();
  Matrix gaps = system.zero();
  for_own_indices(mesh.size(), [&](const Index element) { gaps.col(element) = prepare(element, owners); });
  sum_over_ranks(gaps, is_too_coarse);
  is_too_coarse = is_too_coarse.cwiseMin(1);
  constexpr double rounding = 2e-15; // Some ten units in the last place.
  const bool is_rounding =
      own != nullptr && gaps.cwiseAbs().maxCoeff() <= rounding * at_unknowns.cwiseAbs().maxCoeff();
  is_zero = sources.empty() && (is_rounding || gaps.isZero(0));
  finite_part = is_zero ? system.zero() : system.solve(system.zero(), gaps, lifting_accuracy);
}

void Lifting::add_sources(const PoissonEquation &equation, const LagrangeSpace &linear)
{
  std::vector<std::pair<Expression, Vector>> marks;
  std::vector<std::pair<int, std::size_t>> dirichlet_sides;
  for (int side = 0; side < mesh.topology->sides.size(); ++side)
    if (const Place place = mesh.place_of(side); equation.is_essential(place))
    {
      const Expression &g = equation.g(place);
      const std::size_t i = std::find_if(marks.begin(), marks.end(), [&](const auto &mark)
                                         { return mark.first.identity() == g.identity(); }) -
                            marks.begin();
      if (i == marks.size())
        marks.emplace_back(g, Vector::Zero(linear.n_unknowns()));
      for (const auto &entry : linear.on_side(side))
        marks[i].second[entry.first] = 1;
      dirichlet_sides.emplace_back(side, i);
    }
  for (const auto &[g, mark] : marks)
    sources.push_back(
        {std::make_shared<FormulaField>(g, equation.domain.dimension()), 0, linear.spread(mark),
         may_jump_in(Program({g}), equation.domain.box()) ? std::optional(Program({g})) : std::nullopt});
  // No formula may rule the whole of another's face.
  for (const auto &[side, own] : dirichlet_sides)
    for (std::size_t other = 0; other < marks.size(); ++other)
      if (other != own && std::ranges::all_of(linear.on_side(side), [&](const auto &entry)
                                              { return marks[other].second[entry.first] == 1; }))
        is_too_coarse[mesh.topology->sides[side].element] = 1;

  const std::vector<int> owners = field.is_piecewise() ? owners_of(linear, ranks) : std::vector<int>();
  for (int region = 0; region < ranks.size() && field.is_piecewise(); ++region)
    sources.push_back(
        {nullptr, region,
         linear.spread((Eigen::ArrayXi::Map(owners.data(), linear.n_unknowns()) == region).cast<double>())});
}

Matrix Lifting::evaluate(const Source &source, const Matrix &x, const Channels::Kind kind) const
{
  return (source.data ? *source.data : field).evaluate(Points(x, {source.region}), kind);
}

Vector Lifting::prepare(const Index element, const std::vector<int> &owners)
{
  constexpr double least_weight = 1e-9, jump_share = 1e-6, rounding = 1e-14;
  constexpr int budget = 300;
  const int region = mesh.region(element);
  const LagrangeSpace::Dependence dependence = system.space.dependence(element);
  const Matrix x = system.space.positions(dependence.unknowns, Eigen::all);
  std::map<int, Vector> pieces;
  const auto piece = [&](const int which) -> const Vector &
  {
    if (pieces.count(which) == 0)
      pieces[which] = at_unknowns.size() > 0 ? Vector(at_unknowns(dependence.unknowns))
                                             : Vector(field.evaluate(Points(x, {which}), Channels::value));
    return pieces[which];
  };

  for (int i = 0; i < sources.size(); ++i)
  {
    const Source &source = sources[i];
    if ((!source.data && source.region == region) || source.weight.col(element).maxCoeff() < least_weight)
      continue;
    const Vector values = evaluate(source, x, Channels::value);
    differences[element].emplace_back(i, dependence.expand(values - piece(region)));
    is_too_coarse[element] += differences[element].back().second.allFinite() ? 0 : 1;
    if (source.jumping &&
        jumps_in(*source.jumping, mesh.shape(element), -1,
                 jump_share * (values.maxCoeff() - values.minCoeff()) + rounding * values.norm(), budget))
      is_too_coarse[element] = 1;
  }

  Vector gaps = Vector::Zero(x.rows());
  for (Index i = 0; i < x.rows(); ++i)
    if (const auto data = system.fixed.find(dependence.unknowns[i]); data != system.fixed.end())
      gaps[i] = data->second - piece(region)[i];
    else if (!owners.empty() && owners[dependence.unknowns[i]] != region)
      gaps[i] = piece(owners[dependence.unknowns[i]])[i] - piece(region)[i];
  is_too_coarse[element] += gaps.allFinite() ? 0 : 1;
  return dependence.expand(gaps.array().isFinite().select(gaps, 0).matrix());
}

Matrix Lifting::interpolated(const Index element, const ElementRule &rule) const
{
  return rule.jet(system.space.degree, finite_part.col(element));
}

// With a single formula and region this is χ(φ − Iφ). Several share by the odds χ/(1 − χ), which are infinite
// on a formula's own faces.
Matrix Lifting::rest(const Index element, const ElementRule &rule, const Matrix &jet) const
{
  Matrix sum = Matrix::Zero(rule.points.size(), 1 + rule.dimension()), total = sum;
  total.col(0).setOnes();
  for (const auto &[i, nodal_values] : differences[element])
  {
    Matrix weight = rule.jet(1, sources[i].weight.col(element));
    if (sources[i].data)
    {
      Matrix complement = -weight;
      complement.col(0).array() += 1 + 1e-12;
      weight = product_jet(weight, reciprocal_jet(complement));
      total += weight;
    }
    sum += product_jet(weight, evaluate(sources[i], rule.points.x, Channels::gradient) -
                                   jet.leftCols(sum.cols()) - rule.jet(system.space.degree, nodal_values));
  }
  return differences[element].empty() ? sum : product_jet(sum, reciprocal_jet(total));
}
} // namespace dealnn
