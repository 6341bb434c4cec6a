// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "trace.h"

#include <dealnn/formula/program.h>

#include <mutex>

namespace dealnn
{
/// Evaluates a trace, with derivatives carried forward through each stage.
class TracedField : public Field
{
public:
  /// `outputs` has the components of each region in turn.
  TracedField(Trace trace, const std::vector<Expression> &outputs, const Channels &channels, int n_regions);

  Matrix evaluate(const Points &points, Channels::Kind kind) const override;
  bool is_smooth() const override;
  std::optional<Encloser> encloser(int region, Channels::Kind kind) const override;
  bool is_piecewise() const override { return n_regions > 1; }

private:
  Program compile(const std::vector<Expression> &expressions, Channels::Kind kind) const;
  const std::vector<Program> &programs_for(Channels::Kind kind) const;

  Trace trace;
  Channels channels;
  int n_regions;
  mutable std::array<std::vector<Program>, 4> programs;
  mutable std::array<std::once_flag, 4> compiled;
};
} // namespace dealnn
