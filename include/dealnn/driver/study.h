// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/driver/solve.h>
#include <dealnn/equations/poisson/equation.h>

namespace dealnn
{
/// The keys of the section `Study`.
struct StudyOptions
{
  Keys keys(const KeyBinder &bind);

  std::string sample_sizes = "64, 256, 1024, 4096";
  int repetitions = 40;
  double weight_bound = 1;
  std::string penalties = "1, 10, 100";
  /// Called, one call at a time, with the part under way and how many of its pieces are done.
  std::function<void(const std::string &part, Index done, Index total)> on_progress = [](const std::string &,
                                                                                         Index, Index) {};
};

/// How far the Deep Ritz energy on n samples is from the true one. A part that there was no time for is
/// empty.
struct Study
{
  std::vector<double> sizes;
  /// The mean largest gap over a fixed set of weights, and its bound C/√n, which is empty where it does not
  /// apply.
  std::vector<double> gaps, bounds;
  double gap_slope = NAN, constant = NAN;

  /// Means over nets trained on n samples: the gap, and the relative energy-norm error.
  std::vector<double> trained_gaps, trained_errors;

  /// The L² distance from the Dirichlet solution for each λ. Empty without a penalty boundary.
  std::vector<double> penalties, distances;
  double penalty_slope = NAN;

  Summary summary;
};

Study study_generalization(const Geometry &geometry, const PoissonProblem &problem, const Options &options,
                           const StudyOptions &study);

/// The slope of the least-squares line through the logarithms.
double fitted_slope(const std::vector<double> &x, const std::vector<double> &y);
} // namespace dealnn
