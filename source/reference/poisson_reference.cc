// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/memory.h>
#include <dealnn/algebra/parallel.h>
#include <dealnn/algebra/polynomials.h>
#include <dealnn/reference/lower_order_solve.h>
#include <dealnn/reference/poisson_reference.h>

namespace dealnn
{
namespace
{
class Level
{
public:
  Level(const PoissonEquation &equation, const ElementMesh &mesh, const int degree, const double accuracy,
        const Field *guess)
    : equation(equation), mesh(mesh), d(equation.domain.dimension()), degree(degree), accuracy(accuracy),
      system(equation, mesh, degree, accuracy), loads(system.zero()), sources(loads), masses(loads),
      indicators(Vector::Zero(mesh.size()))
  {
    const Residual data(equation, nullptr);
    mesh.visit(equation.data_rule, degree + 1, nullptr, Channels::value,
               [&](const Index element, const ElementRule &rule, const Matrix &none)
               {
                 Matrix values = data.at(rule.points, none);
                 values.col(Residual::r) -= equation.offset * values.col(Residual::mass);
                 system.add_load(rule, values, loads.col(element));
                 if (rule.side < 0)
                   sources.col(element) = loads.col(element);
                 masses.col(element) +=
                     rule.moments(degree, rule.points.weights.cwiseProduct(values.col(Residual::mass)));
               });
    sum_over_ranks(loads, sources, masses);
    rise = solve_for_rise(system, loads, guess, &of_term);
  }

  void estimate(Reference &reference)
  {
    reference.solution = std::make_shared<ElementField>(mesh, degree, rise.array() + equation.offset);
    const Matrix change = degree_change(d, degree - 1, degree);
    EllipticSystem lower(equation, mesh, degree - 1, accuracy);
    const Matrix difference =
        rise - change * solve_for_rise(lower, change.transpose() * loads, reference.solution.get());
    const Vector energies = 4 * system.energies(difference).cwiseMax(0) + unresolved_source();
    const Matrix weights = system.volumes.cwiseAbs();
    const Vector squares = 4 * difference.cwiseAbs2().cwiseProduct(weights).colwise().sum();

    const double mass = masses.sum(), volume = weights.sum();
    const double best_constant = mass > 0 ? masses.cwiseProduct(rise).sum() / mass : 0;
    const double whole = std::sqrt(((rise.array() + equation.offset).square() * weights.array()).sum());
    const double spread = std::sqrt(
        ((rise.array() - weights.cwiseProduct(rise).sum() / volume).square() * weights.array()).sum());
    const bool is_constant = divisor(spread, whole) != spread;
    reference.energy_error =
        std::sqrt(energies.sum() / (is_constant ? 1 : system.energies(rise.array() - best_constant).sum()));
    reference.l2_error = std::sqrt(squares.sum()) / divisor(spread, whole);
    // The L² error spreads far from its cause, whereas the energy times an element's size squared stays
    // there.
    const bool is_for_l2 = equation.has_infinite_energy || reference.l2_error > reference.energy_error;
    indicators = energies.array() * weights.colwise().sum().transpose().array().pow(is_for_l2 ? 2. / d : 0);
  }

  void measure(Reference &reference) const
  {
    const double offset = equation.offset;

    reference.unknowns = system.space.n_unknowns();
    reference.integral = system.volumes.cwiseProduct(reference.solution->values).sum();
    reference.energy = system.energies(rise).sum() / 2 - loads.cwiseProduct(rise).sum() -
                       offset * (loads.sum() + offset * masses.sum() / 2);
    reference.fluxes = fluxes();
  }

  const PoissonEquation &equation;
  const ElementMesh &mesh;
  int d, degree;
  double accuracy;
  EllipticSystem system;
  Matrix loads, sources, masses, rise, of_term = system.zero();
  Vector indicators;

private:
  /// A solution less the equation's offset, which would cost digits.
  Matrix solve_for_rise(EllipticSystem &own, const Matrix &own_loads, const Field *guess,
                        Matrix *term_moments = nullptr) const
  {
    const bool has_guess = equation.has_term() && guess != nullptr;
    Vector data = Vector::Zero(own.space.n_unknowns());
    if (has_guess)
      data = guess->evaluate(Points(own.space.positions), Channels::value).array() - equation.offset;
    for (const auto &[unknown, value] : own.fixed)
      data[unknown] = value - equation.offset;
    Matrix result = own.space.spread(data.array().isFinite().select(data, 0));
    if (!has_guess)
      result = own.solve(own_loads, result);
    if (equation.has_term())
      if (Matrix moments = solve_with_term(equation, own, own_loads, result, accuracy);
          term_moments != nullptr)
        term_moments->swap(moments);
    return result;
  }
  /// By symmetry two degrees can give one solution. The source's highest modes then still show the error.
  Vector unresolved_source() const
  {
    const Matrix modes =
        tensor_product(std::vector(d, legendre_tables(degree, lobatto_points(degree), 0)[0])).transpose() *
        sources;
    const Matrix degrees = points_of(Grid(d, Array::LinSpaced(degree + 1, 0, degree)));
    const Vector is_high = (degrees.rowwise().maxCoeff().array() >= std::max(2, degree - 1)).cast<double>();
    std::vector<Program> diffusions;
    diffusions.reserve(equation.laws.size());
    for (const auto &law : equation.laws)
      diffusions.emplace_back(std::vector{law.diffusion.expression});
    Vector squares(mesh.size());
    for_each_index(mesh.size(),
                   [&](const Index element)
                   {
                     const Points centre = mesh.grid(element, Array::Constant(1, 0.5)).points;
                     const double volume = system.volumes.col(element).sum();
                     squares[element] = modes.col(element).cwiseAbs2().dot(is_high) *
                                        std::pow(volume, 2. / d - 1) / (4 * degree * degree) /
                                        centre.run(diffusions[centre.place.region])(0, 0);
                   });
    return squares;
  }

  /// On Dirichlet faces the gradient's flux is corrected by the nodes' reactions, which makes it
  /// conservative.
  std::map<int, double> fluxes() const
  {
    const Residual data(equation, nullptr);
    Vector reactions = system.space.gather(system.apply(rise) + of_term - loads);
    std::map<int, Matrix> shares;
    std::map<int, double> result;
    Matrix own = system.zero(), all = own;
    for (Index element = 0; element < mesh.size(); ++element)
      for (const int side : mesh.outer_sides[element])
      {
        const int face = mesh.topology->sides[side].face;
        const Place place = equation.domain.place_of(mesh.topology->sides[side], *mesh.topology);
        if (!place.is_boundary())
          continue;
        for (const Piece &piece : pieces_of(mesh.cell(element), mesh.patch(element).face_patch(face),
                                            equation.data_rule, 2 * degree))
        {
          const ElementRule rule(MappedRule(mesh.cell(element), piece.patch, piece.orders),
                                 mesh.patch(element), face, place);
          const Matrix values = rule.points.weights.asDiagonal() * data.at(rule.points, {}),
                       u = rule.jet(degree, rise.col(element));
          if (!equation.is_essential(place))
          {
            result[place.part] +=
                values.col(Residual::r).sum() -
                values.col(Residual::mass).dot((u.col(0).array() + equation.offset).matrix());
            continue;
          }
          const Vector flux =
              values.col(Residual::diffusion)
                  .cwiseProduct(u.rightCols(d).cwiseProduct(rule.points.normals).rowwise().sum());
          result[place.part] += flux.sum();
          own.col(element) += rule.moments(degree, flux);
          const Vector areas = rule.moments(degree, rule.points.weights);
          shares.try_emplace(place.part, system.zero()).first->second.col(element) += areas;
          all.col(element) += areas;
        }
      }
    reactions -= system.space.gather(own);
    const Vector totals = system.space.gather(all);
    for (const auto &[part, share] : shares)
    {
      const Vector of_part = system.space.gather(share);
      for (const auto &entry : system.fixed)
        result[part] += totals[entry.first] != 0
                            ? reactions[entry.first] * of_part[entry.first] / totals[entry.first]
                            : 0;
    }
    return result;
  }
};
} // namespace

ElementMesh first_elements(const Domain &domain)
{
  ElementMesh mesh(domain, domain.mesh()->topology);
  for (int level = 0; level < domain.mesh()->refinements || mesh.size() < 8; ++level)
    mesh = mesh.refined(std::vector<bool>(mesh.size(), true));
  // On an element that spans a thin part, symmetry can give two degrees the same solution, and so hide the
  // error.
  std::vector<bool> spans(mesh.size());
  for (Index element = 0; element < mesh.size(); ++element)
  {
    std::array<int, 3> n_outer{};
    for (const int side : mesh.outer_sides[element])
      spans[element] = ++n_outer.at(mesh.topology->sides[side].face / 2) == 2 || spans[element];
  }
  return std::count(spans.begin(), spans.end(), true) > 0 ? mesh.refined(spans) : mesh;
}

std::optional<Reference> solve_reference(const PoissonEquation &equation, const double tolerance,
                                         const Effort &effort)
{
  const int d = equation.domain.dimension();
  const double n_cells = std::ldexp(static_cast<double>(equation.domain.mesh()->cells.size()),
                                    d * equation.domain.mesh()->refinements);
  int degree = std::clamp(static_cast<int>(std::lround(1.4 - std::log10(tolerance))), 3, d == 3 ? 5 : 8);
  // On a fine mesh a lower degree is enough, unless the solution is singular, where no degree is.
  while (degree > 3 && n_cells * std::pow(degree, d) > 40000)
    --degree;
  while (degree > 2 &&
         n_cells * std::pow(degree, d) > static_cast<double>(effort.max_unknowns) * (degree == 3 ? 1.3 : 0.5))
    --degree;
  if (n_cells * std::pow(degree, d) >
      std::min((d == 3 ? 6e5 : 2e6) * n_ranks(),
               memory_limit() / (d == 3 ? 8e3 : 2e3) / (equation.has_term() ? 8 : 1)))
    return std::nullopt;

  ElementMesh mesh = first_elements(equation.domain);
  std::optional<Reference> last;
  for (;;)
  {
    Vector indicators = Vector::Ones(mesh.size());
    double error = INFINITY;
    try
    {
      Level level(equation, mesh, degree, std::clamp(1e-4 * tolerance, 1e-12, 1e-6),
                  last ? last->solution.get() : nullptr);
      Reference reference;
      level.estimate(reference);
      level.measure(reference);
      error = std::max(equation.has_infinite_energy ? 0 : reference.energy_error, reference.l2_error);
      indicators = level.indicators;
      last = reference;
    }
    catch (const std::domain_error &)
    {
      // Newton's method may only need a finer mesh.
      if (last)
        return last;
      if (!equation.has_term() || mesh.size() > 1000)
        throw;
    }
    if (error <= std::max(tolerance / 5, 1e-11) || effort.should_stop())
      return last;
    const auto max_elements = static_cast<Index>(effort.limit(error > 2 * tolerance) / std::pow(degree, d));
    std::optional<ElementMesh> finer =
        mesh.refined(indicators, std::clamp(1 - std::pow(tolerance / 7 / error, 2), 0.5, 0.95), max_elements);
    if (!finer)
      return last;
    mesh = std::move(*finer);
  }
}
} // namespace dealnn
