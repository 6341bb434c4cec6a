// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/assessment/summary.h>
#include <dealnn/formula/parser.h>
#include <dealnn/theory/construction.h>

namespace dealnn
{
/// A function to approximate on a box, as the section `Function` gives it.
struct ApproximationProblem
{
  Keys keys(const KeyBinder &bind);

  std::string constants, expression;
  std::string box = "0, 1";
};

struct Approximation
{
  std::shared_ptr<const Differentiable> function;
  std::shared_ptr<const Construction> construction;
  Summary summary;
};

/// Builds the explicit network and measures it. Without a cell size it finds the coarsest grid that meets the
/// tolerance, by default 1e-2, in the relative W^{K,2} norm.
Approximation approximate(const ApproximationProblem &problem, const ConstructionOptions &options,
                          std::optional<double> tolerance);

/// The most cells along the box's coarsest division that are affordable, or the fewest for which `suffices`
/// holds.
int coarsest_division(const ConstructionOptions &options, const Box &box,
                      const std::function<bool(double delta)> &suffices);

/// Adds a built network's constants and widths, and the errors for each order if the function is given.
void describe(const Construction &construction, const Differentiable *function,
              const Construction::Measures *measures, Summary &summary);
} // namespace dealnn
