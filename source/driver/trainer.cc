// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/memory.h>
#include <dealnn/driver/trainer.h>

#include <nlohmann/json.hpp>

namespace dealnn
{
namespace
{
/// An error has gained if it fell to this share: within a stage or by more points, and from stage to stage.
constexpr double gain_in_stage = 0.8, gain_by_stage = 0.9;
} // namespace

Trainer::Trainer(Task &task, const Options &options)
  : task(task), options(options), choice(task, options), network(choice.first()), best_network(network),
    form(task.choose_form(options.training.form, choice.is_linear())),
    optimizer_type(options.training.optimizer.value_or(OptimizerType::gauss_newton))
{
  options.training.check(task.domain);
  if (form == Form::galerkin && optimizer_type != OptimizerType::gauss_newton)
    throw InputError("Training/Optimizer", "the galerkin form has no loss, so only gauss-newton applies");
  best_progress.error = INFINITY;
  stage.error = NAN;
}

void Trainer::prepare()
{
  source.emplace(task, options, network, form, optimizer_type, density);
  objective.emplace(network, task.terms(form, choice.is_linear(), stiffening));
  objective->set_points(source->at(progress.iteration));
  metric.reset();
  if (const Batches few = source->thinned(density); !few.empty())
    metric.emplace(network, task.terms(form, false, stiffening)).set_points(few);
  const bool needs_scales = stage.n_steps == 0 || scales.size() == 0;
  if (needs_scales)
    scales = Vector::Ones(optimizer_type == OptimizerType::gauss_newton ? 0 : network.parameters.size());
  if (needs_scales && choice.is_linear() && optimizer_type != OptimizerType::gauss_newton)
  {
    BlockMatrix matrix(scales.size());
    const Vector gradient = objective->assemble(network.parameters, matrix).gradient;
    const Vector diagonal = matrix.diagonal().cwiseAbs();
    constexpr double least_share =
        1e-6; // So that a function which barely meets the domain takes no huge steps.
    scales = (diagonal.array() + least_share * diagonal.mean()).rsqrt();
    scales *= gradient.cwiseProduct(scales).norm() + 1e-300;
  }
  if (optimizer_type == OptimizerType::gauss_newton)
    optimizer = make_gauss_newton(*objective, metric ? *metric : *objective);
  else
    optimizer = (optimizer_type == OptimizerType::lbfgs ? make_lbfgs : make_adam)(*objective, scales);
}

bool Trainer::may_go_on()
{
  if (obstacle.empty())
    obstacle = options.reason_to_stop(progress.iteration - first_iteration);
  return obstacle.empty();
}

double Trainer::judge()
{
  const double error = task.judge(network);
  progress.error = stage.error = std::isnan(error) ? INFINITY : error;
  if (stage.error < stage.best_error)
  {
    stage.best_error = stage.error;
    stage.best_parameters = network.parameters;
  }
  if (stage.error < best_progress.error)
  {
    best_progress = progress;
    best_network = network;
  }
  if (!history.empty())
    history.back().error = stage.error;
  return stage.error;
}

void Trainer::record(const double loss)
{
  progress = {progress.iteration + 1, progress.seconds, network.parameters.size(), loss};
  ++stage.n_steps;
  history.push_back(progress);
}

bool Trainer::solve_linear()
{
  constexpr int max_attempts = 12, most_density = 8;
  constexpr double stiffening_step = 3;
  // Shares of the tolerance. Least squares are conditioned far worse than an energy.
  constexpr double for_squares = 1e-5, for_energy = 5e-3;
  for (int attempt = 0; attempt < max_attempts; ++attempt)
  {
    std::optional<double> loss;
    try
    {
      const Stopwatch stopwatch(progress.seconds);
      const Abortable abortable([&]
                                { return std::isfinite(best_progress.error) && options.ends_training(); });
      if (!task.system.has_energy)
        loss = task.solve_by_newton(network, form,
                                    PointSource(task, options, network, form, optimizer_type, density).at(0));
      else
      {
        prepare();
        loss =
            solve_quadratic(*objective, network.parameters,
                            options.tolerance * (objective->is_least_squares() ? for_squares : for_energy));
      }
    }
    catch (const std::domain_error &)
    {
      objective.reset();
      if (may_go_on())
        throw;
      return false;
    }
    if (loss)
    {
      record(*loss);
      judge();
      return stage.is_over = true;
    }
    // Nitsche's terms need a larger penalty on thin parts, and enough samples.
    stiffening *= stiffening_step;
    density *= options.training.is_sampled(task.domain) && density < most_density ? 2 : 1;
    objective.reset();
  }
  obstacle = "The loss has no minimum on these points. Use more samples, or the pinn form.";
  return false;
}

bool Trainer::descend(const double target)
{
  // In steps. Judging costs as much as many noisy steps, and those take long to show a gain.
  constexpr int newton_interval = 2, noisy_interval = 25, judgings_per_doubling = 8;
  constexpr int newton_patience = 25, noise_patience = 8, resampled_patience = 500, gradient_patience = 2000;
  bool has_moved = false;
  {
    const Stopwatch stopwatch(progress.seconds);
    const bool points_change = objective && source->varies();
    if (!objective)
      prepare();
    if (points_change)
      objective->set_points(source->at(progress.iteration));
    has_moved = optimizer->step(network.parameters, points_change) || source->varies();
  }
  record(optimizer->loss);

  const bool is_newton = optimizer_type == OptimizerType::gauss_newton;
  const bool looks_done = objective->is_least_squares() && !source->varies() &&
                          stage.error * std::sqrt(progress.loss / stage.judged_loss) <= target;
  if (has_moved && !looks_done && stage.n_steps < stage.next_judging)
    return true;
  judge();
  stage.judged_loss = progress.loss;
  stage.next_judging = stage.n_steps + stage.n_steps / judgings_per_doubling +
                       (is_newton && !source->varies() ? newton_interval : noisy_interval);
  if (stage.error < gain_in_stage * stage.error_at_gain)
  {
    stage.error_at_gain = stage.error;
    stage.last_gain = stage.n_steps;
  }
  // A sampled energy soon goes on falling by fitting its noise alone.
  const bool fits_noise =
      form == Form::ritz && options.training.is_sampled(task.domain) && !options.training.samples;
  const int patience = std::max(
      is_newton ? (source->varies() ? resampled_patience : (fits_noise ? noise_patience : newton_patience))
                : gradient_patience,
      stage.last_gain);
  stage.is_over = !has_moved || stage.n_steps > stage.last_gain + patience;
  return true;
}

bool Trainer::grow(const double target)
{
  const Stopwatch stopwatch(progress.seconds);
  constexpr double unresolved_error = 0.3;
  constexpr int few_parameters = 5000, futile_for_windows = 7, futile_for_nets = 3, densest_samples = 256,
                densest_rule = 4;
  const double error = stage.best_error;
  if (stage.best_parameters.size() > 0)
    network.parameters = stage.best_parameters;
  // Waves gain nothing until they are resolved. A nonlinear problem may have no solution to resolve.
  const bool may_be_unresolved = choice.is_linear() && best_progress.error > unresolved_error &&
                                 (task.system.has_energy || network.parameters.size() < few_parameters);
  n_futile_stages = error < gain_by_stage * error_at_last_gain || may_be_unresolved ? 0 : n_futile_stages + 1;
  error_at_last_gain = n_futile_stages == 0 ? error : error_at_last_gain;
  if (n_futile_stages >= (choice.is_linear() ? futile_for_windows : futile_for_nets))
  {
    obstacle = choice.is_linear() ? "The error has stopped falling: it is at the level of rounding, of the "
                                    "quadrature, or of the evidence. Loosen Tolerance, or try the other form."
                                  : "The error has stopped falling. Try a windowed network, another width or "
                                    "seed, or a looser Tolerance.";
    return false;
  }

  // More points help for as long as they did last time; otherwise the space is too small.
  const bool is_sampled = options.training.is_sampled(task.domain);
  const bool may_add_points = (is_sampled ? !options.training.samples : !choice.is_linear()) &&
                              density < (is_sampled ? densest_samples : densest_rule);
  const bool has_gained = error < gain_in_stage * error_before_growth;
  const bool points_first = may_add_points && (choice.is_linear() ? added_points_last == has_gained
                                                                  : !added_points_last || has_gained);
  std::optional<Network> larger;
  if (!points_first)
    larger = choice.larger(network, choice.is_linear() ? task.gauss_points(network.partitions()) : Batches(),
                           error, target);
  if (!larger && !may_add_points)
  {
    obstacle = "The network cannot grow any further. Leave its size automatic, choose a larger one, or "
               "loosen Tolerance.";
    return false;
  }
  added_points_last = !larger;
  error_before_growth = error;
  if (larger)
    network = std::move(*larger);
  else
    density *= is_sampled && form == Form::ritz ? 4 : 2;
  objective.reset();
  stage = {};
  return true;
}

bool Trainer::advance(const double target)
try
{
  if (stage.is_over && !grow(target))
    return false;
  const bool went_on = solves_directly() ? solve_linear() : descend(target);
  options.on_progress(progress);
  options.on_checkpoint([this] { return save(); });
  return went_on;
}
catch (const TooLarge &error)
{
  if (!std::isfinite(best_progress.error))
    throw;
  obstacle = std::format("The network cannot grow any further: {}.", error.what());
  return false;
}

bool Trainer::train_until(const double target)
{
  if (!std::exchange(has_started, true) && choice.has_saved() && options.training.iterations != 0)
    resume();
  state_at_end.reset();
  while (best_progress.error > target && may_go_on())
    if (!advance(target))
      break;
  if (!history.empty() && std::isnan(history.back().error) && stage.n_steps > 0)
  {
    state_at_end = std::make_shared<nlohmann::json>(state());
    judge();
  }
  return best_progress.error <= target;
}

void Trainer::describe(Summary &summary) const
{
  std::vector<Index> widths = best_network.space().widths();
  for (int region = 1; region < best_network.spaces.size() && choice.is_linear(); ++region)
    widths.push_back(best_network.space(region).widths()[0]);
  summary.network = {name_of(choice.type), best_network.parameters.size(), widths,
                     choice.is_linear() ? name_of(WindowKind::boxes) : ""};
  summary.training = {name_of(form), name_of(optimizer_type), progress.iteration, best_progress.loss};
  summary.seconds["training"] = progress.seconds;
}

Summary train_and_assess(Trainer &trainer, const double tolerance,
                         const std::function<Summary(const Network &)> &assess)
{
  // The estimate that steers is not always the evidence that decides. Where they differ, the target is
  // lowered.
  constexpr double least_share = 0.1;
  double target = tolerance, shortfall_before = INFINITY;
  for (;;)
  {
    const bool has_reached = trainer.train_until(target);
    Summary summary = assess(trainer.best());
    const double shortfall = summary.shortfall();
    if (summary.status == Status::not_met && has_reached && shortfall > 1 &&
        shortfall < gain_by_stage * shortfall_before)
    {
      target = trainer.best_error() * std::max(gain_in_stage / shortfall, least_share);
      shortfall_before = shortfall;
      continue;
    }
    trainer.describe(summary);
    if (summary.status == Status::not_met && !trainer.obstacle.empty())
      summary.notes.push_back(trainer.obstacle);
    else if (summary.status == Status::not_met && shortfall > 1)
      summary.notes.emplace_back("More training does not lower the figure: the evidence is too coarse for "
                                 "this tolerance. Loosen Tolerance.");
    return summary;
  }
}
} // namespace dealnn
