// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/driver/poisson_run.h>
#include <dealnn/formula/parser.h>
#include <dealnn/output/field_plots.h>
#include <dealnn/output/report.h>

#include <nlohmann/json.hpp>

namespace dealnn
{
/// What all executables share: the command line, the parameter file, signals, the progress line and the exit
/// status.
class Application
{
public:
  Application(std::string name, std::string purpose);
  virtual ~Application() = default;

  int main(int argc, char **argv);

protected:
  struct Outcome
  {
    /// The entries of result.json, with "status".
    nlohmann::json result;
    Files files;
    std::string table, verdict;
    std::vector<Plot> plots{};
    std::vector<Progress> history{};
  };

  /// The results of a solver, beside its pictures.
  static Outcome outcome_of(const Solution &solution, Files pictures, std::vector<Plot> plots);

  /// network.json and network.onnx.
  static Files network_files(const nlohmann::json &network);

  /// Called once the parameter file is read.
  virtual Outcome run() = 0;

  /// The keys `Constants` and `Output/Directory`, which the subclasses place in their sections.
  Key constants_key(std::string &text);
  Key directory_key();

  /// The sections of a solver, given the keys of its `Equation` and of each `Boundary`.
  void add_solver_sections(std::string &constants_text, const Keys &equation,
                           std::function<Keys(const std::string &names)> boundary);

  /// Connects the options to Ctrl-C, checkpoints and the progress line, and makes the geometry.
  Geometry prepare_solver();

  /// Prints what the run understood of its problem, and keeps it for the report.
  void announce(const std::string &problem);

  /// Replaces the live line on a terminal, a few times a second at most, or adds one to a log.
  void show_progress(const std::string &line);

  Parameters parameters;
  Constants constants;
  KeyBinder bind;
  Options options;

private:
  int execute(const std::vector<std::string> &overrides, const std::string &output);
  void clear_progress();

  void write(Outcome &outcome);

  GeometryOptions geometry;
  std::filesystem::path case_file, folder;
  bool has_checkpoint = false;
  std::string name, purpose, directory, probes, understood;
  std::optional<std::chrono::steady_clock::time_point> last_shown;
  std::chrono::steady_clock::time_point last_logged = std::chrono::steady_clock::now();
};
} // namespace dealnn
