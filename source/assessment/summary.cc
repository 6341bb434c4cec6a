// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/assessment/summary.h>

namespace dealnn
{
Figure Figure::from_reference(const std::string &name, const double distance, const double own_error,
                              const double allowed)
{
  const bool decides =
      own_error <= allowed / 2 || distance + own_error <= allowed || !(distance - own_error <= allowed);
  return decides ? Figure{name, allowed, Evidence::reference, distance + own_error} : Figure{name, allowed};
}

void Summary::decide()
{
  const bool any_short =
      std::any_of(figures.begin(), figures.end(), [](const Figure &figure) { return figure.falls_short(); });
  // A reference that cannot vouch for the values says little of the slopes, as when its elements lock.
  const bool lacks_evidence = figures.at(0).evidence == Evidence::none ||
                              (figures[0].evidence == Evidence::reference && figures.size() > 1 &&
                               figures[1].evidence == Evidence::none);
  status = any_short || lacks_evidence ? Status::not_met : Status::met;
}

void Summary::note_doubt()
{
  if (!bound.empty() && !bound_doubt.empty())
    notes.push_back("The bound rests on samples and is not guaranteed, because " + bound_doubt + ".");
}

double Summary::shortfall() const
{
  double worst = 0;
  for (const Figure &figure : figures)
    if (figure.evidence != Evidence::none)
      worst = std::max(worst, (figure.value + figure.doubt) / figure.allowed);
  return worst;
}
} // namespace dealnn
