// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/equations/poisson/equation.h>

namespace dealnn
{
std::optional<Eigen::Matrix3d> PoissonEquation::constant_diffusion(const int region) const
{
  const std::optional<double> scalar = k(region).constant();
  Eigen::Matrix3d matrix = scalar.value_or(NAN) * Eigen::Matrix3d::Identity();
  for (int i = 0; i < dimension() && laws[region].tensor; ++i)
    for (int j = 0; j < dimension(); ++j)
      matrix(i, j) = laws[region].tensor->rows[i][j].constant().value_or(NAN);
  return matrix.allFinite() ? std::optional(matrix) : std::nullopt;
}

bool PoissonEquation::is_plain() const
{
  return has_energy && domain.periodic().empty();
}

Expression PoissonEquation::at(const Expression &of_unknown, const State &u) const
{
  State eased = u;
  if (u.easing != 1)
    eased.columns = 1 / u.easing * u.less(Vector::Constant(1, offset())).columns;
  return eased.less(Vector::Constant(1, u.easing != 1 ? -offset() : 0)).inserted_in({of_unknown})[0];
}

Expressions PoissonEquation::flux(const State &u, int /*component*/) const
{
  const std::optional<DiffusionTensor> &tensor = laws[u.place.region].tensor;
  if (!tensor)
    return conductance(u) * u.gradient(0);
  Expressions all(dimension());
  for (const auto &[own, row] : std::views::zip(all, tensor->rows))
    for (const auto &[entry, slope] : std::views::zip(row, u.gradient(0)))
      own = own + at(entry, u) * slope;
  return all;
}

Expression PoissonEquation::least_conductance(const State &u) const
{
  const std::optional<DiffusionTensor> &tensor = laws[u.place.region].tensor;
  return tensor ? at(tensor->least(), u) : conductance(u);
}

Expressions PoissonEquation::energy_roots(const State &u) const
{
  const std::optional<DiffusionTensor> &tensor = laws[u.place.region].tensor;
  return tensor ? u.inserted_in(tensor->roots(state({}).gradient(0))) : System::energy_roots(u);
}

Expression PoissonEquation::source(const State &u, int /*component*/) const
{
  const Law &law = laws[u.place.region];
  return at(law.source, u) - at(law.reaction, u) * u.value(0) - lower_order(u);
}

Condition PoissonEquation::condition(const State &u) const
{
  const auto &[is_held, value, coefficient] = conditions.at(u.place);
  return is_held ? Condition{{u.value(0) - value.expression}}
                 : Condition{.flux = {at(value, u) - at(coefficient, u) * u.value(0)}};
}

Expressions PoissonEquation::lower_order_data(const State &some) const
{
  if (some.place.is_boundary())
    return is_nonlinear ? condition(some).flux : Expressions();
  return {is_nonlinear ? source(some, 0) : lower_order(some)};
}

Named PoissonEquation::readings(const State &u, const bool is_galerkin) const
{
  Named all = System::readings(u, is_galerkin);
  // Beside a term, the rest of the equation still has its energy.
  if (!has_energy && !is_nonlinear && !has_negative_reaction)
    all.push_back({"energy", {energy_density(u)}});
  return all;
}

std::string PoissonEquation::why_diverged(const double easing) const
{
  return has_negative_reaction && !is_nonlinear ? "The equations cannot be solved. The negative Reaction may "
                                                  "be at a resonance, where there is no solution"
                                                : System::why_diverged(easing);
}

Expression PoissonEquation::lower_order(const State &u) const
{
  return u.inserted_in({term})[0] / u.easing;
}

std::map<Place, Expression> PoissonEquation::dirichlet_data() const
{
  std::map<Place, Expression> data;
  for (const auto &[place, condition] : conditions)
    if (condition.is_essential)
      data[place] = condition.value.expression;
  return data;
}

Expression PoissonEquation::mass(const Place &place) const
{
  if (place.is_interior() && has_negative_reaction)
    return call(Operation::abs, c(place.region));
  return place.is_interior() ? c(place.region) : (place.is_boundary() ? beta(place) : 0.);
}

Expression PoissonEquation::load(const Place &place) const
{
  return place.is_interior() ? f(place.region)
                             : (place.is_boundary() && !is_essential(place) ? g(place) : 0.);
}
} // namespace dealnn
