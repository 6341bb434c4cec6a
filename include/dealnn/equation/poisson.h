// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/equation/poisson_problem.h>
#include <dealnn/equation/sections.h>
#include <dealnn/field/integrals.h>

namespace dealnn
{
/// A Poisson problem on its domain, parsed and checked.
class PoissonEquation
{
public:
  struct Law
  {
    Formula diffusion, reaction, source;
  };

  /// u = g if it is essential, and otherwise k ∂u/∂n + βu = g.
  struct Condition
  {
    bool is_essential = false;
    Formula value, coefficient;
  };

  /// The faces that one section claims. Those that none claims are the last part, which has no names.
  struct Part
  {
    std::string names;
    /// The condition as an equation, for users to read.
    std::string description;
  };

  /// Throws an InputError for whatever is wrong with the problem. Data are integrated well enough for the
  /// tolerance.
  PoissonEquation(const Geometry &geometry, const PoissonProblem &problem, double tolerance);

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

  /// Whether materials or re-entrant corners make the solution less than smooth.
  bool has_kinks_or_corners() const;

  bool has_term() const { return !term.is_zero(); }
  /// The problem's lower-order term T for a jet u, or zero.
  Expression lower_order(const std::vector<Expression> &u) const;

  /// For a jet u: k ∂u/∂n, and f + div(k∇u) − cu − T, which needs the Laplacian.
  Expression normal_flux(int region, const std::vector<Expression> &u) const;
  Expression interior_residual(int region, const std::vector<Expression> &u) const;
  /// g − u, or g − βu − k ∂u/∂n.
  Expression boundary_residual(const Place &place, const std::vector<Expression> &u) const;

  /// The integrand of ½a(u, u) − ℓ(u).
  Expression energy_density(const Place &place, const std::vector<Expression> &u) const;

  /// The weight of u² in the energy norm at a place, and the factor of u in the load.
  Expression mass(const Place &place) const;
  Expression load(const Place &place) const;

  std::vector<Law> laws;
  Domain domain;
  std::vector<Part> parts;
  std::map<Place, Condition> conditions;
  std::optional<Formula> exact;

  /// Where all data, the coefficients alone, and the exact solution need quadrature points.
  Partition data_rule, coefficient_rule, exact_rule;
  /// Whether all data are numbers, though they may differ between regions and parts.
  bool has_constant_data = false;
  /// Whether nothing fixes the solution's level, so that the one with mean zero is meant.
  bool floats = false;
  /// Whether the Dirichlet data jump, which makes the true energy infinite.
  bool has_infinite_energy = false;
  /// Where they do, and so where the flux is infinite.
  std::set<int> jumping_parts;
  /// Whether the data are those of a constant, to rounding. Errors are then absolute.
  bool has_constant_solution = false;
  /// A guess at the solution's level, and at how far it varies around it.
  double offset = 0, scale = 1;
  std::string term_text;

private:
  Domain make_domain(const Geometry &geometry, const PoissonProblem &problem);
  void add_condition(const Place &place, const PoissonProblem::Boundary &boundary, const Scope &scope);
  std::vector<Expression> exact_jet(const Formula &needed_for) const;

  void check_data(const Batches &batches) const;
  void check_anchors(const Batches &batches);
  void balance(const Batches &batches, double tolerance);
  void check_exact_solution(const Batches &batches, double tolerance) const;
  void estimate_size(const Batches &batches);

  /// In the unknown's own jet.
  Expression term;
};

} // namespace dealnn
