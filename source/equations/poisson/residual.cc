// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/equations/poisson/residual.h>

namespace dealnn
{
Residual::Residual(const PoissonEquation &equation, const Field *field, const bool may_be_strong)
  : field(field),
    is_strong(field == nullptr || (may_be_strong && field->is_smooth() && equation.has_smooth_conductance)),
    second_derivatives(equation.discretisation.second_derivatives)
{
  const int d = equation.domain.dimension();
  const auto add = [&](const Place &place)
  {
    const Channels channels{d, place.is_interior() ? second_derivatives : Channels::gradient};
    const State v = field != nullptr ? State(place, channels, 1) : State(place, channels, Expressions(1));
    const Expression flux = is_strong && !place.is_interior() ? equation.normal_flux(v)[0] : 0.;
    Expressions columns{equation.least_conductance(v), equation.mass(place),
                        equation.load(place) - equation.mass(place) * v.value(0) - flux};
    if (is_strong && place.is_interior() && field != nullptr)
      columns[r] = equation.interior_residual(v)[0];
    if (is_strong && place.is_interface() && field != nullptr)
      columns[r] = columns[r] + equation.normal_flux(v.neighbour())[0];
    if (equation.is_essential(place))
      columns[r] = 0.;
    if (!is_strong && place.is_interior())
      columns.append_range(-1. * equation.flux(v, 0));
    programs.emplace(place, Program(columns));
    fluxes.emplace(place, Program({flux}));
  };
  for (const auto &[place, measure] : equation.domain.places())
  {
    add(place);
    if (place.is_interface())
      add({place.neighbour, -1, place.region});
  }
  for (const auto &[region, law] : std::views::enumerate(equation.laws))
    if (law.tensor)
    {
      Expressions columns;
      for (const auto factor : {&DiffusionTensor::roots, &DiffusionTensor::inverse_roots})
        for (int axis = 0; axis < d; ++axis)
        {
          Expressions unit(d);
          unit[axis] = 1;
          columns.append_range(std::invoke(factor, *law.tensor, unit));
        }
      factors.emplace(region, Program(columns));
    }
}

Diffusion Residual::diffusion(const Points &points, const Matrix &columns) const
{
  const auto own = factors.find(points.place.region);
  return {columns.col(least_diffusion), own == factors.end() ? Matrix() : points.run(own->second)};
}

Matrix Residual::at(const Points &points, const Matrix &jet) const
{
  return points.run(programs.at(points.place), jet);
}

Vector Residual::own_flux(const Points &points, const Matrix &jet) const
{
  return points.run(fluxes.at(points.place), jet);
}
} // namespace dealnn
