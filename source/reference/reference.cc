// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/reference/grading.h>
#include <dealnn/reference/reference.h>

#include <exception>

namespace dealnn
{
namespace
{
int first_steps(const System &system, const double target)
{
  // A third-order formula's error goes with the cube of the step, for each crossing of the domain.
  constexpr double steps_per_crossing = 0.8, least = 16, usual_most = 64, most_per_crossing = 16;
  const double crossings = system.end_time * system.discretisation.speed / system.length;
  const double steps = std::clamp(std::max(1., crossings) * steps_per_crossing / std::cbrt(target), least,
                                  std::max(usual_most, most_per_crossing * crossings));
  return system.is_unsteady() ? static_cast<int>(std::min(steps, 1e9)) / 2 * 2 : 0;
}
} // namespace

Reference solve_reference(const Elements &elements, const double tolerance, const Effort &effort)
{
  constexpr double rounding = 1e-11;
  constexpr Index most_after_failure = 1000; // With more elements, there is hardly a solution to find.
  constexpr double overshoot = 0.7, least_share = 0.5,
                   most_share = 0.95; // So that one more round is often the last.
  constexpr double share_in_time =
      0.9; // Each round then repeats all steps, so few and large ones are cheapest.
  const System &system = elements.system;
  const double target = std::max(elements.aim * tolerance, rounding * (system.has_multiplier() ? 10 : 1));
  int n_steps = first_steps(system, target);
  const int degree = elements.degree_for(tolerance, n_steps, effort);
  if (degree == 0)
    throw std::domain_error(system.is_unsteady() ? "the mesh or the time interval is too large"
                                                 : "the mesh does not fit in the memory");

  ElementMesh mesh = first_elements(system.domain);
  std::optional<Reference> last;
  for (;;)
  {
    double error = INFINITY;
    std::exception_ptr failure;
    try
    {
      // Only the first steady solve is always finished.
      const Abortable abortable([&] { return (last || system.is_unsteady()) && effort.is_due(); });
      if (last)
        last->matrix.reset();
      last = elements.above(elements.solve(mesh, degree - 1, n_steps, tolerance / 10,
                                           last ? last->history.last().get() : nullptr),
                            tolerance);
      error = leading(system, last->errors);
    }
    catch (const std::domain_error &)
    {
      failure = std::current_exception();
    }
    if (error <= target)
      return *last;

    // Newton's method may only need a finer mesh. A solution in time that is nearly evidence is worth the
    // reserve.
    const bool may_go_on =
        !effort.should_stop() && (!failure || (!system.has_energy && mesh.size() <= most_after_failure));
    const double budget = effort.limit(system.is_unsteady() ? error > tolerance / 2 && error < 4 * tolerance
                                                            : error > 2 * tolerance),
                 in_time = failure ? INFINITY : last->error_in_time;
    const auto most_elements = static_cast<Index>(
        std::min<double>(budget / elements.cost(degree, n_steps), elements.capacity(degree)));
    std::optional<ElementMesh> finer = may_go_on ? std::optional(mesh) : std::nullopt;
    if (finer && (failure || error - in_time > target / 2))
      finer = graded(system, mesh, failure ? Vector::Ones(mesh.size()) : last->indicators,
                     system.is_unsteady()
                         ? share_in_time
                         : std::clamp(1 - std::pow(overshoot * target / error, 2), least_share, most_share),
                     most_elements);
    n_steps *= in_time > target / 2 ? 2 : 1;
    if (finer && static_cast<double>(finer->size()) * elements.cost(degree, n_steps) <= budget)
      mesh = std::move(*finer);
    else if (last)
      return *last;
    else
      std::rethrow_exception(failure);
  }
}
} // namespace dealnn
