// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/assessment/comparison.h>
#include <dealnn/field/formula_field.h>
#include <dealnn/formula/program.h>

namespace dealnn
{
namespace
{
enum Sum
{
  error_energy,
  error_square,
  error,
  stiffness,
  mass,
  mass_first,
  mass_second,
  volume,
  first,
  second,
  n_sums
};

Integrands integrands_for(const PoissonEquation &equation, const std::vector<Expression> &u)
{
  const int d = equation.domain.dimension();
  const std::vector<Expression> v = unknown_jet({d, Channels::gradient});
  const Expression e = v[0] - u[0], rise = u[0] - equation.offset;
  Expression error_slopes, slopes;
  for (int axis = 1; axis <= d; ++axis)
  {
    error_slopes = error_slopes + (v[axis] - u[axis]) * (v[axis] - u[axis]);
    slopes = slopes + u[axis] * u[axis];
  }
  Integrands integrands;
  for (const auto &[place, measure] : equation.domain.places())
  {
    const Expression m = equation.mass(place), inside = place.is_interior() ? 1. : 0.,
                     k = inside * equation.k(place.region);
    if (place.is_interior() || !m.is_zero())
      integrands[place] = {k * error_slopes + m * e * e,
                           inside * e * e,
                           inside * e,
                           k * slopes,
                           m,
                           m * rise,
                           m * rise * rise,
                           inside,
                           inside * rise,
                           inside * rise * rise};
  }
  return integrands;
}

/// The sums over a batch, given both jets.
class PairSums
{
public:
  explicit PairSums(const PoissonEquation &equation)
  {
    const Channels channels{equation.domain.dimension(), Channels::gradient};
    for (const auto &[place, expressions] : integrands_for(equation, unknown_jet(channels, channels.size())))
      programs.emplace(place, Program(expressions));
  }

  Vector operator()(const Points &points, const Matrix &v, const Matrix &u) const
  {
    const auto program = programs.find(points.place);
    if (program == programs.end())
      return Vector::Zero(n_sums);
    Matrix both(v.rows(), v.cols() + u.cols());
    both << v, u;
    return points.run(program->second, both).transpose() * points.weights;
  }

private:
  std::map<Place, Program> programs;
};

Comparison comparison_of(const PoissonEquation &equation, const Vector &s)
{
  const auto root = [](const double square) { return std::sqrt(square < 0 ? 0 : square); };
  const double spread = root(s[second] - s[first] * s[first] / s[volume]);
  const double whole = std::hypot(spread, (equation.offset + s[first] / s[volume]) * std::sqrt(s[volume]));
  Comparison result;
  result.is_constant = is_rounding(spread, whole) || (s[stiffness] == 0 && equation.least_energy_size == 0);
  result.energy_distance = std::sqrt(s[error_energy]);
  result.l2_distance = root(s[error_square] - (equation.floats ? s[error] * s[error] / s[volume] : 0));
  result.energy_size =
      result.is_constant
          ? 1
          : root(s[stiffness] + s[mass_second] - (s[mass] > 0 ? s[mass_first] * s[mass_first] / s[mass] : 0));
  result.energy_size = std::max(result.energy_size, equation.least_energy_size);
  result.l2_spread = result.is_constant ? 1 : spread;
  result.l2_size = equation.floats ? result.l2_spread : divisor(whole, 0);
  return result;
}

Comparison compare_on(const PoissonEquation &equation, const Integrator &of_field,
                      const std::vector<Expression> &u)
{
  const auto [values, errors] = of_field(integrands_for(equation, u));
  Comparison result = comparison_of(equation, values);
  if (equation.domain.mesh() == nullptr)
  {
    const auto of_root = [&errors = errors](const Sum sum, const double root)
    { return errors[sum] / (2 * root * root + 1e-300); };
    result.size_doubt = of_root(stiffness, result.energy_size) + of_root(mass_second, result.energy_size);
    result.energy_doubt = std::hypot(of_root(error_energy, result.energy_distance), result.size_doubt);
    result.l2_doubt =
        std::hypot(of_root(error_square, result.l2_distance), of_root(second, result.l2_spread));
  }
  return result;
}
} // namespace

Comparison compare_with_exact(const PoissonEquation &equation, const Integrator &of_field)
{
  std::vector<Expression> u =
      jet_of(equation.exact->expression, {equation.domain.dimension(), Channels::gradient});
  // Where the level floats, that of the exact solution is arbitrary.
  if (equation.floats)
  {
    Integrands gaps;
    for (int region = 0; region < equation.domain.n_regions(); ++region)
      gaps[{region}] = {Variable{Variable::jet, 0} - u[0], 1.};
    const Vector sums = of_field(gaps).values;
    u[0] = u[0] + sums[0] / sums[1];
  }
  return compare_on(equation, of_field, u);
}

Comparison measure_sizes(const PoissonEquation &equation, const Integrator &of_field)
{
  return compare_on(equation, of_field, unknown_jet({equation.domain.dimension(), Channels::gradient}));
}

Comparison compare_with_field(const PoissonEquation &equation, const Field &field, const Field &solution,
                              const Batches &batches)
{
  const PairSums pair_sums(equation);
  return comparison_of(
      equation, sum_in_order(static_cast<Index>(batches.size()), n_sums,
                             [&](const Index i)
                             {
                               return pair_sums(batches[i], field.evaluate(batches[i], Channels::gradient),
                                                solution.evaluate(batches[i], Channels::gradient));
                             }));
}

Comparison compare_with_reference(const PoissonEquation &equation, const Field &field,
                                  const Partitions &partitions, const ElementField &reference)
{
  const PairSums pair_sums(equation);
  // A net's partition adds two degrees or more, and on tetrahedra each further one is costly.
  const UnitCell unit = reference.mesh.unit();
  const bool saves = unit.is_simplex && unit.dimension == 3 && partitions.of(0)[0].order > 2;
  const Matrix sums = reference.mesh.sums(
      n_sums, partitions, 2 * reference.degree - (saves ? 2 : 0), &field, Channels::gradient,
      [&](const Index element, const ElementRule &rule, const Matrix &jet)
      { return pair_sums(rule.points, jet, reference.jet(element, rule)); },
      [&](const Place &place) { return place.is_interior() || !equation.mass(place).is_zero(); });
  return comparison_of(equation, sums.rowwise().sum());
}
} // namespace dealnn
