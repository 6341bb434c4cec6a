// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/dense.h>
#include <dealnn/algebra/parallel.h>
#include <dealnn/driver/network_choice.h>
#include <dealnn/driver/study.h>
#include <dealnn/field/formula_field.h>
#include <dealnn/form/forms.h>
#include <dealnn/theory/generalization_bound.h>

#include <boost/math/statistics/linear_regression.hpp>

namespace dealnn
{
namespace
{
constexpr Index n_fixed_nets = 16;
constexpr double study_data_tolerance = 1e-4;

std::vector<double> ascending_list(const std::string &key, const std::string &text,
                                   const std::string &constants, const Limits &limits)
{
  std::vector<double> values;
  try
  {
    for (const std::vector<double> &row : parse_rows(text, parse_constants(constants)))
      values.append_range(row);
  }
  catch (const InputError &error)
  {
    throw InputError(key, error.what());
  }
  for (const double value : values)
    require_within(key, value, limits);
  if (!std::is_sorted(values.begin(), values.end(), std::less_equal<>()) || values.size() > max_study_values)
    throw InputError(key, std::format("give at most {} values, in ascending order", max_study_values));
  return values;
}

class Experiment
{
public:
  Experiment(const Geometry &geometry, const PoissonProblem &problem, const Options &options,
             const StudyOptions &settings)
    : geometry(geometry), problem(problem), options(options), settings(settings),
      equation(geometry, problem, study_data_tolerance), domain(equation.domain), stream(options.seed)
  {
    type = options.network.type.value_or(NetworkType::residual);
    if (type == NetworkType::windowed || type == NetworkType::constructed || !options.network.file.empty())
      throw InputError("Network/Type", "the study is of fresh shallow, dense and residual nets");
    options.network.check(type);
    require(equation.is_plain() && !equation.laws[0].tensor,
            "the study needs a linear equation with a scalar Diffusion, no negative Reaction and no period");
    for (const auto &[place, measure] : domain.places())
    {
      if (equation.is_essential(place) || place.is_interface())
        throw InputError("Boundary " + (place.is_boundary() ? equation.parts[place.part].names : "all") +
                             "/Type",
                         "the study needs one material and no Dirichlet boundary; use the type penalty");
      energy[place] = {equation.energy_density(equation.state(place))};
    }
    // Unscaled, so that the weight bound is that of the net as the theory has it.
    const Layout layout{box_around(Shape::unit_ball, domain.dimension())};
    space = std::make_shared<LayeredSpace>(layout, architecture_for(type, options.network, layout),
                                           Vector::Ones(1));
    require_within("Network/Width", static_cast<double>(space->n_parameters()), {1, max_parameters});
  }

  void measure_gap(Study &study) const
  {
    constexpr double oversampling = 100; // The true energy must be far more accurate than the sampled ones.
    const Batches many = true_points(oversampling * study.sizes.back());
    std::vector<Network> nets(n_fixed_nets, Network({space}));
    Vector truths(n_fixed_nets);
    for (Index i = 0; i < n_fixed_nets; ++i)
    {
      nets[i].parameters =
          settings.weight_bound *
          (2 * unit_samples(Quadrature::monte_carlo, space->n_parameters(), 1, stream.child(0).child(i))
                   .array() -
           1);
      truths[i] = options.must_stop(1) ? NAN : energy_of(nets[i], many);
    }
    const auto largest_gap = [&](const Batches &samples, const RandomStream & /*own*/)
    {
      const auto gap = [&](const Index i) { return std::abs(energy_of(nets[i], samples) - truths[i]); };
      return Vector::Constant(1, Vector::NullaryExpr(n_fixed_nets, gap).maxCoeff());
    };
    study.gaps = repeated("gap", study, 1, largest_gap)[0];
    study.gap_slope = fitted_slope(study.sizes, study.gaps);

    const Place sphere = equation.conditions.begin()->first;
    const std::optional<NetBounds> bounds =
        net_bounds(space->architecture, domain.dimension(), settings.weight_bound);
    if (!bounds || domain.shape() != Shape::unit_ball || equation.k(0).constant() != 1. ||
        !equation.c(0).is_zero() || !equation.g(sphere).is_zero() || !equation.beta(sphere).constant())
    {
      study.summary.notes.emplace_back("No bound on the gap: it holds in the unit ball, for k = 1, c = 0, a "
                                       "constant penalty with the value 0, and a bounded activation.");
      return;
    }
    double largest_source = 0;
    for (const Points &points : many)
      largest_source = std::max(largest_source, points.run(Program({equation.f(0)})).cwiseAbs().maxCoeff());
    study.constant = gap_constant(*bounds, space->n_parameters(), domain.dimension(), settings.weight_bound,
                                  *equation.beta(sphere).constant(), largest_source);
    for (const double n : study.sizes)
      study.bounds.push_back(study.constant / std::sqrt(n));
  }

  void train_on_samples(Study &study) const
  {
    constexpr double oversampling = 16, n_error_points = 8192, first_share = 0.9;
    constexpr int adam_steps = 1000, newton_steps = 20;
    const std::shared_ptr<const Field> solution =
        !equation.exact.empty() ? std::make_shared<FormulaField>(equation.exact[0], domain.dimension())
                                : accurate_solution(equation, true, study);
    const Batches many = true_points(oversampling * study.sizes.back()), few = true_points(n_error_points);
    const Terms terms = ritz_terms(equation, 1);
    const double bound = settings.weight_bound;
    const auto means = repeated(
        "trained", study, 2,
        [&](const Batches &samples, const RandomStream &own)
        {
          Network network({space}, own);
          network.parameters *= std::min(1., first_share * bound / network.parameters.cwiseAbs().maxCoeff());
          Objective objective(network, terms);
          objective.set_points(samples);
          const OptimizerType wanted = options.training.optimizer.value_or(OptimizerType::gauss_newton);
          const auto optimizer = wanted == OptimizerType::adam
                                     ? make_adam(objective, Vector::Ones(space->n_parameters()))
                                     : make_gauss_newton(objective, objective, bound);
          for (int i = options.training.iterations.value_or(wanted == OptimizerType::adam ? adam_steps
                                                                                          : newton_steps);
               i > 0 && !options.is_due(1) && optimizer->step(network.parameters, false); --i)
            network.parameters = network.parameters.cwiseMax(-bound).cwiseMin(bound);
          return Vector(Eigen::Vector2d(std::abs(energy_of(network, samples) - energy_of(network, many)),
                                        compare_with_field(equation, network, *solution, few).energy()));
        });
    study.trained_gaps = means[0];
    study.trained_errors = means[1];
  }

  void vary_penalty(Study &study) const
  {
    constexpr double n_points = 16384;
    const auto with_penalty = [&](const std::optional<double> lambda)
    {
      PoissonProblem changed = problem;
      changed.exact_solution_judges = false;
      for (PoissonProblem::Boundary &boundary : changed.boundaries)
        if (boundary.type == BoundaryType::penalty)
          boundary = {boundary.names, lambda ? BoundaryType::penalty : BoundaryType::dirichlet,
                      boundary.value, lambda ? std::format("{}", *lambda) : ""};
      return PoissonEquation(geometry, changed, study_data_tolerance);
    };
    const PoissonEquation limit = with_penalty(std::nullopt);
    const std::shared_ptr<const Field> dirichlet = accurate_solution(limit, true, study);
    for (const double lambda : study.penalties)
    {
      settings.on_progress("penalty", static_cast<Index>(study.distances.size()),
                           static_cast<Index>(study.penalties.size()));
      const std::shared_ptr<const Field> solution = accurate_solution(with_penalty(lambda), false, study);
      if (options.must_stop(Options::training_share))
        break;
      study.distances.push_back(
          compare_with_field(limit, *solution, *dirichlet, true_points(n_points)).l2_distance);
    }
    if (study.distances.size() < study.penalties.size())
      study.summary.notes.push_back(
          std::format("The part 'penalty' was interrupted or reached the time limit after {} of {} values.",
                      study.distances.size(), study.penalties.size()));
    study.penalties.resize(study.distances.size());
    study.penalty_slope = fitted_slope(study.penalties, study.distances);
  }

  void describe_in(Summary &summary) const
  {
    summary.status = Status::measured;
    summary.domain = describe(domain);
    summary.network = {name_of(type), space->n_parameters(), space->widths()};
  }

private:
  double energy_of(const Network &network, const Batches &points) const
  {
    return integrate_field(energy, points, &network).values[0];
  }

  Batches true_points(const double n) const
  {
    constexpr int order = 64, order_in_3d = 20;
    if (domain.mesh() != nullptr)
      return domain.batches(Partitions(Partition(domain.box(), domain.dimension() == 3 ? order_in_3d : order))
                                .overlaid(equation.data_rule));
    return domain.samples(Quadrature::sobol, static_cast<Index>(n), static_cast<Index>(n), stream.child(1));
  }

  /// A freely trained network: of the best kind for the domain, or of the study's own.
  std::shared_ptr<const Field> accurate_solution(const PoissonEquation &which, const bool may_choose,
                                                 Study &study) const
  {
    constexpr double for_windows = 1e-4, for_nets = 1e-3, notable_excess = 10; // Tolerances, and a multiple.
    constexpr int n_iterations = 200;
    Options own = options;
    own.tolerance =
        std::min(options.tolerance, domain.mesh() != nullptr && may_choose ? for_windows : for_nets);
    own.use_reference = own.use_bound = false;
    own.probes.clear();
    own.on_checkpoint = Options().on_checkpoint;
    own.training = {};
    own.training.iterations = n_iterations;
    own.network.type = type;
    if (may_choose)
      (own.network = NetworkOptions()).type =
          domain.mesh() != nullptr ? NetworkType::windowed : NetworkType::residual;
    const Solution solution = solve(which, own);
    const auto by_error = [](const Progress &a, const Progress &b)
    { return !std::isnan(a.error) && !(b.error <= a.error); };
    if (const auto best = std::ranges::min_element(solution.history, by_error);
        best != solution.history.end() && !(best->error <= notable_excess * own.tolerance))
      study.summary.notes.push_back(std::format("A freely trained network kept a relative residual of "
                                                "{:.2g}, which the errors and distances include.",
                                                best->error));
    return solution.network;
  }

  /// For each of the figures that `measure` returns, its mean at each size over the repetitions that there
  /// was time for. Empty if a size got none.
  std::vector<std::vector<double>> repeated(
      const std::string &part, Study &study, const int n_figures,
      const std::function<Vector(const Batches &, const RandomStream &)> &measure) const
  {
    const std::vector<double> &sizes = study.sizes;
    const Index total = settings.repetitions * std::ssize(sizes);
    // The last row counts.
    Matrix sums = Matrix::Zero(n_figures + 1, std::ssize(sizes));
    reduce_in_order(
        total,
        [&](const Index i) -> std::function<void()>
        {
          const Index size = i % std::ssize(sizes);
          const auto n = static_cast<Index>(sizes[size]);
          const RandomStream own = stream.child(1 + n_figures).child(n).child(i / sizes.size());
          const Vector figures =
              options.is_due(1)
                  ? Vector()
                  : measure(domain.samples(options.training.quadrature.value_or(Quadrature::monte_carlo), n,
                                           n, own.child(0)),
                            own.child(1));
          // The limit may have cut a training short.
          if (options.is_due(1))
            return [] {};
          return [&, i, size, figures]
          {
            sums.col(size).head(n_figures) += figures;
            ++sums(n_figures, size);
            settings.on_progress(part, i + 1, total);
          };
        });
    sum_over_ranks(sums);
    const Array counts = sums.row(n_figures);
    if (counts.minCoeff() < settings.repetitions)
      study.summary.notes.push_back(
          std::format("The part '{}' was interrupted or reached the time limit after {} of {} repetitions.",
                      part, counts.minCoeff(), settings.repetitions));
    std::vector<std::vector<double>> means(n_figures);
    for (int figure = 0; figure < n_figures && counts.minCoeff() > 0; ++figure)
      means[figure].assign_range(sums.row(figure).transpose().array() / counts);
    return means;
  }

  const Geometry &geometry;
  const PoissonProblem &problem;
  const Options &options;
  const StudyOptions &settings;
  PoissonEquation equation;
  const Domain &domain;
  RandomStream stream;
  NetworkType type;
  Integrands energy;
  std::shared_ptr<const LayeredSpace> space;
};
} // namespace

Keys StudyOptions::keys(const KeyBinder &bind)
{
  return {bind("Sample sizes", sample_sizes,
               "At least three counts n, each for the interior and for the boundary; at most 100000."),
          bind("Repetitions", repetitions, "Independent samples of each size."),
          bind("Weight bound", weight_bound, "B: in the parts gap and trained, each weight lies in [-B, B]."),
          bind("Penalties", penalties, "At least two values of lambda for the penalty boundaries, or none.")};
}

double fitted_slope(const std::vector<double> &x, const std::vector<double> &y)
{
  if (y.size() < 2)
    return NAN;
  const auto logarithms = [](std::vector<double> values)
  {
    for (double &value : values)
      value = std::log(value);
    return values;
  };
  return boost::math::statistics::simple_ordinary_least_squares(logarithms(x), logarithms(y)).second;
}

Study study_generalization(const Geometry &geometry, const PoissonProblem &problem, const Options &options,
                           const StudyOptions &settings)
{
  Study study;
  study.sizes =
      ascending_list("Study/Sample sizes", settings.sample_sizes, problem.constants,
                     {2, std::min(max_study_samples, max_study_coordinates / geometry.box.dimension())});
  if (study.sizes.size() < 3 ||
      std::ranges::any_of(study.sizes, [](const double n) { return n != std::floor(n); }))
    throw InputError("Study/Sample sizes", "a slope needs at least three sizes, each a whole number");
  study.penalties = ascending_list("Study/Penalties", settings.penalties, problem.constants, {min_penalty});
  if (study.penalties.size() == 1)
    throw InputError("Study/Penalties", "a slope needs at least two values");
  require_within("Study/Repetitions", settings.repetitions, {1, max_study_repetitions});
  require_within("Study/Weight bound", settings.weight_bound, {min_weight_bound, max_weight_bound});
  if (options.training.optimizer == OptimizerType::lbfgs)
    throw InputError("Training/Optimizer", "bounded weights are trained by gauss-newton or adam");
  if (options.training.quadrature == Quadrature::mesh)
    throw InputError("Training/Quadrature", "the study is of sampled points");

  const BlasThreads serial_blas(1);
  const Options timed = with_clock(options);
  const Experiment experiment(geometry, problem, timed, settings);
  experiment.describe_in(study.summary);
  experiment.measure_gap(study);
  experiment.train_on_samples(study);
  // A value derived from the exact solution would make every penalty give the same solution.
  const auto is_penalised = [](const PoissonProblem::Boundary &boundary)
  { return boundary.type == BoundaryType::penalty && folded(boundary.value) != "exact"; };
  if (!study.penalties.empty() && std::ranges::none_of(problem.boundaries, is_penalised))
  {
    study.penalties.clear();
    study.summary.notes.emplace_back(
        "No penalty study: it needs a penalty boundary whose Value is not 'exact'.");
  }
  if (!study.penalties.empty())
    experiment.vary_penalty(study);
  return study;
}
} // namespace dealnn
