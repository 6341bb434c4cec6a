// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/polynomials.h>
#include <dealnn/equation/sections.h>
#include <dealnn/field/integrals.h>

#include <deque>

namespace dealnn
{
enum class FlowBoundaryType
{
  velocity,
  outflow,
  slip
};

inline std::vector<std::string> choice_names(FlowBoundaryType /*tag*/)
{
  return {"velocity", "outflow", "slip"};
}

/// u_t + u·∇u + ∇p/ρ − νΔu = f and div u = 0, as the formulas of a parameter file. A vector has ';' between
/// its components.
struct FlowProblem
{
  struct Boundary
  {
    Keys keys(const KeyBinder &bind);

    std::string names;
    std::optional<FlowBoundaryType> type{};
    std::string value = "0";
  };

  /// The keys of the section `Equation`.
  Keys keys(const KeyBinder &bind);

  std::string constants;
  double viscosity = 1, density = 1, end_time = 0;
  std::string source = "0", initial_velocity = "0", exact_solution;
  std::deque<Boundary> boundaries;
};

using Expressions = std::vector<Expression>;

/// The velocity's components and the pressure, with their derivatives, as expressions.
struct FlowJet
{
  /// The unknown field's own jet.
  explicit FlowJet(const Channels &channels);
  FlowJet(const Channels &channels, Expressions columns) : channels(channels), columns(std::move(columns)) {}

  int d() const { return channels.n_spatial(); }
  int column(const int component, const int channel) const { return component * channels.size() + channel; }
  const Expression &value(const int component) const { return columns[column(component, 0)]; }
  const Expression &slope(const int component, const int axis) const
  {
    return columns[column(component, 1 + axis)];
  }
  const Expression &pressure() const { return value(d()); }

  Expression divergence() const;
  /// u_t + u·∇u.
  Expression acceleration(int component) const;
  Expression normal_slope(int component) const;
  /// ∇uᵀn, which completes the stress.
  Expression transposed_slope(int component) const;

  Channels channels;
  Expressions columns;
};

Expression dot_normal(const Expressions &vector);
Expression squared_norm(const Expressions &vector);

/// A flow problem on its domain, parsed and checked.
class FlowEquation
{
public:
  struct Part
  {
    std::string names, text;
    FlowBoundaryType type;
    Expressions value;
  };

  /// Throws an InputError for whatever is wrong with the problem.
  FlowEquation(const Geometry &geometry, const FlowProblem &problem, double tolerance);

  /// Where points of the initial time lie. The velocity there comes with them.
  static constexpr Place initial_place{0, Domain::periodic_part + 1};

  bool is_unsteady() const { return end_time > 0; }
  Channels channels(const Channels::Kind kind) const
  {
    return {d + (is_unsteady() ? 1 : 0), kind, is_unsteady()};
  }
  double reynolds_number() const { return speed * length / viscosity; }

  /// These need the Laplacian, and the gradient.
  Expressions momentum_residual(const FlowJet &u, double nu) const;
  Expressions boundary_residual(int part, const FlowJet &u, double nu) const;

  /// A formula with a number in place of the time.
  Expression frozen(const Expression &formula, double time) const;

  /// A part of the interval of time on which the data are polynomials, and the Gauss points that they need.
  struct Stretch
  {
    double start, end;
    int order;
    /// Whether the data switch at its start, where the flow is then not smooth.
    bool follows_switch = false;
  };
  /// In the order of time. Given a field's needs, they are cut and enriched for that too.
  std::vector<Stretch> stretches(const Partition *of_field = nullptr) const;
  /// Absolute times and their weights, for at least so many points in each.
  static LineRule rule_on(const std::vector<Stretch> &stretches, int least_order);

  /// Spatial batches times a rule in time, whose points are absolute. A steady problem keeps them as they
  /// are.
  Batches extruded(const Batches &batches, const Array &times, const Array &weights) const;

  Domain domain;
  int d;
  double viscosity, density, end_time;
  Expressions source, initial_velocity;
  /// The velocity, then the pressure. Empty if there is none.
  Expressions exact;
  std::vector<Part> parts;
  /// The parts that have faces.
  std::vector<int> used_parts;

  /// Where the data need quadrature points, in space and in time.
  Partition data_rule, rule_in_time;
  /// Whether no outflow fixes the pressure's level.
  bool pressure_floats = true;
  bool has_infinite_energy = false;
  /// Where it does, and so where the force is infinite.
  std::set<int> jumping_parts;
  /// The largest speed that the data show or drive, and the shortest side of the box.
  double speed = 1, length = 1;

private:
  Expressions vector_formula(const std::string &key, const std::string &text, const Scope &scope, int size,
                             const std::function<Expressions()> &derive);
  void scan_data(double tolerance);
  void check(const FlowProblem &problem, double tolerance);
  void check_exact_solution(const Batches &batches, const Batches &at_start, double tolerance) const;

  std::set<double> switch_times;
  /// Each formula with the place where it must be finite.
  std::vector<std::pair<Formula, std::optional<int>>> formulas;
};
} // namespace dealnn
