// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/polynomials.h>
#include <dealnn/equation/sections.h>
#include <dealnn/equation/state.h>

#include <ranges>

namespace dealnn
{
class Certifier;
struct ConstructedPart;
class Elements;
class Judge;
struct Summary;

/// Consecutive components that are one quantity, such as a velocity. The first unknown of a system leads: the
/// verdict's figures "energy" and "l2" are its errors.
struct Unknown
{
  bool is_multiplier() const { return coupling != 0; }
  std::string what_jumps() const { return name.empty() ? "values jump" : name + " jumps"; }
  auto components() const { return std::views::iota(first, first + size); }

  /// Empty for a lone scalar u.
  std::string name{};
  int size = 1;
  /// What the results call the residual of its equation.
  std::string residual = "interior";
  /// For a multiplier, such as a pressure, its factor in the flux. Its own source is the constraint times
  /// that factor. It has one degree less than the others, and no derivative in time.
  double coupling = 0;
  /// The multiple of the tolerance that its L² error may be.
  double allowance = 1;

  /// A guess at its level, and at how far it varies around that.
  double offset = 0, scale = 1;
  /// Whether nothing fixes its level, so that the mean is taken to be zero.
  bool floats = false;
  /// Its first component, which the system sets.
  int first = 0;
};

/// What holds on a part of the boundary, by component. Missing entries are zero.
struct Condition
{
  /// What must vanish: u − g, or its projection on the directions that are held.
  Expressions mismatch{};
  /// The flux F·n in the other directions.
  Expressions flux{};
};

using Named = std::vector<std::pair<std::string, Expressions>>;

/// The equations C ∂u/∂t − div F(u, ∇u) = s(u, ∇u) on a domain, as expressions at one point. Forms, solvers,
/// the reference, the verdict and the files are all derived from it. A subclass reads its data in its
/// constructor, and then calls `examine`.
class System
{
public:
  virtual ~System() = default;

  // What every equation gives.

  /// A component's flux along each axis.
  virtual Expressions flux(const State &u, int component) const = 0;
  virtual Expression source(const State &u, int component) const = 0;
  virtual Condition condition(const State &u) const = 0;
  /// The most flux that a unit gradient can cause. Penalties and the weights of residuals scale with it.
  virtual Expression conductance(const State &u) const = 0;

  // What it may change.

  /// The least flux that a unit gradient can cause, where that depends on the direction.
  virtual Expression least_conductance(const State &u) const { return conductance(u); }
  virtual Expression capacity(const State & /*u*/) const { return 1; }
  /// Linear in the gradient, with factors that may depend on the values; their squares and `mass` make the
  /// energy norm.
  virtual Expressions energy_roots(const State &u) const
  {
    return sqrt(conductance(u)) * leading_gradient(u);
  }
  /// The weight of u² in the energy norm. It is also the factor of −u in the source or the boundary's flux.
  virtual Expression mass(const Place & /*place*/) const { return 0; }
  /// The source, or the flux through the boundary, where the unknowns are zero.
  virtual Expressions loads(const Place &place) const;
  /// The integrands of "energy" and "integral" and, for each part of the boundary, of "flux" and "force".
  virtual Named readings(const State &u, bool is_galerkin) const;
  /// Further fields for the pictures.
  virtual Named pictures(const State & /*u*/) const { return {}; }
  /// What to tell users if Newton's method got no further than this easing.
  virtual std::string why_diverged(double easing) const;
  /// Faster finite elements than the general ones, or null.
  virtual std::shared_ptr<const Elements> elements() const { return nullptr; }
  /// What bounds the error, or null.
  virtual std::shared_ptr<Certifier> certifier(Judge & /*judge*/) const { return nullptr; }
  /// Adds what theory says of a constructed network.
  virtual void add_theory(const std::vector<ConstructedPart> & /*parts*/, Summary & /*summary*/) const {}

  // What follows from that.

  int dimension() const { return domain.dimension(); }
  int n_components() const { return unknowns.back().first + unknowns.back().size; }
  const Unknown &lead() const { return unknowns[0]; }
  bool has_multiplier() const { return std::ranges::any_of(unknowns, &Unknown::is_multiplier); }
  bool is_unsteady() const { return end_time > 0; }
  /// Whether materials or re-entrant corners make the solution less than smooth.
  bool has_kinks_or_corners() const;

  /// A figure of each component's unknown.
  template<typename Figure>
  Vector by_component(const Figure &figure) const
  {
    Vector all(n_components());
    for (const Unknown &unknown : unknowns)
      all.segment(unknown.first, unknown.size).setConstant(std::invoke(figure, unknown));
    return all;
  }

  /// The unknown field's channels, with the time if there is one, and its variables. Without a kind, they go
  /// as far as the strong residual needs.
  Channels channels(std::optional<Channels::Kind> kind = {}) const;
  State state(const Place &place, std::optional<Channels::Kind> kind = {}, double easing = 1) const;

  /// The state in which each component is the same constant: the given one, or the offset.
  State level_state(const Place &place, double level) const;
  State rest_state(const Place &place) const { return level_state(place, lead().offset); }
  Expressions leading_gradient(const State &u) const;

  /// By component: F·n; and s + div F − C ∂u/∂t, which needs the channels of the strong residual.
  Expressions normal_flux(const State &u) const;
  Expressions interior_residual(const State &u) const;
  /// The mismatch, and what F·n lacks of the given flux in the directions that are not held.
  Condition boundary_residual(const State &u) const;
  /// Zero in the directions that are not held.
  Expressions held_values(const Place &place) const;
  /// The projection of a vector on the directions that a part of the boundary holds.
  Expressions held_part(const Place &place, const Expressions &vector) const;
  bool holds_all(const Place &place) const { return held_places.contains(place); }
  /// The flux through the boundary as the Galerkin form has it. With Nitsche's penalty it balances the
  /// source.
  Expressions boundary_flux(const State &u, bool with_penalty) const;
  /// The integrand of ½a(u, u) − ℓ(u).
  Expression energy_density(const State &u) const;

  /// Formulas with a number in place of the time.
  Expressions frozen(const Expressions &formulas, double time) const;

  /// A part of the interval of time on which the data are polynomials, and the Gauss points that they need.
  struct Stretch
  {
    double start, end;
    int order;
    /// Whether the data switch at its start, where the solution is then not smooth.
    bool follows_switch = false;
  };

  /// In the order of time. Given a field's needs, they are cut and enriched for that too.
  std::vector<Stretch> stretches(const Partition *of_field = nullptr) const;
  /// Absolute times and their weights, for at least so many points in each. A steady problem has one.
  LineRule rule_on(const std::vector<Stretch> &stretches, int least_order) const;
  /// Batches in space times a rule in time. A steady problem keeps them as they are.
  Batches extruded(const Batches &batches, const Array &times, const Array &weights) const;

  /// Where points of the initial time lie. The values there come with them.
  static constexpr Place initial_place{0, Domain::periodic_part + 1};

  /// The faces that one section claims. Those that none claims are the last part, which has no names.
  struct Part
  {
    std::string names;
    /// The condition as an equation, for users to read.
    std::string description{};
  };

  Domain domain;
  /// The domain's places, less the periodic faces.
  std::vector<Place> places;
  std::vector<Part> parts;
  /// Each region's section of materials, as in Claims, before any cut of the mesh.
  std::vector<int> sections;
  /// A line for each thing that it understood, apart from the boundary, for users to read.
  std::string description;
  std::vector<Unknown> unknowns;
  double end_time;
  /// By component. The second is empty if there is none.
  Expressions initial, exact;
  /// Whether it is steady, linear and symmetric, and so minimises the energy of `energy_roots`.
  bool has_energy = false;

  /// How it is discretised. The defaults suit any system.
  struct Discretisation
  {
    /// `laplacian` is cheaper, and will do if each flux is the conductance times a gradient, plus lower
    /// orders.
    Channels::Kind second_derivatives = Channels::hessian;
    /// Times the conductance and p²/h. Factors from 4 to 64 work for a flow; 1 is unstable.
    double penalty = 16;
    /// The speed of convection, which stabilises the Galerkin form and weighs the residuals.
    double speed = 0;
    /// An easing at which the nonlinearity is slight.
    double safe_easing = 1e3;
    /// The name and value of the quantity that the easing multiplies, under which checkpoints keep it.
    std::pair<std::string, double> eased{"easing", 1};
    /// Whether a constructed network must make the residuals small, and not only the error.
    bool constructs_residuals = false;
  } discretisation;

  // What `examine` finds.

  /// Where all data, the coefficients alone, and the exact solution need quadrature points. `extension_rule`
  /// also serves the held values in the cells beside their faces.
  Partitions data_rule{Partition()}, coefficient_rule = data_rule, exact_rule = data_rule,
                                     extension_rule = data_rule;
  /// Whether enclosures show that these miss nothing of the data.
  bool is_enclosed = false;
  /// Whether the conductance has no kink, jump or very thin layer within a region.
  bool has_smooth_conductance = true;
  /// Whether any data but the held values have tiny features or, in three dimensions, are not smooth.
  bool has_small_features = false;
  /// Whether all data are numbers, though they may differ between regions and parts.
  bool has_constant_data = false;
  /// Whether the data are those of a constant, to rounding. Errors are then absolute.
  bool has_constant_solution = false;
  /// Whether the solution may jump or bend where only windows on the mesh can.
  bool needs_mesh_windows = false;
  /// Whether the held values jump, and on which parts. The flux through those is infinite too.
  bool has_infinite_energy = false;
  std::set<int> jumping_parts;
  /// The shortest side of the box, and means over the domain.
  double length, mean_conductance = 1, mean_capacity = 1;
  /// Errors in energy are relative to at least this, since separate bodies may each have a constant solution.
  double least_energy_size = 0;
  /// The relative error in energy that is allowed for, because the mesh was cut only close to a jump.
  double error_of_cuts = 0;
  /// For each region, the one that it was cut from.
  std::vector<int> origins;
  /// A point inside, at which all data are finite.
  Points anchor;

protected:
  /// `constants` is the text of the key `Constants`.
  System(const Claims &claims, std::vector<Unknown> unknowns, const std::string &constants,
         double end_time = 0);

  /// The formulas of a key, with ';' between them, for a region or a part of the boundary. `examine` checks
  /// their values there. The word `exact` calls `derive`.
  Expressions read(const std::string &key, const std::string &text, int size, const Place &where,
                   Sign sign = Sign::any, const std::function<Expressions()> &derive = {});
  void read_exact_solution(const std::string &text);
  void expect(const Formula &formula, Sign sign, std::function<bool(const Place &)> applies);
  State exact_state(const Place &place, const std::string &needed_for) const;

  /// Scans and checks the data. Throws an InputError for whatever is wrong with the problem.
  void examine(double tolerance);

  /// Points for checks. Those of `all` average over time.
  struct Survey
  {
    Batches in_space, all, at_start;
    LineRule times;
  };

  /// The step of `examine` that sets the unknowns' sizes, and refuses a problem without exactly one solution.
  virtual void weigh(const Survey &survey, double tolerance);
  /// What the source or the boundary's flux holds beside its loads and its mass, for enclosures to scan.
  virtual Expressions lower_order_data(const State &some) const;
  /// The share of the data that they may be off by, as typed digits are.
  static double typing_slack(const double tolerance) { return std::clamp(tolerance / 10, 1e-8, 1e-3); }
  /// Sets the unknowns' scale and, unless it is known, their offset.
  void estimate_size(const Survey &survey, std::optional<double> known_offset = {});
  /// Each cell's connected piece of the mesh. Throws an InputError if two pieces touch.
  std::vector<int> separate_bodies();

  Scope scope;

private:
  double mean_chord() const;
  void scan_data(double tolerance);
  void require_held(const std::vector<int> &bodies) const;
  void find_jumps(double tolerance);
  void check_exact_solution(const Survey &survey, double tolerance) const;

  Partition rule_in_time;
  std::set<double> switch_times;
  std::set<Place> held_places;
  std::vector<std::function<void(const Batches &)>> checks;
};
} // namespace dealnn
