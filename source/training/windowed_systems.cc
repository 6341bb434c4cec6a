// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/space/windowed.h>
#include <dealnn/training/optimizer.h>
#include <dealnn/training/windowed_systems.h>

#include <deque>

namespace dealnn
{
namespace
{
class WindowedLeastSquares : public WindowedSystem
{
public:
  using WindowedSystem::WindowedSystem;

  void set_easing(const double easing) override
  {
    objective.emplace(network, residual_terms(system, penalty, true, easing)).set_points(points);
  }

  bool step(Vector &unknowns, bool /*renew*/) override
  {
    return solve_quadratic(*objective, unknowns, 1).has_value();
  }
  double loss(const Vector &unknowns) const override
  {
    return objective ? objective->evaluate(unknowns).value : NAN;
  }

  double penalty = 1;

private:
  std::optional<Objective> objective;
};

class WindowedGalerkin : public WindowedSystem
{
public:
  WindowedGalerkin(const System &system, const Network &network, const Batches &points, const double pull)
    : WindowedSystem(system, network, points),
      batches(in_batches_of(network.space().batch_size(Channels::gradient), points)), factors(rest.size()),
      ridge(system.by_component([&](const Unknown &own) { return own.is_multiplier() ? -pull : pull; })),
      pulls(rest.size())
  {
  }

  void set_easing(const double easing) override
  {
    form.emplace(galerkin_terms(system, easing));
    for (int region = 0; region < network.spaces.size(); ++region)
      scale_windows(region, easing);
  }

  bool step(Vector &unknowns, const bool renew) override
  {
    BlockMatrix matrix(unknowns.size(), false);
    Vector total = Vector::Zero(unknowns.size());
    reduce_in_order(std::ssize(batches), [&](const Index i)
                    { return share_of(batches[i], unknowns, total, renew ? &matrix : nullptr); });
    sum_over_ranks(total);
    total += pulls.cwiseProduct((unknowns - rest).cwiseQuotient(factors));
    residual_norm = total.norm();
    if (renew)
    {
      inverse.reset();
      inverse = total.allFinite() ? matrix.invert(pulls) : nullptr;
    }
    if (inverse)
      unknowns -= factors.cwiseProduct(inverse->solve(total));
    return inverse != nullptr;
  }

  double loss(const Vector & /*unknowns*/) const override { return residual_norm; }

private:
  void scale_windows(const int region, const double easing)
  {
    const auto &space = dynamic_cast<const WindowedSpace &>(network.space(region));
    State rested({region}, system.channels(Channels::gradient),
                 Expressions(system.n_components(), system.lead().offset));
    rested.easing = easing;
    const Program conductance({system.conductance(rested)});
    // Each window takes the least conductance that it meets, so that the pull is slight everywhere.
    Array least = Array::Constant(std::ssize(space.windows), INFINITY);
    for (const Points &own : points)
      if (own.place == Place{region})
      {
        const std::vector<int> windows = space.windows_meeting(Box::around(own.x));
        least(windows) = least(windows).min(own.run(conductance).minCoeff());
      }
    for (int window = 0; window < least.size(); ++window)
    {
      const Box reach = space.reach(window);
      const double size = (reach.upper - reach.lower).head(system.dimension()).minCoeff(),
                   effective = (std::isfinite(least[window]) ? least[window] : system.mean_conductance) +
                               system.discretisation.speed * size / std::max(1, space.windows[window].degree);
      for (const Unknown &unknown : system.unknowns)
        for (const int component : unknown.components())
        {
          const auto [start, count] = space.range(window, component);
          const double stiffness = unknown.is_multiplier() ? unknown.coupling * unknown.coupling / effective
                                                           : effective / (size * size);
          factors.segment(network.start(region) + start, count)
              .setConstant(1 / std::sqrt(stiffness * reach.volume()));
          pulls.segment(network.start(region) + start, count).setConstant(ridge[component]);
        }
    }
  }

  /// Appends a tape's basis for each component. Components of one degree share theirs.
  void add_bases(Tape &tape, std::deque<WeakForm::Basis> &kept,
                 std::vector<const WeakForm::Basis *> &bases) const
  {
    const Layout &layout = network.space().layout;
    const Index n_channels = tape.jet.cols() / layout.n_components,
                n_windows = std::ssize(tape.support) / layout.n_components;
    std::map<bool, std::pair<int, WeakForm::Basis *>> by_degree;
    for (int component = 0; component < layout.n_components; ++component)
    {
      const auto [entry, is_new] = by_degree.try_emplace(layout.is_lowered(component), component, nullptr);
      bases.push_back(is_new ? entry->second.second = &kept.emplace_back() : entry->second.second);
    }
    const auto start_of = [&](const int component)
    { return size_of({tape.support.begin(), tape.support.begin() + component * n_windows}); };
    Matrix rows(tape.jet.rows(), size_of(tape.support));
    for (Index channel = 0; channel < n_channels; ++channel)
    {
      Matrix seed = Matrix::Zero(tape.jet.rows(), tape.jet.cols());
      for (const auto &[component, basis] : by_degree | std::views::values)
        seed.col(component * n_channels + channel).setOnes();
      tape.rows(seed, rows);
      for (const auto &[component, basis] : by_degree | std::views::values)
        basis->emplace_back(
            rows.middleCols(start_of(component), start_of(component + 1) - start_of(component)));
    }
  }

  /// The step that adds a batch's share to the residual and, unless that is null, to the Jacobian.
  std::function<void()> share_of(const Points &own, const Vector &unknowns, Vector &total,
                                 BlockMatrix *matrix) const
  {
    if (!form->acts_on(own.place))
      return [] {};
    std::deque<WeakForm::Basis> kept;
    std::vector<const WeakForm::Basis *> bases;
    Support support;
    for (const int region : {own.place.region, own.place.neighbour})
      if (region >= 0)
      {
        const std::unique_ptr<Tape> tape =
            network.record(unknowns, Points(own.x, {region}), Channels::gradient);
        add_bases(*tape, kept, bases);
        support.append_range(tape->support);
      }
    std::vector<Index> touched;
    for (const Range &range : support)
      touched.append_range(std::views::iota(range.start, range.start + range.size));
    const Vector scales = factors(touched);
    Vector residual = Vector::Zero(scales.size());
    const auto jacobian =
        std::make_shared<Matrix>(Matrix::Zero(matrix != nullptr ? scales.size() : 0, scales.size()));
    form->add(own, bases, unknowns(touched), residual, matrix != nullptr ? jacobian.get() : nullptr);
    if (matrix != nullptr)
      *jacobian = scales.asDiagonal() * *jacobian * scales.asDiagonal();
    return [&total, matrix, touched, jacobian, support, scaled = Vector(scales.cwiseProduct(residual))]
    {
      total(touched) += scaled;
      if (matrix != nullptr)
        matrix->add(support, *jacobian);
    };
  }

  Batches batches;
  std::optional<WeakForm> form;
  /// One over each basis function's norm on its whole support, however little of that lies in the domain.
  Vector factors;
  /// The basis is redundant, so each coefficient is pulled to rest by a share of its stiffness: by component,
  /// and by coefficient.
  Vector ridge, pulls;
  std::unique_ptr<Inverse> inverse;
  double residual_norm = NAN;
};
} // namespace

WindowedSystem::WindowedSystem(const System &system, const Network &network, const Batches &points)
  : system(system), network(network), points(points)
{
  Network level(network.spaces);
  for (const Unknown &unknown : system.unknowns)
    for (const int component : unknown.components())
      level.add_constant(component, unknown.offset);
  rest = level.parameters;
}

Vector WindowedSystem::samples(const Vector &unknowns) const
{
  constexpr Index stride = 7; // A few points measure a step well enough.
  Network rise = network;
  rise.parameters = unknowns - rest;
  std::vector<Matrix> parts(points.size());
  for_each_index(std::ssize(points),
                 [&](const Index i)
                 {
                   if (!points[i].place.is_interior())
                     return;
                   const Points few =
                       points[i].subset({std::from_range, std::views::iota(Index(0), points[i].size()) |
                                                              std::views::stride(stride)});
                   parts[i] = few.weights.cwiseSqrt().asDiagonal() *
                              rise.evaluate(few, Channels::value).leftCols(system.lead().size);
                 });
  std::vector<double> all;
  for (const Matrix &part : parts)
    all.append_range(part.reshaped());
  return Vector::Map(all.data(), std::ssize(all));
}

std::unique_ptr<WindowedSystem> windowed_least_squares(const System &system, const Network &network,
                                                       const Batches &points, const double penalty)
{
  auto made = std::make_unique<WindowedLeastSquares>(system, network, points);
  made->penalty = penalty;
  return made;
}

std::unique_ptr<WindowedSystem> windowed_galerkin(const System &system, const Network &network,
                                                  const Batches &points, const double tolerance)
{
  // Far below the tolerance, and above rounding.
  constexpr double pull_per_tolerance = 1e-5, least_pull = 1e-14, most_pull = 1e-10;
  return std::make_unique<WindowedGalerkin>(
      system, network, points, std::clamp(pull_per_tolerance * tolerance, least_pull, most_pull));
}
} // namespace dealnn
