// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

namespace dealnn
{
enum class AlphaRule
{
  lambert,
  simple,
  de_ryck
};

inline std::vector<std::string> choice_names(AlphaRule /*tag*/)
{
  return {"lambert", "simple", "de-ryck"};
}

/// A step must come within ε of its limit at the distance δ, with its derivatives up to an order K.
struct Sharpness
{
  double delta, epsilon;
  int order;
};

/// An α that gives tanh(αy) this sharpness: by Theorem 4 of Girault et al., by their Theorem 3 with 0 < ξ <
/// 2, or as in De Ryck, Lanthaler and Mishra 2021.
double step_alpha(AlphaRule rule, const Sharpness &sharpness, double xi = 1);

/// A step's k-th derivative at y.
using StepFunction = std::function<double(int k, double y)>;

StepFunction tanh_step(double alpha);

/// The coefficients of z, z³, z⁵, … in g_K of appendix C, which runs from −1 to 1 on [−1, 1] with K
/// derivatives that vanish at the ends.
std::vector<double> polynomial_step_coefficients(int order);

/// g_K(2y/η) within η/2 of zero, and the sign of y outside.
StepFunction polynomial_step(int order, double width);

/// Whether each of the axioms A1 to A6 holds, as far as a thousand points show.
std::array<bool, 6> check_axioms(const StepFunction &step, const Sharpness &sharpness);
} // namespace dealnn
