// SPDX-License-Identifier: LGPL-2.1-or-later
// The data are written twice, as formulas and as C++, so that not even the parser is shared.
#include "common.h"

#include <deal.II/grid/grid_out.h>

namespace independent::poisson
{
// {1} is z, or 0 in the plane. The sides across z are left insulated.
constexpr auto parameters = R"(
set Tolerance = {0}
subsection Domain
  set Mesh file = mesh.inp
end
subsection Material 1
  set Diffusion = 1.5 + x*y
  set Reaction  = 2
  set Source    = 3*exp(x - y) + {1}
end
subsection Material 2
  set Diffusion = 6
  set Reaction  = 0.5*x
  set Source    = -4*cos(x*y)
end
subsection Boundary 10
  set Type  = dirichlet
  set Value = 1 + 0.5*cos(pi*y)*cos(pi*{1})
end
subsection Boundary 11
  set Type        = convection
  set Coefficient = 3
  set Value       = 4 - y
end
subsection Boundary 12
  set Type        = robin
  set Coefficient = 0.7*x
  set Value       = x*(2 - {1})
end
subsection Boundary 13
  set Type  = neumann
  set Value = -sin(1.3*x)
end
subsection Output
  set Probes = {2}
end
)";

/// k, c and f in a material.
std::array<double, 3> coefficients(unsigned material, double x, double y, double z)
{
  if (material == 1)
    return {1.5 + x * y, 2, 3 * std::exp(x - y) + z};
  return {6, 0.5 * x, -4 * std::cos(x * y)};
}

/// b and g in k du/dn + b u = g.
std::array<double, 2> exchange(unsigned side, double x, double y, double z)
{
  switch (side)
  {
    case 1: return {3, 3 * (4 - y)};
    case 2: return {0.7 * x, x * (2 - z)};
    case 3: return {0, -std::sin(1.3 * x)};
    default: return {0, 0};
  }
}

/// Lets the same data serve in the plane and in space.
template<int dim>
auto at(auto data, unsigned id, const Point<dim> &p)
{
  return data(id, p[0], p[1], dim == 3 ? p[dim - 1] : 0);
}

template<int dim>
void make_mesh(Triangulation<dim> &mesh, unsigned cells)
{
  make_graded_box(mesh, cells);
  for (const auto &cell : mesh.active_cell_iterators())
    cell->set_material_id(cell->center()[0] < 1 ? 1 : 2);
}

template<int dim>
json run_program(double tolerance)
{
  Triangulation<dim> mesh;
  make_mesh(mesh, 2);
  // The file would leave out faces with the number 0.
  for (const auto &face : mesh.active_face_iterators())
    if (face->at_boundary())
      face->set_boundary_id(face->boundary_id() + 10);
  GridOut writer;
  writer.set_flags(GridOutFlags::Ucd(false, true));
  std::ostringstream file;
  writer.write_ucd(mesh, file);
  const auto probes = dim == 2 ? "0.3, 0.8; 1, 0.4; 1.7, 0.1" : "0.3, 0.8, 0.2; 1, 0.4, 0.9; 1.7, 0.1, 0.6";
  return result_of("dealnn-poisson", std::format(parameters, tolerance, dim == 2 ? "0" : "z", probes),
                   file.str());
}

template<int dim>
void check(const json &result, unsigned cells, unsigned degree, Limits probes, Limits integrals,
           Limits fluxes)
{
  Triangulation<dim> mesh;
  make_mesh(mesh, cells);
  const FE_Q<dim> element(degree);
  DoFHandler<dim> dofs(mesh);
  dofs.distribute_dofs(element);

  const auto level = [](unsigned, double, double y, double z)
  { return 1 + 0.5 * std::cos(pi * y) * std::cos(pi * z); };
  AffineConstraints<double> dirichlet, none;
  VectorTools::interpolate_boundary_values(
      dofs, 0, ScalarFunctionFromFunctionObject<dim>([&](const Point<dim> &p) { return at(level, 0, p); }),
      dirichlet);
  dirichlet.close();
  none.close();

  // The system without constraints gives the energy, and the flux through the Dirichlet side.
  LinearSystem system(dofs, dirichlet), whole(dofs, none);
  const auto flags = update_values | update_quadrature_points | update_JxW_values;
  FEValues<dim> inside(element, QGauss<dim>(degree + 1), flags | update_gradients);
  FEFaceValues<dim> side(element, QGauss<dim - 1>(degree + 1), flags);
  const unsigned n = element.n_dofs_per_cell();
  for (const auto &cell : dofs.active_cell_iterators())
  {
    FullMatrix<double> matrix(n, n);
    Vector<double> right(n);
    const auto add = [&](const FEValuesBase<dim> &shapes, unsigned q, double k, double c, double f)
    {
      for (unsigned i = 0; i < n; ++i)
      {
        const double v = shapes.shape_value(i, q) * shapes.JxW(q);
        right(i) += f * v;
        for (unsigned j = 0; j < n; ++j)
          matrix(i, j) +=
              c * v * shapes.shape_value(j, q) +
              (k > 0 ? k * shapes.JxW(q) * (shapes.shape_grad(i, q) * shapes.shape_grad(j, q)) : 0);
      }
    };
    inside.reinit(cell);
    for (const unsigned q : inside.quadrature_point_indices())
    {
      const auto [k, c, f] = at(coefficients, cell->material_id(), inside.quadrature_point(q));
      add(inside, q, k, c, f);
    }
    for (const auto &face : cell->face_iterators())
      if (face->at_boundary())
      {
        side.reinit(cell, face);
        for (const unsigned q : side.quadrature_point_indices())
        {
          const auto [b, g] = at(exchange, face->boundary_id(), side.quadrature_point(q));
          add(side, q, 0, b, g);
        }
      }
    system.add(cell, matrix, right);
    whole.add(cell, matrix, right);
  }
  const Vector<double> u = system.solve();

  ASSERT_EQ(result.at("probes").size(), 3U);
  for (const json &probe : result.at("probes"))
  {
    Point<dim> p;
    for (int d = 0; d < dim; ++d)
      p[d] = probe.at("point").at(d);
    compare("probe " + probe.at("point").dump(), VectorTools::point_value(dofs, u, p),
            probe.at("value").at(0), probe.at("reference").at(0), probes);
  }
  const json &reference = result.at("reference");
  compare("energy", whole.matrix.matrix_norm_square(u) / 2 - whole.right * u, result.at("energy"),
          reference.at("energy"), integrals);
  const double volume = 2, mean = VectorTools::compute_mean_value(dofs, QGauss<dim>(degree + 1), u, 0);
  compare("integral", volume * mean, result.at("integral"), reference.at("integral"), integrals);

  // Differentiating u at the boundary would lose digits; the weak form and the conditions do not.
  std::array<double, 6> flux{};
  Vector<double> residual(u.size());
  whole.matrix.residual(residual, u, whole.right);
  for (const auto &line : dirichlet.get_lines())
    flux[0] -= residual(line.index);
  std::vector<double> values(side.n_quadrature_points);
  for (const auto &cell : dofs.active_cell_iterators())
    for (const auto &face : cell->face_iterators())
      if (face->at_boundary())
      {
        side.reinit(cell, face);
        side.get_function_values(u, values);
        for (const unsigned q : side.quadrature_point_indices())
        {
          const auto [b, g] = at(exchange, face->boundary_id(), side.quadrature_point(q));
          flux[face->boundary_id()] += (g - b * values[q]) * side.JxW(q);
        }
      }
  for (unsigned s = 0; s < 4; ++s)
  {
    const json &part = result.at("boundaries").at(std::to_string(s + 10));
    compare(std::format("flux {}", s), flux[s], part.at("network_flux"), part.at("reference_flux"), fluxes);
    EXPECT_NEAR(part.at("flux"), flux[s], fluxes.reference) << "balanced flux " << s;
  }
}

TEST(IndependentPoisson, TwoMaterialsInThePlane)
{
  check<2>(run_program<2>(1e-4), 10, 6, {8e-7, 1e-8}, {4e-8, 1e-8}, {7e-5, 2e-8});
}

TEST(IndependentPoisson, TwoMaterialsInSpace)
{
  check<3>(run_program<3>(3e-3), 4, 4, {3e-4, 2e-5}, {3e-5, 2e-6}, {2e-2, 1e-5});
}
} // namespace independent::poisson
