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
  /// tolerance. With `fits_mesh`, the mesh is cut where a diffusion jumps, and each side is a region.
  PoissonEquation(const Geometry &geometry, const PoissonProblem &problem, double tolerance,
                  bool fits_mesh = false);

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
  /// For each region, the one that it was cut from.
  std::vector<int> origins;
  /// The relative error in energy that is allowed for, because curved cuts miss the jumps a little.
  double error_of_cuts = 0;
  /// Whether the solution may jump or bend where other networks cannot.
  bool needs_mesh_windows = false;
  Domain domain;
  std::vector<Part> parts;
  std::map<Place, Condition> conditions;
  std::optional<Formula> exact;

  /// Where all data, the coefficients alone, and the exact solution need quadrature points. The bound also
  /// extends the Dirichlet data into the cells.
  Partitions data_rule{Partition()}, coefficient_rule = data_rule, exact_rule = data_rule,
                                     bound_rule = data_rule;
  /// Whether enclosures show that these miss nothing of the data.
  bool is_enclosed = false;
  /// Whether k has no kink, jump or very thin layer within a region.
  bool has_smooth_diffusion = true;
  /// Whether any data but the Dirichlet values have tiny features or, in three dimensions, are not smooth.
  bool has_small_features = false;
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
  /// Errors in energy are relative to at least this, since separate bodies may each have a constant solution.
  double least_energy_size = 0;
  std::string term_text;

private:
  Domain make_domain(Geometry geometry, const PoissonProblem &problem, bool fits_mesh);
  void fit_mesh(Geometry &geometry, std::vector<int> &regions);
  void scan_data(double tolerance);
  void add_condition(const Place &place, const PoissonProblem::Boundary &boundary, const Scope &scope);
  std::vector<Expression> exact_jet(const Formula &needed_for) const;

  void check_data(const Batches &batches) const;
  void check_anchors(const Batches &batches);
  void balance(const Batches &batches, double tolerance);
  void check_exact_solution(const Batches &batches, double tolerance) const;
  void estimate_size(const Batches &batches);
  /// `bodies` has each cell's connected piece of the mesh.
  void require_no_contact(const std::vector<int> &bodies) const;
  bool is_constant_on_each(const std::vector<int> &bodies) const;
  void examine_bodies(const Batches &batches);

  /// In the unknown's own jet.
  Expression term;
};

} // namespace dealnn
