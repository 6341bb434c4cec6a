// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/algebra/matrix.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace dealnn
{
enum class Status
{
  met,
  not_met,
  measured
};

inline std::vector<std::string> choice_names(Status /*tag*/)
{
  return {"met", "not_met", "measured"};
}

enum class Evidence
{
  exact,
  bound,
  reference,
  none
};

inline std::vector<std::string> choice_names(Evidence /*tag*/)
{
  return {"exact", "bound", "reference", "none"};
}

/// Numbers by name. What does not apply is left out.
using Numbers = std::map<std::string, double>;

/// A relative error that the verdict holds against the tolerance.
struct Figure
{
  /// From a distance to the reference and the reference's own error. If that is too large to decide, there is
  /// no evidence.
  static Figure from_reference(const std::string &name, double distance, double own_error, double allowed);

  bool falls_short() const { return evidence != Evidence::none && !(value + doubt <= allowed); }

  std::string name;
  double allowed = 0;
  Evidence evidence = Evidence::none;
  double value = NAN;
  /// What sampling may have hidden.
  double doubt = 0;
};

/// Everything that a run found. docs/output.md describes each entry.
struct Summary
{
  /// Sets the status from the figures, of which the first leads.
  void decide();
  /// Says so in a note if the bound is not guaranteed.
  void note_doubt();

  /// The largest figure with evidence, as a multiple of what it is allowed.
  double shortfall() const;

  Status status = Status::not_met;
  double tolerance = 0;
  std::vector<Figure> figures;

  Numbers domain;
  struct Network
  {
    std::string type;
    Index parameters = 0;
    std::vector<Index> widths;
    /// "mesh" or "boxes" for a windowed network.
    std::string windows{};
  };
  std::optional<Network> network;

  struct Training
  {
    std::string form, optimizer;
    int iterations = 0;
    double loss = NAN;
  };
  std::optional<Training> training;

  std::optional<double> energy, integral;
  Numbers residuals, exact_errors, reference_errors, bound, reference, seconds;
  /// Theorem 2's bounds on the residuals of a constructed flow.
  Numbers theorem2;
  std::string bound_norm = "energy";
  /// Why the bound is not guaranteed. Empty if it is.
  std::string bound_doubt;

  struct Probe
  {
    std::vector<double> point, value, reference;
  };
  std::vector<Probe> probes;

  struct Boundary
  {
    Numbers numbers;
    std::vector<double> force, reference_force;
  };
  std::map<std::string, Boundary> boundaries;

  struct Construction
  {
    Numbers numbers, alphas;
    std::vector<Index> width_limits;
  };
  std::optional<Construction> construction;
  /// The construction's errors and bound in W^{k,2}, by k.
  std::vector<Numbers> orders;

  /// Why training ended short of the tolerance, what could not be computed, and what to try.
  std::vector<std::string> notes;
};
} // namespace dealnn
