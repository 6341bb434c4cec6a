// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/field/field.h>

#include <map>
#include <memory>

namespace dealnn
{
/// The same points with a last coordinate for the time.
Points at_time(Points points, double time);

/// A field in space and time at one instant, with derivatives in space only. A steady field passes through.
class Snapshot : public Field
{
public:
  Snapshot(const Field &field, const bool has_time, const double time)
    : field(field), has_time(has_time), time(time)
  {
  }

  /// Up to the Laplacian.
  Matrix evaluate(const Points &points, Channels::Kind kind) const override;

private:
  const Field &field;
  bool has_time;
  double time;
};

/// Fields for consecutive intervals of time, as one.
class SlabField : public Field
{
public:
  Matrix evaluate(const Points &points, Channels::Kind kind) const override;

  /// By the end of each interval.
  std::map<double, std::shared_ptr<const Field>> slabs;
};
} // namespace dealnn
