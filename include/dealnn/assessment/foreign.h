// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/assessment/candidate.h>
#include <dealnn/space/network.h>

namespace dealnn
{
/// A field of unknown make, with what enclosures of its gradient show of it on a domain.
class ExaminedField : public Field
{
public:
  /// The field must have an encloser, and outlive this. With an end time, the time is its last coordinate.
  ExaminedField(const Field &field, const Domain &domain, double tolerance, double end_time = 0);

  Matrix evaluate(const Points &points, const Channels::Kind kind) const override
  {
    return field.evaluate(points, kind);
  }
  bool is_smooth() const override { return is_shown_smooth; }
  bool is_piecewise() const override { return field.is_piecewise(); }

  Partitions partitions;
  Partition in_time;
  bool is_enclosed = true;

private:
  const Field &field;
  bool is_shown_smooth = true;
};

/// A network with the quadrature for its last assessment. A net may be steep anywhere, so it is examined too.
Candidate final_candidate(const Network &network, const Domain &domain, double tolerance);

/// Quadrature for a field that can only be sampled, and only inside the cells of a mesh.
///
/// Cells are probed on a fine grid. Where the field is no polynomial of modest degree on a patch, the patch
/// is halved, and the partition follows. A feature that lies wholly between the first probes, some 400 along
/// each axis of a plane domain, is not seen.
Partition probed_partition(const Field &field, const Domain &domain);
} // namespace dealnn
