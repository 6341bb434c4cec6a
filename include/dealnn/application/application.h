// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <dealnn/driver/solve.h>
#include <dealnn/formula/parser.h>
#include <dealnn/output/field_plots.h>
#include <dealnn/output/report.h>

#include <nlohmann/json.hpp>

#include <deque>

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

  /// Prints what was understood of a system, solves it, and makes its results and pictures.
  Outcome outcome_of(const System &system);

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

/// The program for a subclass of System, with all keys, networks and files. Its constructor takes a Geometry,
/// a `Problem` and the tolerance. That struct has `constants`, `keys` for the section `Equation`, and a deque
/// `boundaries` and perhaps `materials`, whose entries have `names` and `keys`.
template<typename Equation>
class SolverApplication : public Application
{
public:
  SolverApplication(std::string name, std::string purpose, typename Equation::Problem given = {})
    : Application(std::move(name), std::move(purpose)), problem(std::move(given))
  {
    const auto opener = [this](auto &sections)
    {
      return [this, &sections](const std::string &names)
      {
        sections.emplace_back().names = names;
        return sections.back().keys(bind);
      };
    };
    if constexpr (requires { problem.materials; })
      parameters.add_family("Material", opener(problem.materials));
    add_solver_sections(problem.constants, problem.keys(bind), opener(problem.boundaries));
  }

protected:
  Outcome run() override { return outcome_of(Equation(prepare_solver(), problem, options.tolerance)); }

  typename Equation::Problem problem;
};
} // namespace dealnn
