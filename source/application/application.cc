// SPDX-License-Identifier: LGPL-2.1-or-later

#include "mpi_session.h"

#include <dealnn/algebra/memory.h>
#include <dealnn/application/application.h>
#include <dealnn/output/result_plots.h>

#include <dealnn/algebra/dense.h>
#include <dealnn/onnx/export.h>
#include <dealnn/output/pictures.h>
#include <dealnn/output/results.h>

#include <CLI/CLI.hpp>
#include <malloc.h>

#include <tbb/global_control.h>

#include <unistd.h>

#include <csignal>
#include <iostream>
#include <regex>

namespace dealnn
{
namespace
{
volatile std::sig_atomic_t interrupted = 0;

/// A second Ctrl-C ends the program at once.
void on_interrupt(const int signal)
{
  interrupted = 1;
  std::signal(signal, SIG_DFL);
}

} // namespace

Application::Application(std::string name, std::string purpose)
  : bind([this](const std::string &text) { return parse_number(text, constants); }), name(std::move(name)),
    purpose(std::move(purpose))
{
}

Key Application::constants_key(std::string &text)
{
  Key key = bind("Constants", text, "Named numbers for every formula, as in: k = 52, h = 750.");
  key.assign = [this, &text](const std::string &typed) { constants = parse_constants(text = typed); };
  key.merge = merged_constants;
  return key;
}

Application::Outcome Application::outcome_of(const System &system)
{
  std::cout << (understood = describe(system)) << std::flush;
  const Solution solution = solve(system, options);
  Files pictures = picture_files(system, solution);
  pictures["history.csv"] = history_csv(solution.history);
  if (solution.to_onnx && this_rank() == 0)
    pictures["network.onnx"] = solution.to_onnx(pictures["network.json"] = solution.save().dump());
  else if (solution.save && this_rank() == 0)
    pictures.merge(network_files(solution.save()));
  return {to_json(solution.summary),
          std::move(pictures),
          comparison_table(solution.summary) + construction_table(solution.summary),
          verdict(solution.summary),
          field_plots(system.domain, columns_of(system, solution, system.end_time)),
          solution.history};
}

Files Application::network_files(const nlohmann::json &network)
{
  return {{"network.json", network.dump()}, {"network.onnx", to_onnx(network)}};
}

Key Application::directory_key()
{
  return bind("Directory", directory,
              "Where the results go, relative to this file. Empty is output/<case name>.");
}

void Application::add_solver_sections(std::string &constants_text, const Keys &equation,
                                      std::function<Keys(const std::string &)> boundary)
{
  Keys top = options.keys(bind);
  top.insert(top.begin(), constants_key(constants_text));
  parameters.add_section("", top);
  parameters.add_section("Domain", geometry.keys(bind));
  parameters.add_section("Equation", equation);
  parameters.add_family("Boundary", std::move(boundary));
  parameters.add_section("Network", options.network.keys(bind));
  parameters.add_section("Training", options.training.keys(bind));
  parameters.add_section("Construction", options.construction.keys(bind));
  parameters.add_section(
      "Reference", {bind("Enabled", options.use_reference, "Solve the problem by finite elements too.")});
  parameters.add_section("Bound",
                         {bind("Enabled", options.use_bound, "Compute the guaranteed error bound.")});
  Key points = bind("Probes", probes, "Points at which to report values, as in: 0.6, 0.2; 0.3, 0.3.");
  points.assign = [this](const std::string &typed)
  { options.probes = parse_rows(probes = typed, constants); };
  parameters.add_section("Output", {directory_key(), points});
}

Geometry Application::prepare_solver()
{
  options.check();
  options = with_clock(options);
  if (!options.network.file.empty())
    options.network.file = case_file.parent_path() / options.network.file;
  std::signal(SIGINT, on_interrupt);
  options.should_stop = [] { return interrupted != 0; };
  // Every two seconds, or less often where writing would take more than a twentieth of the time.
  options.on_checkpoint =
      [this, due = std::chrono::steady_clock::now() + std::chrono::seconds(2)](const auto &contents) mutable
  {
    const auto start = std::chrono::steady_clock::now();
    if (start < due || this_rank() > 0)
      return;
    if (std::error_code ignored;
        !has_checkpoint &&
        !std::filesystem::equivalent(options.network.file, folder / "checkpoint.json", ignored))
      set_aside(folder / "checkpoint.json");
    write_files(folder, {{"checkpoint.json", contents().dump()}});
    has_checkpoint = true;
    due = start + std::chrono::seconds(2) + 20 * (std::chrono::steady_clock::now() - start);
  };
  options.on_progress = [this, error = double(NAN)](const Progress &progress) mutable
  {
    error = std::isnan(progress.error) ? error : progress.error;
    show_progress(std::format("iteration {}, {} parameters, {}error {:.2g}, {:.1f} s", progress.iteration,
                              progress.parameters,
                              std::isnan(progress.loss) ? "" : std::format("loss {:.6g}, ", progress.loss),
                              error, progress.seconds));
  };
  return make_geometry(geometry, case_file.parent_path());
}

void Application::show_progress(const std::string &line)
{
  const auto now = std::chrono::steady_clock::now();
  if (isatty(STDOUT_FILENO) == 0)
  {
    // A log gets a line now and then.
    if (now - last_logged >= std::chrono::seconds(10))
    {
      last_logged = now;
      std::cout << line << '\n' << std::flush;
    }
    return;
  }
  if (last_shown && now - *last_shown < std::chrono::milliseconds(100))
    return;
  last_shown = now;
  std::cout << "\r\x1B[K" << line << std::flush;
}

void Application::clear_progress()
{
  if (std::exchange(last_shown, std::nullopt))
    std::cout << "\r\x1B[K" << std::flush;
}

int Application::execute(const std::vector<std::string> &overrides, const std::string &output)
{
  const Stopwatch stopwatch;
  parameters.read(case_file, overrides);
  const std::filesystem::path own_folder =
      case_file.parent_path() /
      (directory.empty() ? "output" / case_file.stem() : std::filesystem::path(directory));
  folder = output.empty() ? own_folder : std::filesystem::path(output);
  on_first_rank([&] { require_writable(folder); });

  Outcome outcome = run();
  clear_progress();
  nlohmann::json &result = outcome.result;
  result.update({{"format", 1}, {"version", version()}});
  for (const auto &[section, values] : parameters.values())
    (section.empty() ? result["parameters"] : result["parameters"][section]).update(values);
  result["seconds"]["total"] = stopwatch.seconds();
  result["ranks"] = n_ranks();
  on_first_rank([&] { write(outcome); });
  std::cout << "Results: " << folder.string() << "\n" << outcome.table << outcome.verdict << std::flush;
  return result["status"] == name_of(Status::not_met) ? 2 : 0;
}

void Application::write(Outcome &outcome)
{
  Report report{std::format("{}: {}", name, case_file.filename().string()), understood, outcome.table,
                outcome.verdict, result_plots(outcome.result, outcome.history)};
  report.plots.insert(report.plots.begin(), outcome.plots.begin(), outcome.plots.end());
  outcome.files["report.html"] = to_html(report, outcome.result);
  outcome.files["result.json"] =
      outcome.result.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
  // An empty file is removed, so that users cannot open an earlier run's pieces or instants with these.
  const std::regex picture(R"(solution(-\d\d)?(\.\d+)?\.(vtu|pvtu|pvd))");
  for (std::error_code ignored; const auto &entry : std::filesystem::directory_iterator(folder, ignored))
    if (entry.is_regular_file() && std::regex_match(entry.path().filename().string(), picture))
      outcome.files.try_emplace(entry.path().filename());
  write_files(folder, outcome.files);
  if (has_checkpoint)
    std::filesystem::remove(folder / "checkpoint.json");
}

int Application::main(const int argc, char **argv)
{
  // Freed memory is kept for the next solve: mapping fresh pages took a fifth of a large run.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
  const MpiSession mpi;

  std::vector<std::string> overrides;
  std::string output;
  int n_threads = MpiSession::default_threads();
  bool prints_parameters = false;
  CLI::App command(purpose, name);
  command.add_option("case", case_file, "The parameter file");
  command.add_option("--output", output, "The folder for the results");
  command.add_option("--set", overrides, "Override a key: 'Section/Key=value'")->allow_extra_args(false);
  command.add_option("--threads", n_threads, "The number of threads of each MPI rank")
      ->check(CLI::Range(1, 4096));
  command.add_flag("--print-parameters", prints_parameters,
                   "Print a commented parameter file with all defaults");
  command.set_version_flag("--version", name + " " + version());
  std::optional<std::string> message;
  try
  {
    command.parse(argc, argv);
    if (prints_parameters)
    {
      parameters.open_examples();
      std::cout << parameters.print();
      return 0;
    }
    if (case_file.empty())
      throw InputError("name a parameter file; --help says more");

    const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, n_threads);
    const BlasThreads serial_blas(1);
    return execute(overrides, output);
  }
  catch (const CLI::Success &request)
  {
    return command.exit(request);
  }
  catch (const InputError &error)
  {
    message = parameters.locate(error);
  }
  catch (const std::bad_alloc &)
  {
    message = "out of memory; use a smaller network or mesh, or a looser Tolerance";
  }
  catch (const FailedElsewhere &)
  {
    message.reset();
  }
  catch (const std::exception &error)
  {
    message = error.what();
  }
  clear_progress();
  mpi.fail(message ? std::optional(name + ": " + *message) : std::nullopt);
  return 1;
}
} // namespace dealnn
