// SPDX-License-Identifier: LGPL-2.1-or-later

#pragma once

#include <dealnn/formula/expression.h>

#include <map>
#include <string>

namespace dealnn
{
using Constants = std::map<std::string, double>;

/// The names that a formula may use.
struct Scope
{
  Constants constants;
  /// The number of coordinates; 0 allows only constant formulas.
  int dimension = 0;
  bool has_normal = false;
  /// Whether there is a t, as one more coordinate.
  bool has_time = false;
  /// How much of a scalar unknown's jet may be used: nothing, u, or also its slopes ux, uy and uz.
  enum Jet
  {
    no_jet,
    value,
    slopes
  } jet = no_jet;
};

/// Reads a formula in muparser's syntax. Throws an InputError that quotes it.
Expression parse_formula(const std::string &text, const Scope &scope);

/// A finite number, given as a constant formula.
double parse_number(const std::string &text, const Constants &constants = {});

/// Reads "a = 1, b = 2*a".
Constants parse_constants(const std::string &text);

/// One list of definitions in which the later ones take the place of earlier ones of the same name.
std::string merged_constants(const std::string &before, const std::string &after);

/// Reads "0, 1; 2, 3".
std::vector<std::vector<double>> parse_rows(const std::string &text, const Constants &constants);
} // namespace dealnn
