// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/driver/network_choice.h>
#include <dealnn/driver/point_source.h>

namespace dealnn
{
/// The loop of training, judging and growing. Which network comes out depends on iterations alone, never on
/// the clock, unless the time limit ends it.
class Trainer
{
public:
  Trainer(Task &task, const Options &options);

  /// Trains on until the task's estimate is at most `target`. False if it had to stop before: see `obstacle`.
  bool train_until(double target);

  /// The network with the least estimate so far.
  const Network &best() const { return best_network; }
  double best_error() const { return best_progress.error; }

  Form chosen_form() const { return form; }

  /// Fills in the network, the training and its seconds.
  void describe(Summary &summary) const;

  /// The contents of network.json: the best network, and all that a later run needs to go on exactly.
  nlohmann::json save();

  std::vector<Progress> history;
  std::string obstacle;

private:
  /// Sets up the points and the optimizer for the present network.
  void prepare();
  bool solves_directly() const { return choice.is_linear() && optimizer_type == OptimizerType::gauss_newton; }
  void archive(Archive &state);
  nlohmann::json state();
  void resume();
  bool may_go_on();
  bool advance(double target);
  bool solve_linear();
  bool descend(double target);
  bool grow(double target);
  double judge();
  void record(double loss);

  Task &task;
  const Options &options;
  NetworkChoice choice;
  Network network, best_network;
  Form form;
  OptimizerType optimizer_type;

  std::optional<PointSource> source;
  std::optional<Objective> objective, metric;
  std::unique_ptr<Optimizer> optimizer;
  /// Multiples of the first number of points, and of the first Nitsche penalty.
  int density = 1;
  double stiffening = 1;

  /// How training in the present space, on the present points, has gone.
  struct Stage
  {
    int n_steps = 0, next_judging = 0, last_gain = 0;
    double best_error = INFINITY, error_at_gain = INFINITY, error = INFINITY, judged_loss = INFINITY;
    Vector best_parameters;
    bool is_over = false;
  } stage;
  double error_before_growth = INFINITY, error_at_last_gain = INFINITY;
  bool added_points_last = false;
  int n_futile_stages = 0;

  Progress progress, best_progress;
  int first_iteration = 0;
  bool has_started = false;
  /// Of the parameters, for the optimizers that do not find their own.
  Vector scales;
  /// From before the last network was judged out of turn.
  std::shared_ptr<const nlohmann::json> state_at_end;
};

/// Trains until an assessment says that the tolerance is met, or nothing more can be done.
Summary train_and_assess(Trainer &trainer, double tolerance,
                         const std::function<Summary(const Network &)> &assess);
} // namespace dealnn
