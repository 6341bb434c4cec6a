// SPDX-License-Identifier: LGPL-2.1-or-later
#include <dealnn/domain/scan.h>
#include <dealnn/equation/poisson.h>
#include <dealnn/field/formula_field.h>

#include <algorithm>

namespace dealnn
{
namespace
{
/// Each formula once, with the places that have it.
using Uses = std::vector<std::pair<Expression, std::set<Place>>>;

Uses uses_of(const Domain &domain, const std::function<bool(const Place &)> &applies,
             const std::function<Expression(const Place &)> &formula_at)
{
  Uses uses;
  for (const auto &[place, measure] : domain.places())
    if (applies(place))
    {
      const Expression formula = formula_at(place);
      const auto known =
          std::ranges::find(uses, formula.identity(), [](const auto &use) { return use.first.identity(); });
      (known != uses.end() ? *known : uses.emplace_back(formula, std::set<Place>())).second.insert(place);
    }
  return uses;
}

Partitions rule_of(const Scan &inside, const Scan &on_faces)
{
  return inside.partition.size() == on_faces.partition.size() && inside.partition.size() == 1
             ? Partitions(inside.partition[0].order > on_faces.partition[0].order ? inside.partition
                                                                                  : on_faces.partition)
             : Partitions({inside.partition}, {on_faces.partition});
}
} // namespace

void PoissonEquation::scan_data(const double tolerance)
{
  const int d = domain.dimension();
  const auto interiors = [&](const auto &formula_at)
  { return uses_of(domain, &Place::is_interior, formula_at); };
  const auto is_natural = [&](const Place &place) { return place.is_boundary() && !is_essential(place); };
  const auto mass_at = std::bind_front(&PoissonEquation::mass, this);
  const auto load_at = std::bind_front(&PoissonEquation::load, this);
  // At values with no pattern, so that no factor of the term vanishes.
  std::vector<Expression> some_jet(1 + d);
  for (std::size_t i = 0; i < some_jet.size(); ++i)
    some_jet[i] = std::sqrt(0.37 + static_cast<double>(i));

  has_constant_data = true;
  const auto add_loads = [&](const Uses &uses, Scan &scan)
  {
    for (const auto &[formula, places] : uses)
    {
      scan.add(Subject::load({formula}, places, d));
      has_constant_data = has_constant_data && formula.constant();
    }
  };

  Scan inside(domain, std::min(tolerance, Scan::loosest));
  for (const auto &[diffusion, places] : interiors([&](const Place &place) { return k(place.region); }))
    for (const Expression &formula : {diffusion, 1. / diffusion})
    {
      // A layer may conduct or insulate. Either changes the energy, the error's square, by its integral.
      Subject subject = Subject::of({formula}, places, 1);
      subject.is_squared = true;
      // 1/k only weighs norms.
      subject.enough = formula.identity() == diffusion.identity() ? 0 : 1e-3;
      inside.add(subject);
      has_constant_data = has_constant_data && formula.constant();
    }
  has_smooth_diffusion = inside.is_smooth;
  add_loads(interiors(mass_at), inside);
  Scan faces = inside;
  add_loads(uses_of(domain, is_natural, mass_at), faces);
  coefficient_rule = rule_of(inside, faces);

  add_loads(interiors(load_at), inside);
  add_loads(interiors([&](const Place &) { return lower_order(some_jet); }), inside);
  add_loads(uses_of(domain, is_natural, mass_at), faces = inside);
  add_loads(uses_of(domain, is_natural, load_at), faces);
  // Boxes close in on these far more slowly than elements do.
  constexpr double small_share = 1. / 200;
  has_small_features = faces.partition.finest_share() < small_share || (d == 3 && !faces.is_smooth);

  const Uses held = uses_of(domain, std::bind_front(&PoissonEquation::is_essential, this),
                            std::bind_front(&PoissonEquation::g, this));
  for (const auto &[formula, places] : held)
  {
    faces.add(Subject::of({formula}, places, 2));
    has_constant_data = has_constant_data && formula.constant();
  }
  data_rule = rule_of(inside, faces);

  for (const auto &[formula, places] : held)
    if (!formula.depends_on(Variable::normal) && domain.mesh() != nullptr)
    {
      Subject subject = Subject::gradient(formula, places, d);
      subject.is_beside_faces = true;
      inside.add(subject);
    }
  bound_rule = rule_of(inside, faces);
  is_enclosed = inside.is_complete && faces.is_complete;

  // Its error only steers and checks, so it needs few digits.
  Scan solution(domain, 0.1);
  if (exact && domain.mesh() != nullptr)
    for (const auto &[formula, places] : interiors([&](const Place &) { return exact->expression; }))
      solution.add(Subject::gradient(formula, places, d));
  exact_rule = exact ? solution.partition : data_rule;
}
} // namespace dealnn
