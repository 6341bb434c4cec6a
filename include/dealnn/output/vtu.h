// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/domain.h>
#include <dealnn/field/field.h>

namespace dealnn
{
/// Named columns at some points. A name with several columns is a vector.
using Columns = std::vector<std::pair<std::string, Matrix>>;
using ColumnSource = std::function<Columns(const Points &)>;

/// A VTU file of the columns on subdivided elements of the domain's mesh. Without a mesh it shows the plane
/// of the first two axes through the centre. `detail` scales the number of points.
std::string to_vtu(const Domain &domain, const Topology *elements, const ColumnSource &source,
                   double detail = 1);

/// The network, and the reference with their difference and the error indicator where these are not null.
ColumnSource scalar_columns(const Field &network, const Field *reference, const Field *indicator);
} // namespace dealnn
