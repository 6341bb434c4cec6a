// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/theory/steps.h>

namespace dealnn
{
/// Theorem 1 of Girault et al. 2024, with the corrections that docs/construction.md lists.
struct Theorem1
{
  /// The sharpness that the theorem asks of the steps.
  double epsilon() const;

  /// The α of a rule for that ε, but at least 1/δ.
  double alpha(AlphaRule rule = AlphaRule::lambert, double xi = 1) const;

  /// C_{k,m,d}, from Poincaré's inequality.
  double poincare_constant(int k) const;

  /// C^approx.
  double constant(int k) const;

  /// Δ = 𝒫_kᵈ αᵏ δᵐ.
  double rate(int k, double alpha) const;

  /// What Δ tends to for small δ: Corollary 1, or with ξ = 2 Corollary 2 for the Lambert α.
  double asymptotic_rate(int k, double xi) const;

  /// A_{k,m}: the error in W^{k,2} is at most this times |f|_m.
  double factor(const int k, const double alpha) const { return constant(k) * rate(k, alpha); }

  /// The limits on the two widths, given the cells along each axis and the order n of the difference
  /// quotients.
  std::array<double, 2> widths(const std::vector<int> &cells, int difference_order) const;

  int dimension;
  /// m and K.
  int smoothness, derivatives;
  double delta;
  double volume = 1, zeta = 0;
};

/// The norms of a flow that Theorem 2 needs.
struct FlowNorms
{
  /// |u|_m and |p|_{m−1}.
  double velocity_seminorm, pressure_seminorm;
  /// ‖u_l‖ in W^{1,∞}, and the largest value of any component of the network.
  double velocity_lipschitz, network_largest;
};

/// Theorem 2's bounds C1, C2 and C3 on the momentum, divergence and initial residuals, on the unit cube up to
/// the time `theorem.volume`. The dimension counts time.
std::array<double, 3> theorem2_bounds(const Theorem1 &theorem, double alpha, double viscosity, double density,
                                      const FlowNorms &norms);

/// Lemma 5's C_win, which bounds the k-th derivatives of a function of d windows and a polynomial.
double window_constant(int k, int dimension);

/// The constant of De Ryck, Lanthaler and Mishra 2021 in its place.
double window_constant_2021(int k, int dimension);

/// Our own, for any dimension: the sum of S(k, j) 2ʲ over Stirling numbers of the second kind.
double window_constant_sharp(int k);
} // namespace dealnn
