// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/equations/poisson/lower_order_term.h>

#include <deque>

namespace dealnn
{
enum class BoundaryType
{
  dirichlet,
  neumann,
  robin,
  convection,
  penalty
};

inline std::vector<std::string> choice_names(BoundaryType /*tag*/)
{
  return {"dirichlet", "neumann", "robin", "convection", "penalty"};
}

/// −div(k∇u) + cu = f with its conditions, as the formulas of a parameter file. An empty text is one not
/// given.
struct PoissonProblem
{
  struct Material
  {
    Keys keys(const KeyBinder &bind);

    std::string names;
    std::string diffusion{}, reaction{}, source{};
  };

  struct Boundary
  {
    Keys keys(const KeyBinder &bind);

    std::string names;
    std::optional<BoundaryType> type{};
    std::string value = "0";
    std::string coefficient{};
  };

  /// The keys of the section `Equation`.
  Keys keys(const KeyBinder &bind);

  std::string constants{};
  /// If no section gives the diffusion, it is 1.
  std::string diffusion{}, reaction = "0", source = "0";
  std::string exact_solution{};
  /// If not, the exact solution only gives the data that are set to `exact`.
  bool exact_solution_judges = true;
  std::deque<Material> materials{};
  std::deque<Boundary> boundaries{};
  /// Null for Poisson's own equation.
  std::shared_ptr<LowerOrderTerm> term{};
};
} // namespace dealnn
