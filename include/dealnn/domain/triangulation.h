// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/domain/raw_mesh.h>

namespace dealii
{
template<int, int>
class Triangulation;
template<int, int>
class Mapping;
} // namespace dealii

namespace dealnn
{
/// The degree that holds a quarter of a circle to 1e-11, and a sixth of a sphere to 1e-6.
template<int dim>
constexpr int curved_degree = dim == 3 ? 8 : 10;

/// The topology of a triangulation of hypercubes, whose active cells become the cells.
template<int dim>
std::shared_ptr<const Topology> topology_of(const dealii::Triangulation<dim, dim> &triangulation);

/// The straight cells of a triangulation, with its material and boundary ids as groups.
template<int dim>
RawMesh raw_mesh_of(const dealii::Triangulation<dim, dim> &triangulation);

/// A copy of a user's triangulation, with the geometry that the mapping gives it.
template<int dim>
Mesh mesh_of(const dealii::Triangulation<dim, dim> &triangulation, const dealii::Mapping<dim, dim> &mapping);

/// A mesh from GridGenerator::generate_from_name_and_arguments, curved as its manifolds say.
Mesh generated_mesh(const std::string &name, const std::string &arguments, int dimension);

/// Throws an InputError for a list of the wrong length, a count of zero or too many cells. deal.II checks
/// them only in its debug build.
void check_generator(const std::string &name, const std::string &arguments, int dimension);
} // namespace dealnn
