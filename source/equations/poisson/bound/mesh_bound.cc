// SPDX-License-Identifier: LGPL-2.1-or-later

#include "round.h"

namespace dealnn
{
namespace
{
/// The upper bound is sharp enough at this multiple of the lower one, with the mismatch counted.
constexpr double wanted_ratio = 1.25, wanted_ratio_in_3d = 1.4; // In 3D a refinement costs much more.
} // namespace

MeshBounder::MeshBounder(const PoissonEquation &equation, Effort the_effort, const Reference *reference)
  : equation(equation), effort(std::move(the_effort)),
    mesh(reference != nullptr ? reference->history.last()->mesh
                              : ElementMesh(equation.domain, equation.domain.mesh()->topology))
{
  if (reference == nullptr)
    return;
  guide = reference->history.last();
  degree = guide->degree;
  system = std::static_pointer_cast<const EllipticSystem>(reference->matrix);
}

std::optional<Bound> MeshBounder::operator()(const Field &field, const Partitions &partitions)
{
  std::optional<Bound> best;
  try
  {
    const Abortable abortable([&] { return best && effort.is_due(); });
    improve(field, partitions, best);
  }
  catch (const std::domain_error &error)
  {
    obstacle = error.what();
  }
  return best;
}

void MeshBounder::improve(const Field &field, const Partitions &partitions, std::optional<Bound> &best)
{
  constexpr int room_to_grow = 3; // The first mesh should be able to grow by this factor.
  const Mesh &cells = *equation.domain.mesh();
  const int d = cells.dimension();
  const auto unknowns = [&]
  { return static_cast<double>(mesh.size()) * cells.unit().unknowns_per_element(degree); };
  if (degree == 0)
  {
    // The error of a network of high degree is itself of high degree.
    constexpr int on_tetrahedra = 4, on_hexahedra = 3, lowest = 3, highest = 6;
    const Partition &first = partitions.of(0);
    degree = d == 3 ? (cells.unit().is_simplex ? on_tetrahedra : on_hexahedra)
                    : 1 + std::clamp(static_cast<int>(first[first.size() - 1].degree) / 2, lowest, highest);
    while (degree > 2 && unknowns() > static_cast<double>(effort.max_unknowns) / room_to_grow)
      --degree;
  }
  const Index in_memory = PoissonElements(equation).capacity(degree);
  const auto max_elements = [&](const bool is_undecided)
  {
    return std::min(in_memory, static_cast<Index>(effort.limit(is_undecided) /
                                                  cells.unit().unknowns_per_element(degree)));
  };
  obstacle = "the mesh does not fit in the memory";
  if (mesh.size() > in_memory)
    return;
  obstacle = "the Dirichlet data depend on the normal";
  for (const auto &[place, condition] : equation.conditions)
    if (condition.is_essential && equation.g(place).depends_on(Variable::normal))
      return;

  obstacle = "its integrals did not settle on the finest mesh that it may use";
  constexpr double size_ratio = 2.1; // Twice a leaf, clear of rounding.
  if (!guide)
    mesh = mesh.resolving(partitions, size_ratio, max_elements(false) / 2);
  // For a field of the guide's own elements, a finer mesh would mostly raise the lower bound.
  const ElementField *of_elements = guide ? made_of(guide->mesh, &field) : nullptr;
  const Partitions with_data = partitions.overlaid(equation.extension_rule);
  constexpr int patience = 8, cost_of_stall = 3; // A round whose lifting fails costs 1.
  constexpr double stall_ratio = 0.98, near_goal = 0.9, refined_share = 0.85;
  const double rounding = negligible / 100;
  for (int n_futile = 0; n_futile < patience;)
  {
    if (!system || system->space.mesh.topology != mesh.topology)
    {
      system.reset();
      system = std::make_shared<EllipticSystem>(equation, mesh, degree);
    }
    std::optional<ElementField> on_parts;
    if (of_elements != nullptr && made_of(mesh, &field) == nullptr)
      on_parts.emplace(mesh, of_elements->degree, of_elements->values_on(mesh, of_elements->degree));
    Round round(equation, *system, on_parts ? *on_parts : field, !guide);
    Vector indicators = round.lifting.is_too_coarse;
    if (indicators.isZero(0))
    {
      Bound bound = round.bound(with_data, guide.get());
      const bool is_negligible = bound.upper < negligible,
                 is_sharp = round.is_lifted && bound.upper <= (d == 3 ? wanted_ratio_in_3d : wanted_ratio) *
                                                                  std::hypot(bound.lower, bound.mismatch);
      bound.upper += is_negligible ? negligible : rounding;
      bound.lower = is_negligible ? 0 : std::max(0., bound.lower - rounding);
      n_futile = best && bound.upper > stall_ratio * best->upper ? n_futile + cost_of_stall : 0;
      if ((round.is_settled || is_negligible) && std::isfinite(bound.upper))
        best = bound;
      if (is_negligible || (round.is_settled &&
                            (is_sharp || (of_elements != nullptr && round.is_lifted && round.is_balanced))))
        break;
      indicators = round.indicators.allFinite()
                       ? round.indicators
                       : Vector(1 - round.indicators.array().isFinite().cast<double>());
    }
    else
      ++n_futile;
    // Without any bound yet, a mesh that began past the limit may still grow a little.
    const Index n_first = std::ssize((guide ? *guide->mesh.topology : *cells.topology).elements);
    const Index most = best ? max_elements(best->lower < near_goal * goal && goal < best->upper)
                            : std::max(max_elements(false), std::min(in_memory, room_to_grow * n_first));
    std::optional<ElementMesh> finer = mesh.refined(indicators, refined_share, most);
    if (!finer || effort.should_stop())
      break;
    mesh = std::move(*finer);
  }
}
} // namespace dealnn
