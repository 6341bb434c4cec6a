// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/reference/residual.h>

namespace dealnn
{
Residual::Residual(const PoissonEquation &equation, const Field *field, const bool may_be_strong)
  : field(field),
    is_strong(field == nullptr || (may_be_strong && field->is_smooth() && equation.has_smooth_diffusion))
{
  const int d = equation.domain.dimension();
  const std::vector<Expression> zero(d + 2);
  const std::vector<Expression> v = field != nullptr ? unknown_jet({d, Channels::laplacian}) : zero;
  const std::vector<Expression> other = field != nullptr ? unknown_jet({d, Channels::gradient}, 1 + d) : zero;
  const auto add = [&](const Place &place)
  {
    const Expression flux = is_strong && !place.is_interior() ? equation.normal_flux(place.region, v) : 0.;
    std::vector<Expression> columns{equation.k(place.region), equation.mass(place),
                                    equation.load(place) - equation.mass(place) * v[0] - flux};
    if (is_strong && place.is_interior() && field != nullptr)
      columns[r] = equation.interior_residual(place.region, v);
    if (is_strong && place.is_interface())
      columns[r] = columns[r] + equation.normal_flux(place.neighbour, other);
    if (equation.is_essential(place))
      columns[r] = 0.;
    for (int axis = 0; axis < d && !is_strong && place.is_interior(); ++axis)
      columns.push_back(-equation.k(place.region) * v[1 + axis]);
    programs.emplace(place, Program(columns));
    fluxes.emplace(place, Program({flux}));
  };
  for (const auto &[place, measure] : equation.domain.places())
  {
    add(place);
    if (place.is_interface())
      add({place.neighbour, -1, place.region});
  }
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
