// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/parameters/keys.h>
#include <dealnn/theory/explicit_network.h>
#include <dealnn/theory/theorems.h>

namespace dealnn
{
/// The keys of the section `Construction`.
struct ConstructionOptions
{
  Keys keys(const KeyBinder &bind);

  /// Throws an InputError for a value past its limit, or keys that do not go together.
  void check(int dimension) const;

  std::optional<double> cell_size;
  int smoothness = 4, derivatives = 1;
  AlphaRule alpha_rule = AlphaRule::lambert;
  std::optional<double> epsilon;
  int difference_order = 2;
  double xi = 1, zeta = 0;
  std::optional<double> alpha, step_width;
  Step step = Step::tanh;
  std::optional<LocalPolynomials> polynomials;
  std::optional<int> digits;
};

/// The largest cell size that divides each side of a box. Throws an InputError if there is none.
double coarsest_cell_size(const Box &box);

/// Whether the network for a cell size is within the limit on weights.
bool is_affordable(const ConstructionOptions &options, const Box &box, double delta);

/// The windowed polynomial of a function, and on demand its explicit network. Norms are vectors with W^{k,2}
/// at k.
class Construction
{
public:
  /// Throws an InputError if δ does not divide the box or the network would be too large.
  Construction(const ConstructionOptions &options, const Box &box, double delta, const Field &function);

  /// The norms of a function, of its distance from the windowed polynomial, and its seminorm |f|_m.
  struct Measures
  {
    Vector norms, errors;
    double seminorm;
  };
  Measures measure(const Differentiable &function, bool with_seminorm) const;

  /// Builds the network in the fewest digits that keep it within `allowed` of the windowed polynomial, for
  /// each order.
  void build(const Vector &allowed);

  /// Theorem 1's bound, where it applies.
  std::optional<double> bound(int k, double seminorm) const;

  ConstructionOptions options;
  Theorem1 theorem;
  double epsilon;
  /// By AlphaRule.
  std::array<double, 3> alphas;
  WindowedPolynomial windowed;

  std::shared_ptr<const ExplicitNetwork> network;
  /// The distance of the network from the windowed polynomial, estimated from sampled points.
  Vector emulation_errors;

private:
  double alpha_by(AlphaRule rule) const;
  WindowGrid grid_for(const Box &box) const;
  Vector distance_of(const ExplicitNetwork &candidate, double effort, int order) const;
};

/// One component of a constructed solution. The function and its measures are there if it is an exact
/// solution.
struct ConstructedPart
{
  std::shared_ptr<Construction> construction;
  std::shared_ptr<const DifferentiableFormula> function;
  std::optional<Construction::Measures> measures;
};
} // namespace dealnn
