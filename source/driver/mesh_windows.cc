// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/memory.h>
#include <dealnn/driver/audit.h>
#include <dealnn/driver/mesh_windows.h>
#include <dealnn/driver/network_choice.h>
#include <dealnn/onnx/import.h>
#include <dealnn/onnx/mesh_export.h>
#include <dealnn/parameters/text.h>
#include <dealnn/reference/element_file.h>
#include <dealnn/reference/grading.h>

#include <nlohmann/json.hpp>

namespace dealnn
{
namespace
{
using Json = nlohmann::json;

/// The first key that asks for something that only boxes offer. Empty if there is none.
std::string key_for_boxes(const bool has_term, const Options &options)
{
  const TrainingOptions &training = options.training;
  const Form own_form = has_term ? Form::galerkin : Form::ritz;
  for (const auto &[key, is_set] : std::initializer_list<std::pair<const char *, bool>>{
           {"Network/Windows", options.network.windows || options.network.window_kind == WindowKind::boxes},
           {"Network/Step", options.network.step.has_value()},
           {"Training/Form", training.form.value_or(own_form) != own_form},
           {"Training/Optimizer",
            training.optimizer.value_or(OptimizerType::gauss_newton) != OptimizerType::gauss_newton},
           {training.samples ? "Training/Samples" : "Training/Quadrature",
            training.quadrature.value_or(training.samples ? Quadrature::sobol : Quadrature::mesh) !=
                Quadrature::mesh}})
    if (is_set)
      return key;
  return "";
}

/// Whether the options ask for windows on the mesh, or leave the choice free.
bool allows_mesh_windows(const bool has_term, const Options &options)
{
  const NetworkOptions &wanted = options.network;
  return wanted.window_kind == WindowKind::mesh ||
         (wanted.type.value_or(NetworkType::windowed) == NetworkType::windowed && !wanted.degree &&
          key_for_boxes(has_term, options).empty());
}

int automatic_degree(const PoissonEquation &equation, const double tolerance)
{
  // Beyond this many unknowns in the reference, the given cells are so fine that a lower degree is cheaper.
  constexpr double many_unknowns = 5e5;
  const Mesh &mesh = *equation.domain.mesh();
  const UnitCell unit = mesh.unit();
  const double n_cells =
      std::ldexp(static_cast<double>(mesh.cells.size()), unit.dimension * mesh.refinements);
  int degree = std::clamp(static_cast<int>(std::lround(0.9 - std::log10(tolerance))), 3,
                          unit.dimension < 3 ? max_mesh_degree : (unit.is_simplex ? 5 : 4));
  while (degree > 1 &&
         ((degree > 2 && n_cells * unit.unknowns_per_element(degree + 1) > many_unknowns) ||
          2 * n_cells > static_cast<double>(elements_in_memory(mesh, degree + 1, equation.has_term()))))
    --degree;
  return degree;
}

class MeshTrainer
{
public:
  MeshTrainer(const PoissonEquation &equation, const Options &options, PoissonJudge &judge)
    : equation(equation), options(options), judge(judge),
      degree(options.network.degree.value_or(automatic_degree(equation, options.tolerance))),
      caution(equation.has_kinks_or_corners() ? caution_if_singular : caution_if_smooth)
  {
    if (equation.has_term() || (!options.use_bound && !equation.exact))
      caution = caution_without_bound;
  }

  void start()
  {
    const ElementMesh mesh = first_elements(equation.domain);
    if (mesh.size() > most_elements())
      throw TooLarge(
          std::format("{} elements of degree {} do not fit in the memory; use a coarser mesh, a lower "
                      "Network/Degree, or more machines",
                      mesh.size(), degree));
    if (options.training.iterations != 0)
      return train_on(mesh);
    network = std::make_shared<ElementField>(
        mesh, degree, Matrix::Constant(mesh.unit().n_nodes(degree), mesh.size(), equation.offset));
    compare(*solve_on(equation, mesh, degree, options.tolerance, nullptr));
  }

  void resume(const Json &saved)
  {
    network = element_field_from_json(saved, equation.domain);
    require(options.network.degree.value_or(network->degree) == network->degree,
            std::format("it has degree {}", network->degree));
    degree = network->degree;
    compare(*network);
    // The state belongs to the problem for which the saved network has the error that it had then.
    const Json state =
        saved.contains("training") && saved["training"].is_array() && !saved["training"].empty()
            ? saved["training"][0]
            : Json();
    const auto number = [&](const char *name)
    { return state.contains(name) && state[name].is_number() ? state[name].get<double>() : NAN; };
    if (std::abs(distance() / number("check") - 1) < 1e-3 && number("caution") > 0 &&
        std::abs(number("iteration")) < 1e6)
    {
      caution = number("caution");
      first_iteration = progress.iteration = static_cast<int>(number("iteration"));
    }
    else if (options.training.iterations == 0)
      compare(*solve_on(equation, network->mesh, degree, options.tolerance, nullptr));
    else
      train_on(network->mesh, false);
  }

  Solution finish()
  {
    std::optional<Summary> summary;
    std::string obstacle;
    for (;;)
    {
      summary.reset();
      if (estimate() <= options.tolerance)
      {
        summary = assess();
        if (summary->status == Status::met || !(summary->shortfall() > 1))
          break;
        caution *= summary->shortfall() * options.tolerance / estimate();
      }
      obstacle = reason_to_stop();
      if (obstacle.empty())
        obstacle = grow(summary.has_value());
      if (!obstacle.empty())
        break;
    }
    return solution_with(summary ? *summary : assess(), obstacle);
  }

private:
  /// The verdict's figure over the distance to the reference, until an assessment shows it. At a singularity
  /// one more degree removes only half the squared error, and the flux has an error of its own.
  static constexpr double caution_if_smooth = 1.2, caution_if_singular = 1.5, caution_without_bound = 3;
  /// Refinement aims at this share of the tolerance, since a second assessment costs more than a few
  /// elements.
  static constexpr double aim = 0.88;
  /// Refining elements at a singularity removes about this share of their squared error.
  static constexpr double gain_of_refining = 0.7;

  Index most_elements() const
  {
    return elements_in_memory(*equation.domain.mesh(), degree + 1, equation.has_term());
  }

  double distance() const
  {
    return std::max(equation.has_infinite_energy ? 0 : reference.energy_error,
                    reference.l2_error * caution_without_bound / caution_if_singular) /
           2;
  }

  std::string reason_to_stop() const { return options.reason_to_stop(progress.iteration - first_iteration); }

  double estimate() const { return caution * distance(); }

  void compare(const ElementField &galerkin)
  {
    const Stopwatch stopwatch(reference_seconds);
    reference = reference_above(equation, galerkin, options.tolerance);
  }

  void train_on(const ElementMesh &mesh, const bool has_guess = true)
  {
    reference.system.reset();
    std::shared_ptr<const ElementField> trained;
    {
      const Stopwatch stopwatch(progress.seconds);
      trained = solve_on(equation, mesh, degree, options.tolerance, has_guess ? network.get() : nullptr);
    }
    compare(*trained);
    network = trained;
    progress = {progress.iteration + 1, progress.seconds, n_parameters(), NAN, estimate()};
    history.push_back(progress);
    options.on_progress(progress);
    options.on_checkpoint([this] { return saver()(); });
  }

  /// Returns what kept it from growing, if anything did.
  std::string grow(const bool was_assessed)
  try
  {
    n_futile = distance() < 0.9 * distance_at_last_gain || distance() > 0.1 ? 0 : n_futile + 1;
    distance_at_last_gain = n_futile == 0 ? distance() : distance_at_last_gain;
    if (n_futile > 4 || distance() < 1e-13)
      return "The error has stopped falling: it is at the level of rounding or of the quadrature. Loosen "
             "Tolerance.";
    const bool has_bound =
        was_assessed && judge.bound && judge.bound->indicator->mesh.topology == network->mesh.topology;
    std::optional<ElementMesh> finer;
    {
      const Stopwatch stopwatch(progress.seconds);
      const double share = (1 - std::pow(aim * options.tolerance / estimate(), 2)) / gain_of_refining;
      finer = graded(equation, network->mesh, has_bound ? judge.bound->squares : reference.indicators,
                     std::clamp(share, 0.1, 0.9), most_elements());
    }
    if (!finer)
      return "The mesh cannot be refined any further in this memory. Loosen Tolerance, or use more machines.";
    const Abortable abortable([this] { return options.ends_training(); });
    train_on(*finer);
    return "";
  }
  catch (const std::domain_error &error)
  {
    const std::string reason = reason_to_stop();
    return reason.empty() ? std::format("The network cannot grow any further: {}.", error.what()) : reason;
  }

  Summary assess()
  {
    judge.adopt(reference, reference_seconds);
    return judge.assess({*network, Partition(equation.domain.box(), 1)});
  }

  Index n_parameters() const { return network->mesh.topology->number(degree).expansion.cols(); }

  std::function<Json()> saver() const
  {
    return [field = network,
            state = Json{{"check", distance()}, {"caution", caution}, {"iteration", progress.iteration}}]
    {
      Json file = to_json(*field);
      file["training"].push_back(state);
      return file;
    };
  }

  Solution solution_with(Summary summary, const std::string &obstacle) const
  {
    if (summary.status == Status::not_met && !obstacle.empty())
      summary.notes.push_back(obstacle);
    summary.network = {name_of(NetworkType::windowed),
                       n_parameters(),
                       {network->mesh.topology->number(1).expansion.cols()},
                       name_of(WindowKind::mesh)};
    summary.training = {name_of(equation.has_term() ? Form::galerkin : Form::ritz),
                        name_of(OptimizerType::gauss_newton), progress.iteration,
                        equation.has_term() ? NAN : summary.energy.value_or(NAN)};
    summary.seconds["training"] = progress.seconds;
    Solution solution;
    solution.picture = solution.network = network;
    solution.summary = std::move(summary);
    solution.history = history;
    solution.elements = network->mesh.topology;
    solution.save = saver();
    solution.to_onnx = [field = network](const std::string &saved)
    { return to_onnx(*field->mesh.domain, *field->mesh.topology, field->degree, field->values, saved); };
    return solution;
  }

  const PoissonEquation &equation;
  const Options &options;
  PoissonJudge &judge;
  int degree;
  double caution;
  std::shared_ptr<const ElementField> network;
  Reference reference;
  Progress progress;
  std::vector<Progress> history;
  double reference_seconds = 0, distance_at_last_gain = INFINITY;
  int first_iteration = 0, n_futile = 0;
};
} // namespace

bool wants_fitted_mesh(const PoissonProblem &problem, const Options &options)
try
{
  if (options.network.file.empty())
    return allows_mesh_windows(problem.term != nullptr, options);
  return is_audit(options) ? !saved_network_in(read_file(options.network.file, max_model_bytes)).empty()
                           : has_mesh_windows(read_saved_network(options.network));
}
catch (const InputError &)
{
  // The run says what is wrong with the file, once the problem is checked.
  return false;
}

bool prefers_mesh_windows(const PoissonEquation &equation, const Options &options)
{
  // Below this, a smooth solution is cheaper in a few boxes of high degree.
  constexpr double tight_tolerance = 1e-4;
  // Above this, boxes that cut through hexahedra need too many points.
  constexpr std::size_t many_cells = 500;
  if (options.network.window_kind == WindowKind::mesh)
    return true;
  const Mesh *mesh = equation.domain.mesh();
  if (mesh == nullptr || equation.domain.shape() || !allows_mesh_windows(equation.has_term(), options))
    return false;
  if (equation.needs_mesh_windows ||
      (!equation.has_term() && (!equation.has_smooth_diffusion || equation.has_small_features)))
    return true;
  const bool is_simplex = mesh->unit().is_simplex;
  // Boxes get Newton's method started more surely, so they are kept where they are cheap.
  const auto is_rough = [&] { return !equation.has_term() && equation.has_kinks_or_corners(); };
  if (mesh->dimension() < 3)
    return is_simplex && is_rough();
  if (equation.domain.measure() > (1 - 1e-9) * mesh->box.volume())
    return (is_simplex && options.tolerance >= tight_tolerance) || is_rough();
  return is_simplex || mesh->cells.size() > many_cells || is_rough();
}

Solution solve_with_mesh_windows(const PoissonEquation &equation, const Options &options, PoissonJudge &judge,
                                 const Json *saved)
{
  if (equation.domain.mesh() == nullptr)
    throw InputError("Network/Windows", "there is no mesh above dimension 3");
  options.network.check(options.network.type.value_or(NetworkType::windowed));
  options.training.check(equation.domain);
  if (const std::string key = key_for_boxes(equation.has_term(), options); !key.empty())
    throw InputError(key,
                     "windows that follow the mesh are found by one linear solve, and take no such setting");
  require_within("Network/Degree", options.network.degree.value_or(1), {1, max_mesh_degree});

  MeshTrainer trainer(equation, options, judge);
  if (saved == nullptr)
    trainer.start();
  else
    try
    {
      require(options.network.type.value_or(NetworkType::windowed) == NetworkType::windowed,
              "its type is windowed");
      trainer.resume(*saved);
    }
    catch (const InputError &error)
    {
      throw unusable(options.network, error);
    }
  return trainer.finish();
}

Summary assess_on_its_elements(const PoissonEquation &equation, const ElementField &field,
                               PoissonJudge &judge)
{
  const Stopwatch stopwatch;
  Reference reference = reference_above(
      equation, *solve_on(equation, field.mesh, field.degree, judge.tolerance(), nullptr), judge.tolerance());
  judge.adopt(std::move(reference), stopwatch.seconds());
  return judge.assess({field, Partition(equation.domain.box(), 1)});
}
} // namespace dealnn
