// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/assessment/judge.h>
#include <dealnn/equations/poisson/bound/bound.h>
#include <dealnn/space/network.h>

namespace dealnn
{
namespace
{
/// Turns the absolute bounds, on a mesh or from samples, into relative ones.
class PoissonCertifier : public Certifier
{
public:
  PoissonCertifier(const PoissonEquation &equation, Judge &judge)
    : equation(equation), judge(judge), options(judge.options)
  {
  }

  bool decides() const override { return true; }
  void adopt(const Reference &reference) override
  {
    bounder.emplace(equation, judge.effort(true), &reference);
  }

  std::optional<Bound> certify(const Candidate &candidate, Instants &instants, const double from_reference,
                               Summary &summary) override
  {
    constexpr double poor_share = 0.08; // Of the field's size: beyond, its own size would blunt the bounds.
    const Comparison sizes = measure_sizes(equation, instants.at(0));
    std::optional<Bound> bound =
        equation.domain.mesh() == nullptr
            ? sampled_bound(
                  equation, candidate.field, instants.n_samples,
                  RandomStream(options.seed).child(2000 + judge.n_assessments).child(instants.n_samples))
            : on_mesh(candidate, sizes, from_reference);
    if (!bound)
    {
      summary.notes.push_back("No error bound: " +
                              (bounder ? bounder->obstacle
                                       : "without a mesh it needs a smooth network and diffusion, and one "
                                         "smooth formula for all Dirichlet data") +
                              ".");
      return bound;
    }

    // The solution's norm is within the error of the field's, which says little if the field is poor.
    const double size = sizes.is_constant ? 0 : sizes.energy_size,
                 doubt = bound->upper + sampling_margin * sizes.size_doubt * size;
    const bool is_poor =
        doubt > poor_share * size && equation.domain.mesh() != nullptr && !equation.has_constant_solution;
    const Limits known = is_poor ? solution_size() : Limits();
    if (equation.has_constant_solution)
      summary.bound = {{"upper", bound->upper}, {"lower", bound->lower}};
    else if (const double least = std::max(size - doubt, known.least); least > 0)
      summary.bound = {{"upper", bound->upper / least + equation.error_of_cuts},
                       {"lower", std::max(0., bound->lower / std::min(size + doubt, known.most) -
                                                  equation.error_of_cuts)}};
    else
      summary.notes.emplace_back(
          "No error bound: it is larger than the network itself, so it says nothing of the relative error.");
    if (bound->confidence && !summary.bound.empty())
      summary.bound["confidence"] = *bound->confidence;
    summary.bound_doubt = doubt_about(candidate);
    return bound;
  }

private:
  std::optional<Bound> on_mesh(const Candidate &candidate, const Comparison &sizes,
                               const double from_reference)
  {
    constexpr double rounding = 1e-12, rounding_of_constant = 1e-11;
    if (!bounder)
      start_bounder(candidate, from_reference);
    bounder->negligible = sizes.is_constant
                              ? rounding_of_constant * (std::abs(equation.offset()) + 1e-100)
                              : rounding * sizes.energy_size * (1 + sizes.l2_size / sizes.l2_spread);
    bounder->goal = options.tolerance * sizes.energy_size / (1 + options.tolerance);
    return (*bounder)(candidate.field, candidate.partitions);
  }

  void start_bounder(const Candidate &candidate, const double from_reference)
  {
    // A far coarser solution guides the bound of a poor field just as well.
    constexpr double poor_multiple = 10, coarsest = 0.5;
    // How much error a guide may have beside the field. In space, refining without one costs more.
    constexpr double in_space = 3, in_plane = 0.5;
    // Elements with fewer unknowns than this cannot resolve a network's error.
    constexpr Index unknowns_per_parameter = 12;
    const bool is_solid = equation.dimension() == 3;
    const Reference *fem = judge.reference();
    const std::optional<Reference> coarser =
        fem != nullptr && is_solid && from_reference > poor_multiple * options.tolerance &&
                judge.n_assessments > 0
            ? coarse_solution(std::min(from_reference, coarsest), judge.effort(false))
            : std::nullopt;
    fem = coarser ? &*coarser : fem;
    const bool guides =
        fem != nullptr && fem->errors.at("energy") < (is_solid ? in_space : in_plane) * from_reference;
    Effort allowed = judge.effort(equation.exact.empty());
    if (const auto *network = dynamic_cast<const Network *>(&candidate.field))
      allowed.max_unknowns =
          std::max(allowed.max_unknowns, unknowns_per_parameter * network->parameters.size());
    bounder.emplace(equation, allowed, guides ? fem : nullptr);
  }

  std::optional<Reference> coarse_solution(const double tolerance, const Effort &effort) const
  {
    return judge.elements->degree_for(tolerance, 0, effort) > 0
               ? std::optional(solve_reference(*judge.elements, tolerance, effort))
               : std::nullopt;
  }

  /// Bounds on the energy norm of the solution less its best constant, from a coarse finite element solution.
  Limits solution_size()
  {
    constexpr double rough_tolerance = 0.2;
    if (known_size)
      return *known_size;
    known_size.emplace();
    Effort little = judge.effort(false);
    little.max_unknowns /= 4;
    if (const std::optional<Reference> coarse = coarse_solution(rough_tolerance, little))
    {
      const ElementField &field = *coarse->history.last();
      const Partition plain(equation.domain.box(), 1);
      if (const std::optional<Bound> error = MeshBounder(equation, little, &*coarse)(field, plain))
      {
        const double size = measure_sizes(equation, field.integrator(plain, 2 * field.degree)).energy_size;
        known_size = {size - error->upper, size + error->upper};
      }
    }
    return *known_size;
  }

  std::string doubt_about(const Candidate &candidate) const
  {
    // Above this, the cuts miss by more than a billionth.
    constexpr double slight_error_of_cuts = 1e-4;
    if (equation.domain.mesh() == nullptr)
      return "there is no mesh";
    if (!equation.is_enclosed)
      return "enclosures could not cover all of the data";
    if (!candidate.is_enclosed)
      return "enclosures could not cover all of the function";
    return equation.error_of_cuts > slight_error_of_cuts ? "the mesh follows a curved jump of k only closely"
                                                         : "";
  }

  const PoissonEquation &equation;
  Judge &judge;
  const JudgeOptions &options;
  std::optional<MeshBounder> bounder;
  std::optional<Limits> known_size;
};
} // namespace

std::shared_ptr<Certifier> PoissonEquation::certifier(Judge &judge) const
{
  return is_plain() && !has_infinite_energy ? std::make_shared<PoissonCertifier>(*this, judge) : nullptr;
}
} // namespace dealnn
