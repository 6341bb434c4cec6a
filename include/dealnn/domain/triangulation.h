// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/mesh.h>

namespace dealii
{
template<int, int>
class Triangulation;
template<int, int>
class Mapping;
} // namespace dealii

namespace dealnn
{
/// The topology of a triangulation of hypercubes, whose active cells become the cells.
template<int dim>
std::shared_ptr<const Topology> topology_of(const dealii::Triangulation<dim, dim> &triangulation);

/// A copy of a user's triangulation, with the geometry that the mapping gives it.
template<int dim>
Mesh mesh_of(const dealii::Triangulation<dim, dim> &triangulation, const dealii::Mapping<dim, dim> &mapping);

/// A mesh from GridGenerator::generate_from_name_and_arguments, curved as its manifolds say.
Mesh generated_mesh(const std::string &name, const std::string &arguments, int dimension);
} // namespace dealnn
