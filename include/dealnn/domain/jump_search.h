// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/domain.h>
#include <dealnn/field/field.h>

namespace dealnn
{
/// Enclosures lead these searches to where a function may jump, and its values there decide.
/// They give up after `budget` boxes.

/// Whether a formula jumps by more than a threshold inside a cell or one of its faces.
bool jumps_in(const Program &formula, const Cell &cell, int face, double threshold, int budget);

/// False if enclosures rule that out in the whole box, for any normal.
bool may_jump_in(const Program &formula, const Box &box);

struct FoundJump
{
  std::optional<Vector> point;
  bool has_given_up = false;
};

/// A point inside a region at which a field jumps by more than a threshold.
FoundJump find_jump(const Field &field, const Domain &domain, int region, double threshold);
} // namespace dealnn
