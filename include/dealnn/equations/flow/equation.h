// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/equation/system.h>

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

/// A flow problem on its domain, parsed and checked. Its components are the velocity's, and then the
/// pressure.
class FlowEquation final : public System
{
public:
  using Problem = FlowProblem;

  /// Throws an InputError for whatever is wrong with the problem.
  FlowEquation(const Geometry &geometry, const FlowProblem &problem, double tolerance);

  Expressions flux(const State &u, int component) const override;
  Expression source(const State &u, int component) const override;
  Condition condition(const State &u) const override;
  Expression conductance(const State &u) const override { return viscosity * u.easing; }
  Expressions energy_roots(const State &u) const override { return leading_gradient(u); }
  Named readings(const State &u, bool is_galerkin) const override;
  Named pictures(const State &u) const override
  {
    return {{"momentum_residual", {sqrt(squared_norm(momentum_residual(u)))}}};
  }
  std::string why_diverged(double easing) const override;
  std::shared_ptr<Certifier> certifier(Judge &judge) const override;
  void add_theory(const std::vector<ConstructedPart> &constructed, Summary &summary) const override;

  Expressions momentum_residual(const State &u) const;

  const int d;
  const double viscosity, density;

private:
  /// Sets the speed: the largest that the data show or drive.
  void weigh(const Survey &survey, double tolerance) override;
  void require_balance(const Survey &survey, double tolerance) const;
  /// ∇uᵀn, which completes the stress.
  Expressions transposed_slope(const State &u) const;

  Expressions force;
  /// By part.
  std::vector<std::pair<FlowBoundaryType, Expressions>> boundaries;
};
} // namespace dealnn
