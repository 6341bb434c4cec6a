// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/assessment/candidate.h>
#include <dealnn/assessment/summary.h>
#include <dealnn/reference/reference.h>

namespace dealnn
{
/// Absolute bounds on the energy-norm error of a field.
struct Bound
{
  double lower = 0, upper = INFINITY;
  /// Only where the integrals are sampled.
  std::optional<double> confidence;
  /// The upper bound's share of the part that only the Dirichlet data and the interfaces cause.
  double mismatch = 0;

  /// The root mean square of the upper bound's density on each element.
  std::shared_ptr<const ElementField> indicator;
  /// Each of those elements' share of the squared upper bound.
  Vector squares;
  /// The equilibrated flux for each part of the boundary.
  std::map<int, double> fluxes;
};

/// Sampled integrals are moved by this many standard errors. A risk of 1 % shared among ten of them
/// needs 3.1; the rest allows for the skew of squares.
constexpr double sampling_margin = 3.5;

/// Bounds a field's distance from the true solution. An equation that can do so gives one.
class Certifier
{
public:
  virtual ~Certifier() = default;

  /// Whether it bounds the energy error. The bound then decides that figure; any other is only reported.
  virtual bool decides() const = 0;

  /// Fills in the summary's bound, or a note that says why there is none. `from_reference` is the candidate's
  /// relative distance in energy from the reference, or zero.
  virtual std::optional<Bound> certify(const Candidate &candidate, Instants &instants, double from_reference,
                                       Summary &summary) = 0;

  /// The next fields are made of this reference's elements.
  virtual void adopt(const Reference & /*reference*/) {}
};
} // namespace dealnn
