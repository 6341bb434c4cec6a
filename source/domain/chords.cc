// SPDX-License-Identifier: LGPL-2.1-or-later
#include <dealnn/algebra/parallel.h>
#include <dealnn/domain/scan.h>

#include <algorithm>
#include <atomic>

namespace dealnn
{
namespace
{
/// A costly function gets fewer chords.
constexpr double most_chords = 96, least_chords = 12, work_for_chords = 3e5;
/// A layer that is not tame on this share of a chord is too thin for samples.
constexpr double least_chord_share = 1. / 2048;

bool is_smooth_on(const Encloser &encloser, const Vector &centre, const Vector &reach, const double share)
{
  Enclosures x;
  for (Index axis = 0; axis < centre.size(); ++axis)
    x.push_back(Enclosure::affine(centre[axis], {reach[axis], 0, 0, 0}));
  constexpr double negligible_share = 1e-9;
  const auto is_tame = [](const Enclosure &own)
  { return !own.may_break && own.rough <= negligible_share * own.magnitude(); };
  if (std::ranges::all_of(encloser.on(x.data(), nullptr), is_tame))
    return true;
  return share > least_chord_share && is_smooth_on(encloser, centre - reach / 2, reach / 2, share / 2) &&
         is_smooth_on(encloser, centre + reach / 2, reach / 2, share / 2);
}
} // namespace

bool is_smooth_along_chords(const Encloser &encloser, const Domain &domain, const double end_time)
{
  // From inside to the boundary, since samples of either kind alone keep to a thin shell in many dimensions.
  const auto n_chords =
      static_cast<Index>(std::clamp(work_for_chords / encloser.cost, least_chords, most_chords));
  std::array<Batches, 2> kinds;
  for (Points &points : domain.samples(Quadrature::monte_carlo, n_chords, n_chords, RandomStream()))
    kinds.at(points.place.is_interior() ? 0 : 1).emplace_back(std::move(points.x));
  const Matrix inside = concatenate(kinds[0]).x, outside = concatenate(kinds[1]).x;
  constexpr Index chords_per_central = 4;
  constexpr double half_share = 0.495, inset = 1e-9; // A cone's tip at the centre does no harm.
  std::atomic is_smooth = true;
  for_each_index(inside.rows(),
                 [&](const Index i)
                 {
                   Vector from = i % chords_per_central == 0 && domain.shape() ? domain.box().centre()
                                                                               : Vector(inside.row(i)),
                          to = outside.row(i % outside.rows());
                   if (end_time > 0)
                     for (Vector *end : {&from, &to})
                       *end =
                           (Vector(end->size() + 1) << *end, end_time * RandomStream().uniform(i)).finished();
                   const Vector reach = half_share * (to - from);
                   if (is_smooth && !is_smooth_on(encloser, to - (1 + inset) * reach, reach, 1))
                     is_smooth = false;
                 });
  return is_smooth;
}
} // namespace dealnn
