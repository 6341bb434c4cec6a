// SPDX-License-Identifier: LGPL-2.1-or-later

#include "application.h"

#include <dealnn/algebra/dense.h>
#include <dealnn/onnx/export.h>
#include <dealnn/output/results.h>

#include <CLI/CLI.hpp>
#include <mpi.h>
#include <tbb/global_control.h>
#include <tbb/info.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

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

/// Trilinos needs MPI even on one process.
struct MpiSession
{
  MpiSession()
  {
    // Without these, Open MPI spends a third of a second looking for networks.
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    setenv("OMPI_MCA_pml", "ob1", 0);
    setenv("OMPI_MCA_btl", "self,vader", 0);
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_size(MPI_COMM_WORLD, &n_ranks);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  }

  ~MpiSession() { MPI_Finalize(); }
  MpiSession(const MpiSession &) = delete;
  MpiSession &operator=(const MpiSession &) = delete;

  int n_ranks = 1, rank = 0;
};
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
  return key;
}

Application::Outcome Application::outcome_of(const Solution &solution, Files pictures)
{
  pictures["history.csv"] = history_csv(solution.history);
  if (solution.save)
    pictures.merge(network_files(solution.save()));
  return {to_json(solution.summary), std::move(pictures),
          comparison_table(solution.summary) + construction_table(solution.summary) +
              verdict(solution.summary)};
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

void Application::add_solver_sections(Options &options)
{
  parameters.add_section("Network", options.network.keys(bind));
  parameters.add_section("Training", options.training.keys(bind));
  parameters.add_section("Construction", options.construction.keys(bind));
  parameters.add_section(
      "Reference", {bind("Enabled", options.use_reference, "Solve the problem by finite elements too.")});
  parameters.add_section("Bound",
                         {bind("Enabled", options.use_bound, "Compute the guaranteed error bound.")});
  Key points = bind("Probes", probes, "Points at which to report values, as in: 0.6, 0.2; 0.3, 0.3.");
  points.assign = [this, &options](const std::string &typed)
  { options.probes = parse_rows(probes = typed, constants); };
  parameters.add_section("Output", {directory_key(), points});
}

void Application::connect(Options &options)
{
  options.check();
  if (!options.network.file.empty())
    options.network.file = case_file.parent_path() / options.network.file;
  std::signal(SIGINT, on_interrupt);
  options.should_stop = [] { return interrupted != 0; };
  // Every two seconds, or less often where writing would take more than a twentieth of the time.
  options.on_checkpoint =
      [this, due = std::chrono::steady_clock::now() + std::chrono::seconds(2)](const auto &contents) mutable
  {
    const auto start = std::chrono::steady_clock::now();
    if (start < due)
      return;
    write_files(folder, {{"checkpoint.json", contents().dump()}});
    has_checkpoint = true;
    due = start + std::chrono::seconds(2) + 20 * (std::chrono::steady_clock::now() - start);
  };
  options.on_progress = [this, error = double(NAN)](const Progress &progress) mutable
  {
    error = std::isnan(progress.error) ? error : progress.error;
    show_progress(fmt::format("iteration {}, {} parameters, loss {:.6g}, error {:.2g}, {:.1f} s",
                              progress.iteration, progress.parameters, progress.loss, error,
                              progress.seconds));
  };
}

void Application::show_progress(const std::string &line)
{
  const auto now = std::chrono::steady_clock::now();
  if (isatty(STDOUT_FILENO) == 0 || (last_shown && now - *last_shown < std::chrono::milliseconds(100)))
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
  require_writable(folder);

  Outcome outcome = run();
  clear_progress();
  nlohmann::json &result = outcome.result;
  result.update({{"format", 1}, {"version", version()}});
  for (const auto &[section, values] : parameters.values())
    (section.empty() ? result["parameters"] : result["parameters"][section]).update(values);
  result["seconds"]["total"] = stopwatch.seconds();
  outcome.files["result.json"] = result.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
  write_files(folder, outcome.files);
  if (has_checkpoint)
    std::filesystem::remove(folder / "checkpoint.json");
  std::cout << "Results: " << folder.string() << "\n" << outcome.table << std::flush;
  return result["status"] == name_of(Status::not_met) ? 2 : 0;
}

int Application::main(const int argc, char **argv)
{
  std::vector<std::string> overrides;
  std::string output;
  int n_threads = tbb::info::default_concurrency();
  bool prints_parameters = false;
  CLI::App command(purpose, name);
  command.add_option("case", case_file, "The parameter file");
  command.add_option("--output", output, "The folder for the results");
  command.add_option("--set", overrides, "Override a key: 'Section/Key=value'")->allow_extra_args(false);
  command.add_option("--threads", n_threads, "The number of threads")->check(CLI::Range(1, 4096));
  command.add_flag("--print-parameters", prints_parameters,
                   "Print a commented parameter file with all defaults");
  command.set_version_flag("--version", name + " " + version());
  std::string message;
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
    const MpiSession mpi;
    if (mpi.rank > 0)
      return 1;
    if (mpi.n_ranks > 1)
      throw InputError("it runs on one MPI rank only; use --threads");
    const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, n_threads);
    const SerialBlas serial_blas;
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
  catch (const std::exception &error)
  {
    message = error.what();
  }
  clear_progress();
  std::cerr << name << ": " << message << "\n";
  return 1;
}
} // namespace dealnn
