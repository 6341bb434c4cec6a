// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/assessment/judge_options.h>
#include <dealnn/domain/domain.h>
#include <dealnn/form/term.h>
#include <dealnn/parameters/keys.h>
#include <dealnn/space/activation.h>
#include <dealnn/space/windowed.h>
#include <dealnn/theory/construction.h>
#include <dealnn/training/optimizer.h>

namespace dealnn
{
enum class NetworkType
{
  windowed,
  shallow,
  residual,
  dense,
  constructed
};

inline std::vector<std::string> choice_names(NetworkType /*tag*/)
{
  return {"windowed", "shallow", "residual", "dense", "constructed"};
}

enum class WindowKind
{
  boxes,
  mesh
};

inline std::vector<std::string> choice_names(WindowKind /*tag*/)
{
  return {"boxes", "mesh"};
}

/// The keys of the section `Network`. What is not set is chosen automatically.
struct NetworkOptions
{
  Keys keys(const KeyBinder &bind);

  /// Throws an InputError for a value past its limit, or a key that has no meaning for the type.
  void check(NetworkType chosen) const;

  std::optional<NetworkType> type;
  std::optional<int> width, depth;
  std::optional<Activation> activation;
  /// The key `Windows` sets one of these two.
  std::optional<WindowKind> window_kind;
  std::optional<int> windows;
  std::optional<int> degree;
  std::optional<Step> step;
  std::string file;
  /// Which of how many slabs of time to take from the file.
  std::pair<int, int> slab{0, 1};
  /// Where the slabs keep the file's text once it is read, since their checkpoints may replace the file.
  std::shared_ptr<std::string> kept_text;
};

/// The keys of the section `Training`.
struct TrainingOptions
{
  Keys keys(const KeyBinder &bind);
  void check(const Domain &domain) const;

  bool is_sampled(const Domain &domain) const
  {
    return quadrature.value_or(domain.mesh() != nullptr && !samples ? Quadrature::mesh : Quadrature::sobol) !=
           Quadrature::mesh;
  }

  std::optional<Form> form;
  std::optional<OptimizerType> optimizer;
  std::optional<int> iterations;
  std::optional<Quadrature> quadrature;
  std::optional<int> samples, boundary_samples, batch_size;
  std::optional<bool> resample;
};

/// One line of the training's history.
struct Progress
{
  int iteration = 0;
  double seconds = 0;
  Index parameters = 0;
  double loss = NAN;
  /// The estimate that steers the training, where it was taken.
  double error = NAN;
};

struct Options : JudgeOptions
{
  /// The keys of the top level but for the constants.
  Keys keys(const KeyBinder &bind);
  void check() const;

  /// Why training may not go on after so many iterations of this run. Empty if it may.
  std::string reason_to_stop(int iterations) const;
  /// Whether this rank wants to give up the iteration that is under way.
  bool ends_training() const { return is_due(training_share); }

  NetworkOptions network;
  TrainingOptions training;
  ConstructionOptions construction;
  /// Called after each iteration, with a function that returns the contents of a checkpoint.
  std::function<void(const std::function<nlohmann::json()> &)> on_checkpoint = [](const auto &) {};
  /// Called after each iteration.
  std::function<void(const Progress &)> on_progress = [](const Progress &) {};
};
} // namespace dealnn
