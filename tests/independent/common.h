// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <deal.II/dofs/dof_tools.h>
#include <deal.II/fe/fe_q.h>
#include <deal.II/fe/fe_values.h>
#include <deal.II/grid/grid_generator.h>
#include <deal.II/grid/grid_tools.h>
#include <deal.II/lac/dynamic_sparsity_pattern.h>
#include <deal.II/lac/sparse_direct.h>
#include <deal.II/numerics/vector_tools.h>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <filesystem>
#include <format>
#include <fstream>
#include <numbers>

namespace independent
{
using namespace dealii;
using nlohmann::json;
using std::numbers::pi;

/// Runs a built program in a temporary folder, where `mesh` is the file mesh.inp, and returns its
/// result.json.
inline json result_of(const std::string &program, const std::string &parameters, const std::string &mesh = "")
{
  std::string folder = std::filesystem::temp_directory_path() / "dealnn-independent-XXXXXX";
  AssertThrow(mkdtemp(folder.data()), ExcIO());
  std::ofstream(folder + "/case.prm") << parameters;
  std::ofstream(folder + "/mesh.inp") << mesh;
  const std::string command =
      std::format("'{0}/{1}' '{2}/case.prm' --output '{2}/out' --threads 1", PROGRAM_FOLDER, program, folder);
  EXPECT_EQ(std::system(command.c_str()), 0) << parameters;
  json result = json::parse(std::ifstream(folder + "/out/result.json"), nullptr, false);
  std::filesystem::remove_all(folder);
  return result;
}

/// The absolute differences that are allowed: about five times those measured, and at least 1e-8.
struct Limits
{
  double network, reference;
};

inline void compare(const std::string &what, double own, double network, double reference, Limits limits)
{
  EXPECT_NEAR(network, own, limits.network) << what;
  EXPECT_NEAR(reference, own, limits.reference) << what;
}

/// Two unit cubes along x, with the sides numbered 2 * axis and 2 * axis + 1. The cells shrink towards the
/// faces of each cube, because the solutions are singular where conditions or materials meet.
template<int dim>
void make_graded_box(Triangulation<dim> &mesh, unsigned cells)
{
  std::vector<unsigned> counts(dim, cells);
  counts[0] *= 2;
  Point<dim> corner;
  for (int d = 0; d < dim; ++d)
    corner[d] = d == 0 ? 2 : 1;
  GridGenerator::subdivided_hyper_rectangle(mesh, counts, Point<dim>(), corner, true);
  GridTools::transform(
      [](Point<dim> p)
      {
        for (int d = 0; d < dim; ++d)
          p[d] -= std::sin(2 * pi * p[d]) / (2 * pi);
        return p;
      },
      mesh);
}

/// A matrix and a right-hand side with the constraints eliminated.
struct LinearSystem
{
  template<int dim>
  LinearSystem(const DoFHandler<dim> &dofs, const AffineConstraints<double> &constraints)
    : constraints(constraints), right(dofs.n_dofs())
  {
    DynamicSparsityPattern couplings(dofs.n_dofs());
    DoFTools::make_sparsity_pattern(dofs, couplings, constraints, false);
    pattern.copy_from(couplings);
    matrix.reinit(pattern);
  }

  void add(const auto &cell, const FullMatrix<double> &cell_matrix, const Vector<double> &cell_right)
  {
    std::vector<types::global_dof_index> indices(cell_right.size());
    cell->get_dof_indices(indices);
    constraints.distribute_local_to_global(cell_matrix, cell_right, indices, matrix, right);
  }

  Vector<double> solve() const
  {
    Vector<double> solution = right;
    SparseDirectUMFPACK().solve(matrix, solution);
    constraints.distribute(solution);
    return solution;
  }

  const AffineConstraints<double> &constraints;
  SparsityPattern pattern;
  SparseMatrix<double> matrix;
  Vector<double> right;
};
} // namespace independent
