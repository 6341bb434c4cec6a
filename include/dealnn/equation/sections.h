// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/domain.h>
#include <dealnn/formula/parser.h>

namespace dealnn
{
/// Which section, such as `Boundary left, top`, claims each id; `n` sections give the number n to unclaimed
/// ids. Throws an InputError if a name is unknown or an id is claimed twice.
std::map<int, int> claim_ids(const std::string &word, const std::vector<std::string> &sections,
                             const Names &names);

template<typename Sections>
std::vector<std::string> names_of(const Sections &sections)
{
  std::vector<std::string> names;
  names.reserve(sections.size());
  for (const auto &section : sections)
    names.push_back(section.names);
  return names;
}

/// A geometry as the sections `Material` and `Boundary` divide it, given their names.
struct Claims
{
  /// All cells are one region.
  Claims(Geometry geometry, std::vector<std::string> boundaries);

  /// A region for each section of materials, and for each side of a slit.
  Claims(Geometry geometry, std::vector<std::string> boundaries, const std::vector<std::string> &materials);

  Geometry geometry;
  std::vector<std::string> boundaries;
  /// Each cell's region, and each region's section of materials. One past the last stands for none.
  std::vector<int> regions, sections{0};
  bool are_slits_parted = true;
};

/// The parts of a mesh's boundary at which its data jump by more than a threshold, within a face or between
/// two.
std::set<int> parts_with_jumps(const Domain &domain, const std::map<Place, Expression> &data,
                               double threshold);

/// Reads the key `Constants`.
Constants constants_of(const std::string &text);

/// A user's formula, with the key that holds it.
struct Formula
{
  Formula() = default;
  /// Throws an InputError for the key.
  Formula(std::string key, std::string text, const Scope &scope, bool may_be_derived = false);

  void set(const Expression &whole)
  {
    expression = whole;
    of_unknown = whole.depends_on(Variable::jet) ? std::optional(whole) : std::nullopt;
  }

  /// Whether the text is the word `exact`, so that the expression is yet to be derived.
  bool is_derived() const;

  std::string key, text;
  Expression expression;
  /// If the text uses the unknown, this is the whole formula, and `expression` is that at a typical level.
  std::optional<Expression> of_unknown;
};

enum class Sign
{
  any,
  not_negative,
  positive
};

/// Throws an InputError that names a point where the formula is not finite or has the wrong sign.
void check_values(const Formula &formula, Sign sign, const Batches &batches,
                  const std::function<bool(const Place &)> &applies);
} // namespace dealnn
