// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/equation/system.h>
#include <dealnn/equations/poisson/problem.h>
#include <dealnn/equations/poisson/tensor.h>

namespace dealnn
{
/// A Poisson problem on its domain, parsed and checked.
class PoissonEquation final : public System
{
public:
  using Problem = PoissonProblem;

  struct Law
  {
    /// For a tensor, `diffusion` is its trace.
    Formula diffusion, reaction, source;
    std::optional<DiffusionTensor> tensor{};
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

  Expressions flux(const State &u, int component) const override;
  Expression source(const State &u, int component) const override;
  Condition condition(const State &u) const override;
  Expression conductance(const State &u) const override { return at(laws[u.place.region].diffusion, u); }
  Expression least_conductance(const State &u) const override;
  Expressions energy_roots(const State &u) const override;
  Named readings(const State &u, bool is_galerkin) const override;
  std::string why_diverged(double easing) const override;
  Expression mass(const Place &place) const override;
  Expressions loads(const Place &place) const override { return {load(place)}; }
  std::shared_ptr<const Elements> elements() const override;
  std::shared_ptr<Certifier> certifier(Judge &judge) const override;

  /// Whether it is linear and coercive, with no period. The fast elements and the bound need
  /// that.
  bool is_plain() const;

  /// Data that depend on u are taken at its typical level.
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

  /// As a matrix in space, if it is the same throughout a region.
  std::optional<Eigen::Matrix3d> constant_diffusion(int region) const;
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
  Expressions lower_order_data(const State &some) const override;
  /// An expression in the unknown's own jet, for a state whose easing weakens its dependence.
  Expression at(const Expression &of_unknown, const State &u) const;
  Expression at(const Formula &formula, const State &u) const
  {
    return formula.of_unknown ? at(*formula.of_unknown, u) : formula.expression;
  }
  std::vector<Formula *> formulas();
  /// Finds the level of u that the data suggest, and takes those that depend on u there.
  void set_level(const Batches &batches);
  void check_coefficients(const Batches &batches);
  void check_anchors(const Batches &batches, const std::vector<int> &bodies);
  void balance(const Batches &batches, double tolerance);
  bool is_constant_on_each(const std::vector<int> &bodies) const;

  /// In the unknown's own jet.
  Expression term;
  bool is_nonlinear = false, has_negative_reaction = false;
};
} // namespace dealnn
