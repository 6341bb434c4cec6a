// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <array>
#include <cstddef>

namespace dealnn
{
// Input past these limits is refused.

// Files.
constexpr std::size_t max_parameter_file_bytes = std::size_t(16) << 20U;
constexpr int max_include_depth = 8;
constexpr std::size_t max_name_length = 99;
constexpr std::size_t max_mesh_file_bytes = std::size_t(2) << 30U;
constexpr std::size_t max_network_file_bytes = std::size_t(2) << 30U;
constexpr std::size_t max_model_bytes = std::size_t(1) << 28U;

// ONNX models.
constexpr int max_model_nodes = 20000, max_weight_files = 1000, min_opset = 13, max_opset = 21;
constexpr double max_entries = 4e6, max_total_entries = 8e6; // Of one tensor, and of all.
constexpr int max_registers = 200000, max_tensor_axes = 8;

// Domains.
constexpr int max_dimension = 100;
constexpr double max_cells = 4e6, max_scale = 1e12;
constexpr int max_given_refinements = 30;
constexpr int max_gmsh_order = 10;
constexpr double max_slabs = 1000;

// Networks.
constexpr std::ptrdiff_t max_parameters = 2000000;
constexpr int max_components = 64;
constexpr double max_window_parameters = 6000;
constexpr double max_windowed_parameters = 16e6;
constexpr double max_tanh_parameters = 10000; // tanh steps couple all windows, so their matrices are full.
/// A flux of one degree more must stay accurate to rounding.
constexpr int max_mesh_degree = 7;
/// The Gauss-Newton matrix, in parameters or in samples, is a full one of at most this size.
constexpr std::ptrdiff_t max_gauss_newton_size = 12000;

// Constructions and studies.
constexpr int max_polynomial_terms = 330, max_smoothness = 16, max_difference_order = 16;
constexpr int max_construction_dimension = 4, max_coarsest_division = 1000;
constexpr double min_xi = 1e-3, max_xi = 1.999, min_step_scale = 1e-100, max_step_scale = 1e100;
/// The most weights that a network of double precision may have. More digits allow fewer.
constexpr double max_explicit_weights = 2e7;
constexpr double max_study_samples = 1e5, max_study_coordinates = 1e6, max_study_repetitions = 10000;
constexpr double min_penalty = 1e-12, min_weight_bound = 1e-6, max_weight_bound = 1e6;
constexpr std::size_t max_study_values = 32;

// Estimates of memory, by which work is refused or cut down before it starts.
constexpr double bytes_per_factor_entry = sizeof(double), bytes_per_matrix_entry = 20;
constexpr double bytes_per_cell_and_axis = 600;
constexpr double bytes_per_sample = 96, bytes_per_sample_coordinate = 40;
constexpr double bytes_per_window_matrix_entry = 22, bytes_per_window_factor_entry = 8;
constexpr double bytes_per_window_parameter = 1000; // On each rank.
constexpr double bytes_per_gauss_newton_entry = sizeof(double);
constexpr double bytes_per_element = 2500, bytes_per_element_node = 160; // Tables and vectors, on each rank.
/// The solver's share for each unknown of finite elements, in the plane and in space.
constexpr std::array bytes_per_scalar_unknown{1e3, 500.}, bytes_per_definite_unknown{3e3, 2e3},
    bytes_per_general_unknown{9e3, 18e3};
} // namespace dealnn
