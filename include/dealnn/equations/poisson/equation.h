// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/equation/system.h>
#include <dealnn/equations/poisson/problem.h>

namespace dealnn
{
/// A Poisson problem on its domain, parsed and checked.
class PoissonEquation final : public System
{
public:
  using Problem = PoissonProblem;

  struct Law
  {
    Formula diffusion, reaction, source;
  };

  /// u = g if it is essential, and otherwise k ∂u/∂n + βu = g.
  struct FaceData
  {
    bool is_essential = false;
    Formula value, coefficient;
  };

  /// Throws an InputError for whatever is wrong with the problem. Data are integrated well enough for the
  /// tolerance. With `fits_mesh`, the mesh is cut where a diffusion jumps, and each side is a region. That is
  /// for windows on the mesh alone: other networks would fall into pieces.
  PoissonEquation(const Geometry &geometry, const PoissonProblem &problem, double tolerance,
                  bool fits_mesh = false);

  Expressions flux(const State &u, int /*component*/) const override
  {
    return conductance(u) * u.gradient(0);
  }
  Expression source(const State &u, int component) const override;
  Condition condition(const State &u) const override;
  Expression conductance(const State &u) const override { return k(u.place.region); }
  Expression mass(const Place &place) const override;
  Expressions loads(const Place &place) const override { return {load(place)}; }
  std::shared_ptr<const Elements> elements() const override;
  std::shared_ptr<Certifier> certifier(Judge &judge) const override;

  const Expression &k(const int region) const { return laws[region].diffusion.expression; }
  const Expression &c(const int region) const { return laws[region].reaction.expression; }
  const Expression &f(const int region) const { return laws[region].source.expression; }
  const Expression &g(const Place &place) const { return conditions.at(place).value.expression; }
  const Expression &beta(const Place &place) const { return conditions.at(place).coefficient.expression; }
  bool is_essential(const Place &place) const
  {
    return place.is_boundary() && conditions.at(place).is_essential;
  }

  std::map<Place, Expression> dirichlet_data() const;
  Expression load(const Place &place) const;
  double offset() const { return lead().offset; }
  bool floats() const { return lead().floats; }

  std::vector<Law> laws;
  std::map<Place, FaceData> conditions;

private:
  struct Regions;
  PoissonEquation(Regions regions, const PoissonProblem &problem, double tolerance);

  void add_condition(const Place &place, const PoissonProblem::Boundary &boundary);
  /// The problem's lower-order term T, over the state's easing, or zero.
  Expression lower_order(const State &u) const;
  std::string describe(const std::string &term_text) const;
  void weigh(const Survey &survey, double tolerance) override;
  Expressions lower_order_data(const State &some) const override { return {lower_order(some)}; }
  void check_anchors(const Batches &batches, const std::vector<int> &bodies);
  void balance(const Batches &batches, double tolerance);
  bool is_constant_on_each(const std::vector<int> &bodies) const;

  /// In the unknown's own jet.
  Expression term;
};
} // namespace dealnn
