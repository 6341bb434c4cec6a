// SPDX-License-Identifier: LGPL-2.1-or-later
// A channel with an inflow on the left, an outflow on the right, a wall below and a slip wall above.
#include "common.h"

#include <deal.II/fe/fe_system.h>

namespace independent::flow
{
constexpr double viscosity = 0.03, density = 2.5, end_time = 0.5;

// {1} is the strength of what disturbs the parallel flow y (2 - y).
constexpr auto parameters = R"(
set Tolerance = {0}
subsection Domain
  set Generator = subdivided_hyper_rectangle
  set Arguments = 2, 1 : 0, 0 : 2, 1 : true
end
subsection Equation
  set Viscosity = 0.03
  set Density   = 2.5
  set Source    = {1}*0.5*sin(pi*y)*cos(x); -{1}*0.8*x*(2 - x)*y
  {2}
end
subsection Boundary 0
  set Type  = velocity
  set Value = y*(2 - y) + {1}*0.5*sin(pi*y)^2; {1}*0.3*sin(pi*y)^2
end
subsection Boundary 1
  set Type  = outflow
  set Value = -{1}*0.4*y^2*(3 - 2*y); {1}*0.1*sin(pi*y)^2
end
subsection Boundary 2
  set Type = velocity
end
subsection Boundary 3
  set Type = slip
end
subsection Output
  set Probes = 0.4, 0.3{3}; 1.3, 0.7{3}; 1.8, 0.15{3}
end
)";

using Pair = Tensor<1, 2>;

Pair source(const Point<2> &p, double strength)
{
  return strength * Pair({0.5 * std::sin(pi * p[1]) * std::cos(p[0]), -0.8 * p[0] * (2 - p[0]) * p[1]});
}

Pair traction(const Point<2> &p, double strength)
{
  return strength * Pair({-0.4 * p[1] * p[1] * (3 - 2 * p[1]), 0.1 * std::pow(std::sin(pi * p[1]), 2)});
}

/// This vanishes on the wall, and so serves there too.
FunctionFromFunctionObjects<2> inflow(double strength)
{
  const auto bump = [=](const Point<2> &p) { return strength * std::pow(std::sin(pi * p[1]), 2); };
  return FunctionFromFunctionObjects<2>({[=](const Point<2> &p) { return p[1] * (2 - p[1]) + 0.5 * bump(p); },
                                         [=](const Point<2> &p) { return 0.3 * bump(p); },
                                         [](const Point<2> &) { return 0.; }});
}

/// Taylor-Hood elements, with the boundary values imposed at the nodes and no stabilisation.
struct Channel
{
  Channel(unsigned cells, unsigned degree)
    : element(FE_Q<2>(degree), 2, FE_Q<2>(degree - 1), 1), inside(element, QGauss<2>(degree + 2), flags),
      side(element, QGauss<1>(degree + 2), flags | update_normal_vectors)
  {
    make_graded_box(mesh, cells);
    dofs.distribute_dofs(element);
    state.reinit(dofs.n_dofs());
    VectorTools::interpolate(dofs, inflow(0), state);
  }

  /// Newton's method from `state`, with u_t replaced by rate * u - past.
  void solve(double strength, double rate, const Vector<double> &past)
  {
    AffineConstraints<double> constraints;
    for (const types::boundary_id id : {0, 2})
      VectorTools::interpolate_boundary_values(dofs, id, inflow(strength), constraints,
                                               element.component_mask(velocity));
    VectorTools::interpolate_boundary_values(dofs, 3, Functions::ZeroFunction<2>(3), constraints,
                                             ComponentMask({false, true, false}));
    constraints.close();
    for (int iteration = 0; iteration < 12; ++iteration)
    {
      LinearSystem system(dofs, constraints);
      assemble(system, strength, rate, past);
      Vector<double> change = state;
      state = system.solve();
      change -= state;
      // What remains is about the square of this.
      if (change.linfty_norm() < 1e-4)
        return;
    }
    FAIL() << "Newton's method did not converge";
  }

  /// The equations times the density, linearised about w = `state`, for the next iterate.
  void assemble(LinearSystem &system, double strength, double rate, const Vector<double> &past)
  {
    const unsigned n = element.n_dofs_per_cell(), points = inside.n_quadrature_points;
    std::vector<Pair> w(points), history(points), v(n);
    std::vector<Tensor<2, 2>> grad_w(points), grad_v(n);
    std::vector<double> p(n);
    for (const auto &cell : dofs.active_cell_iterators())
    {
      FullMatrix<double> matrix(n, n);
      Vector<double> right(n);
      inside.reinit(cell);
      inside[velocity].get_function_values(state, w);
      inside[velocity].get_function_gradients(state, grad_w);
      inside[velocity].get_function_values(past, history);
      for (unsigned q = 0; q < points; ++q)
      {
        for (unsigned i = 0; i < n; ++i)
        {
          v[i] = inside[velocity].value(i, q);
          grad_v[i] = inside[velocity].gradient(i, q);
          p[i] = inside[pressure].value(i, q);
        }
        const Pair load =
            density * (source(inside.quadrature_point(q), strength) + history[q] + grad_w[q] * w[q]);
        for (unsigned j = 0; j < n; ++j)
        {
          right(j) += load * v[j] * inside.JxW(q);
          const Pair inertia = density * (rate * v[j] + grad_v[j] * w[q] + grad_w[q] * v[j]);
          const Tensor<2, 2> stress = density * viscosity * grad_v[j] - p[j] * identity;
          const double divergence = trace(grad_v[j]);
          for (unsigned i = 0; i < n; ++i)
            matrix(i, j) +=
                (inertia * v[i] + stress[0] * grad_v[i][0] + stress[1] * grad_v[i][1] - divergence * p[i]) *
                inside.JxW(q);
        }
      }
      for (const auto &face : cell->face_iterators())
        if (face->boundary_id() == 1)
        {
          side.reinit(cell, face);
          for (const unsigned q : side.quadrature_point_indices())
            for (unsigned i = 0; i < n; ++i)
              right(i) +=
                  traction(side.quadrature_point(q), strength) * side[velocity].value(i, q) * side.JxW(q);
        }
      system.add(cell, matrix, right);
    }
  }

  void check(const json &result, Limits velocities, Limits pressures, Limits energy, Limits fluxes,
             Limits forces)
  {
    ASSERT_EQ(result.at("probes").size(), 3U);
    for (const json &probe : result.at("probes"))
    {
      Vector<double> own(3);
      VectorTools::point_value(dofs, state, Point<2>(probe.at("point").at(0), probe.at("point").at(1)), own);
      for (unsigned c = 0; c < 3; ++c)
        compare(std::format("probe {} [{}]", probe.at("point").dump(), c), own(c), probe.at("value").at(c),
                probe.at("reference").at(c), c < 2 ? velocities : pressures);
    }

    double kinetic = 0;
    std::array<double, 4> flux{};
    std::array<Pair, 4> force;
    std::vector<Pair> u(inside.n_quadrature_points), trace_u(side.n_quadrature_points);
    std::vector<SymmetricTensor<2, 2>> strain(trace_u.size());
    std::vector<double> p(trace_u.size());
    for (const auto &cell : dofs.active_cell_iterators())
    {
      inside.reinit(cell);
      inside[velocity].get_function_values(state, u);
      for (const unsigned q : inside.quadrature_point_indices())
        kinetic += density / 2 * u[q].norm_square() * inside.JxW(q);
      for (const auto &face : cell->face_iterators())
        if (face->at_boundary())
        {
          side.reinit(cell, face);
          side[velocity].get_function_values(state, trace_u);
          side[velocity].get_function_symmetric_gradients(state, strain);
          side[pressure].get_function_values(state, p);
          for (const unsigned q : side.quadrature_point_indices())
          {
            const Pair area = side.normal_vector(q) * side.JxW(q);
            flux[face->boundary_id()] += trace_u[q] * area;
            // The whole stress acts, whereas the outflow condition has only the gradient.
            force[face->boundary_id()] += p[q] * area - 2 * density * viscosity * (strain[q] * area);
          }
        }
    }
    compare("energy", kinetic, result.at("energy"), result.at("reference").at("energy"), energy);
    for (unsigned s = 0; s < 4; ++s)
    {
      const json &part = result.at("boundaries").at(std::to_string(s));
      compare(std::format("flux {}", s), flux[s], part.at("flux"), part.at("reference_flux"), fluxes);
      for (unsigned c = 0; c < 2; ++c)
        compare(std::format("force {} [{}]", s, c), force[s][c], part.at("force").at(c),
                part.at("reference_force").at(c), forces);
    }
  }

  const UpdateFlags flags = update_values | update_gradients | update_quadrature_points | update_JxW_values;
  const Tensor<2, 2> identity = unit_symmetric_tensor<2>();
  const FEValuesExtractors::Vector velocity{0};
  const FEValuesExtractors::Scalar pressure{2};
  Triangulation<2> mesh;
  FESystem<2> element;
  DoFHandler<2> dofs{mesh};
  FEValues<2> inside;
  FEFaceValues<2> side;
  Vector<double> state;
};

// The Reynolds number is about 40.
TEST(IndependentFlow, SteadyChannel)
{
  Channel channel(10, 5);
  channel.solve(1, 0, Vector<double>(channel.state.size()));
  const json result = result_of("dealnn-navier-stokes", std::format(parameters, 1e-3, "1", "", ""));
  channel.check(result, {3e-5, 1e-6}, {3e-4, 5e-6}, {2e-7, 1e-8}, {7e-7, 2e-8}, {2e-4, 8e-6});
}

TEST(IndependentFlow, UnsteadyChannel)
{
  // The parallel flow is steady, so it also gives the steps before the start.
  Channel channel(6, 4);
  std::vector<Vector<double>> states(3, channel.state);
  const int steps = 20;
  const double dt = end_time / steps;
  for (int step = 1; step <= steps; ++step)
  {
    // Backward differences of third order, and a first guess of the same order.
    Vector<double> past(channel.state.size());
    channel.state = 0;
    for (unsigned back = 0; back < 3; ++back)
    {
      past.add(std::array{3., -1.5, 1. / 3}[back] / dt, states[states.size() - 1 - back]);
      channel.state.add(std::array{3., -3., 1.}[back], states[states.size() - 1 - back]);
    }
    channel.solve(2 * std::pow(step * dt, 3), 11 / (6 * dt), past);
    states.push_back(channel.state);
  }
  const auto start = "set End time = 0.5\nset Initial velocity = y*(2 - y); 0";
  const json result =
      result_of("dealnn-navier-stokes", std::format(parameters, 2e-2, "2*t^3", start, ", 0.5"));
  channel.check(result, {6e-3, 2e-4}, {3e-2, 5e-5}, {2e-3, 7e-6}, {3e-3, 6e-7}, {6e-2, 2e-4});
}
} // namespace independent::flow
