// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/driver/poisson_run.h>
#include <dealnn/formula/parser.h>
#include <dealnn/output/files.h>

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
    std::string table;
  };

  /// The results of a solver, beside its pictures.
  static Outcome outcome_of(const Solution &solution, Files pictures);

  /// network.json and network.onnx.
  static Files network_files(const nlohmann::json &network);

  /// Called once the parameter file is read.
  virtual Outcome run() = 0;

  /// The keys `Constants` and `Output/Directory`, which the subclasses place in their sections.
  Key constants_key(std::string &text);
  Key directory_key();

  /// The sections that the solvers share, after their own.
  void add_solver_sections(Options &options);

  /// Passes on Ctrl-C, shows the progress, and makes the network's path relative to the parameter file.
  void connect(Options &options);

  /// Replaces the live line on a terminal, a few times a second at most.
  void show_progress(const std::string &line);

  Parameters parameters;
  Constants constants;
  KeyBinder bind;
  std::filesystem::path case_file;

private:
  int execute(const std::vector<std::string> &overrides, const std::string &output);
  void clear_progress();

  std::filesystem::path folder;
  bool has_checkpoint = false;
  std::string name, purpose, directory, probes;
  std::optional<std::chrono::steady_clock::time_point> last_shown;
};
} // namespace dealnn
