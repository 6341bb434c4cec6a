// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/domain/scan.h>
#include <dealnn/equations/poisson/bound/bound.h>
#include <dealnn/equations/poisson/bound/eigenvalues.h>
#include <dealnn/field/formula_field.h>

namespace dealnn
{
namespace
{
constexpr double sampling_confidence = 0.99;
constexpr Index n_pilot_points = 1024; // They only choose the extension of the mismatch, so few will do.

class SampledBounder
{
public:
  SampledBounder(const PoissonEquation &equation, const Field &field, const Index n,
                 const RandomStream &stream)
    : equation(equation), field(field), d(equation.domain.dimension()),
      is_ball(equation.domain.shape() == Shape::unit_ball), v(unknown_jet({d, Channels::laplacian})),
      pilot(
          equation.domain.samples(Quadrature::monte_carlo, n_pilot_points, n_pilot_points, stream.child(0))),
      samples(equation.domain.samples(Quadrature::monte_carlo, n, 2 * n, stream.child(1)))
  {
  }

  std::optional<Bound> run()
  {
    std::optional<Expression> data;
    for (const auto &[place, condition] : equation.conditions)
    {
      const Expression &g = equation.g(place);
      if (condition.is_essential &&
          (data.value_or(g).identity() != g.identity() || g.depends_on(Variable::normal) ||
           !is_smooth_along_chords(encloser_of(std::make_shared<Program>(std::vector{g})), equation.domain)))
        return std::nullopt;
      data = condition.is_essential ? g : data;
    }
    const double k = range_of(equation.k(0)).first;
    const double friedrichs = 1 / std::sqrt(k * least_eigenvalue(k) + range_of(equation.c(0)).first);
    const double radius = is_ball ? 1 : std::sqrt(d) / 2, height = is_ball ? 1 : 0.5;
    const double trace =
        std::sqrt((d * friedrichs * friedrichs + 2 * radius * friedrichs / std::sqrt(k)) / height);

    // Inside; on faces, by their own norm or by the trace inequality, whichever is cheaper; ℓ(w) and a(w, w).
    const std::vector<Expression> w = jet_of(test_function(), {d, Channels::gradient}),
                                  slopes(w.begin() + 1, w.end());
    Integrands integrands;
    for (const auto &[place, measure] : equation.domain.places())
    {
      if (equation.is_essential(place))
        continue;
      const Expression r = (place.is_interior() ? equation.interior_residual(equation.state(place))
                                                : equation.boundary_residual(equation.state(place)).flux)[0];
      std::vector<Expression> &own =
          integrands[place] = {0., 0., 0., r * w[0], equation.mass(place) * w[0] * w[0]};
      if (place.is_interior())
        own = {r * r, 0., 0., own[3], own[4] + equation.k(0) * squared_norm(slopes)};
      else if (range_of(equation.beta(place), place).first * trace * trace > 1)
        own[1] = r * r / equation.beta(place);
      else
        own[2] = r * r;
    }
    const Integrals integrals = integrate_field(integrands, samples, &field);
    const Vector high = raised(integrals);
    Bound bound;
    bound.confidence = sampling_confidence;
    bound.mismatch = data ? mismatch(*data) : 0;
    bound.upper = std::hypot(
        friedrichs * std::sqrt(high[0]) + std::sqrt(high[1]) + trace * std::sqrt(high[2]), bound.mismatch);
    bound.lower = high[4] > 0
                      ? std::max(0., std::abs(integrals.values[3]) - (high[3] - integrals.values[3])) /
                            std::sqrt(high[4])
                      : 0;
    return std::isfinite(bound.upper) ? std::optional(bound) : std::nullopt;
  }

private:
  static Vector raised(const Integrals &integrals)
  {
    return integrals.values + sampling_margin * integrals.standard_errors;
  }

  std::pair<double, double> range_of(const Expression &formula, const std::optional<Place> &only = {}) const
  {
    std::pair<double, double> range{INFINITY, -INFINITY};
    for (const Points &points : samples)
      if (only.value_or(points.place) == points.place)
      {
        const Matrix values = points.run(Program({formula}));
        range = {std::min(range.first, values.minCoeff()), std::max(range.second, values.maxCoeff())};
      }
    return range;
  }

  double least_eigenvalue(const double k) const
  {
    // Payne and Weinberger's for the ball.
    if (equation.floats())
      return M_PI * M_PI / (is_ball ? 4 : 1);
    std::map<int, double> of_part;
    for (const auto &[place, condition] : equation.conditions)
      of_part[place.part] =
          condition.is_essential ? INFINITY : range_of(equation.beta(place), place).first / k;
    const auto beta = [&](const int face) { return of_part.at(equation.domain.part_of(face)); };
    if (is_ball)
      return ball_eigenvalue(d, beta(0));
    double sum = 0;
    for (int axis = 0; axis < d; ++axis)
      sum += interval_eigenvalue(beta(2 * axis), beta(2 * axis + 1));
    return sum;
  }

  /// The simplest polynomial that vanishes on the Dirichlet boundary.
  Expression test_function() const
  {
    Expression w = 1.;
    for (int face = 0; face < n_faces(*equation.domain.shape(), d); ++face)
      if (equation.is_essential({0, equation.domain.part_of(face)}))
      {
        for (int axis = 0; axis < d && is_ball; ++axis)
          w = w - coordinate(axis) * coordinate(axis);
        // A product over many faces has too heavy a tail to be sampled.
        w = is_ball ? w : 0.;
      }
    return equation.floats() ? 0. : w;
  }

  /// The energy of an extension of m = g − v from the whole boundary.
  double mismatch(const Expression &g) const
  {
    const Expressions m = jet_of(g, {d, Channels::gradient}) - v, slopes(m.begin() + 1, m.end());
    const Expressions along = slopes - dot_normal(slopes) * normal_vector(d);
    Expressions arms(d);
    for (int axis = 0; axis < d; ++axis)
      arms[axis] = coordinate(axis) - 0.5;
    const auto on_boundary =
        [&](const Batches &points, const std::function<std::vector<Expression>(const Place &)> &integrand)
    {
      Integrands integrands;
      for (const auto &entry : equation.conditions)
        integrands[entry.first] = integrand(entry.first);
      return integrate_field(integrands, points, &field);
    };
    const Expression tangential = squared_norm(along), radial = dot(along, arms);
    const Vector rough =
        on_boundary(pilot, [&](const Place &)
                    { return std::vector{m[0], m[0] * m[0], tangential + 4. * radial * radial}; })
            .values /
        equation.domain.boundary_measure();
    const Expression varying = m[0] - rough[0];
    const double k = range_of(equation.k(0)).second, c = range_of(equation.c(0)).second;
    if (is_ball)
    {
      // The harmonic extension, by spherical harmonics.
      const Vector high = raised(on_boundary(
          samples, [&](const Place &) { return std::vector{varying * varying, tangential, m[0] * m[0]}; }));
      return std::sqrt(k * std::min(std::sqrt(high[0] * high[1]), high[1] / (d - 1)) + c * high[2] / d);
    }
    // Along each ray from the centre it is the mean, plus the rest times the distance to a power.
    constexpr double least_power = 0.1, most_power = 1e3; // Any positive power gives a valid bound.
    const double shift = d / 2. - 1;
    const double power = std::clamp(
        std::sqrt(shift * shift + rough[2] / (4 * std::max(rough[1] - rough[0] * rough[0], 1e-300))) - shift,
        least_power, most_power);
    const Expression outward = 2. * (power * varying - radial);
    const Expression inside = k * (tangential + outward * outward) / (2 * (d + 2 * power - 2)) +
                              c * (rough[0] * rough[0] + varying * varying) / d;
    return std::sqrt(
        raised(on_boundary(samples, [&](const Place &place)
                           { return std::vector{inside + equation.beta(place) * m[0] * m[0]}; }))[0]);
  }

  const PoissonEquation &equation;
  const Field &field;
  int d;
  bool is_ball;
  std::vector<Expression> v;
  Batches pilot, samples;
};
} // namespace

std::optional<Bound> sampled_bound(const PoissonEquation &equation, const Field &field, const Index n_samples,
                                   const RandomStream &stream)
{
  if (!field.is_smooth() || !equation.has_smooth_conductance || equation.domain.dimension() < 2)
    return std::nullopt;
  return SampledBounder(equation, field, n_samples, stream).run();
}
} // namespace dealnn
