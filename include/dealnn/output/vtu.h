// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/domain.h>
#include <dealnn/field/field.h>
#include <dealnn/output/files.h>

namespace dealnn
{
/// Named columns at some points. A name with several columns is a vector.
using Columns = std::vector<std::pair<std::string, Matrix>>;
using ColumnSource = std::function<Columns(const Points &)>;

/// `name`.vtu or, on several ranks, `name`.pvtu with a piece for each, all in the hands of the first. It has
/// the columns on subdivided elements of the domain's mesh. Without a mesh it shows the plane of the first
/// two axes through the centre. `detail` scales the number of points.
Files vtu_files(const std::string &name, const Domain &domain, const Topology *elements,
                const ColumnSource &source, double detail = 1);

/// The one of those files that users open.
std::string vtu_name(const std::string &name);
} // namespace dealnn
