// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <vector>

namespace dealnn
{
// Derivatives of σ = tanh, after Girault et al. 2024, Theorems 5 to 7 and Lemmas 2 to 4.

/// Beyond this order the derivatives leave the range of a double.
constexpr int max_tanh_order = 150;

/// The coefficients, in ascending order, of the p_k in σ⁽ᵏ⁾ = (−2)ᵏ⁻¹ σ′ p_k(σ).
std::vector<double> tanh_polynomial(int k);

/// σ⁽ᵏ⁾(x), to full relative accuracy in the tails too.
double tanh_derivative(int k, double x);

/// 1 − σ(x), without cancellation.
double tanh_complement(double x);

struct TanhConstants
{
  /// 𝒫_k, the largest |p_k| on [−1, 1].
  double largest;
  /// κ_k: beyond it |σ⁽ᵏ⁾(x)| ≤ 2ᵏ⁺¹ exp(−2|x|). It is −∞ if that holds everywhere.
  double decays_from;
  /// R_k: beyond it σ⁽ᵏ⁾ is monotone.
  double monotone_from;
};

TanhConstants tanh_constants(int k);

/// The smaller of the bounds of Lemmas 3 and 4 on |σ⁽ᵏ⁾(x)|, and of Theorem 6 where that applies.
double tanh_derivative_bound(int k, double x);
} // namespace dealnn
