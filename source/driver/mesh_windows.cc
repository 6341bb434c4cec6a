// SPDX-License-Identifier: LGPL-2.1-or-later

#include "runs.h"

#include <dealnn/algebra/memory.h>
#include <dealnn/driver/mesh_windows.h>
#include <dealnn/driver/network_choice.h>
#include <dealnn/onnx/mesh_export.h>
#include <dealnn/reference/element_file.h>
#include <dealnn/reference/grading.h>

#include <nlohmann/json.hpp>

namespace dealnn
{
namespace
{
using Json = nlohmann::json;

int automatic_degree(const Elements &elements, const double tolerance)
{
  constexpr double many_unknowns =
      5e5; // In the reference. The given cells are then so fine that a lower degree is cheaper.
  constexpr int least_degree = 3, on_tetrahedra = 5, on_hexahedra = 4;
  const Mesh &mesh = *elements.system.domain.mesh();
  int degree = std::clamp(static_cast<int>(std::lround(0.9 - std::log10(tolerance))), least_degree,
                          mesh.dimension() < 3 ? max_mesh_degree
                                               : (mesh.unit().is_simplex ? on_tetrahedra : on_hexahedra));
  while (degree > 1 &&
         ((degree > 2 && mesh.n_refined_cells() * elements.cost(degree + 1, 0) > many_unknowns) ||
          2 * mesh.n_refined_cells() > static_cast<double>(elements.capacity(degree + 1))))
    --degree;
  return degree;
}

std::shared_ptr<const ElementField> galerkin_on(const ElementMesh &mesh, const int degree, const Judge &judge,
                                                const ElementField *guess = nullptr)
{
  return judge.elements->solve(mesh, degree, 0, judge.options.tolerance, guess).last();
}

Summary assess_elements(const ElementField &field, Judge &judge, const bool is_galerkin)
{
  return judge.assess(
      {.field = field, .partitions = Partition(judge.system.domain.box(), 1), .is_galerkin = is_galerkin});
}

class MeshTrainer
{
public:
  MeshTrainer(Judge &judge, const Options &options)
    : system(judge.system), options(options), judge(judge),
      degree(options.network.degree.value_or(automatic_degree(*judge.elements, options.tolerance))),
      caution(system.has_kinks_or_corners() ? caution_if_singular : caution_if_smooth)
  {
    if (!system.has_energy || (!judge.is_bounded() && system.exact.empty() && !system.has_infinite_energy))
      caution = caution_without_bound;
  }

  void start()
  {
    const ElementMesh mesh = first_elements(system.domain);
    if (mesh.size() > most_elements())
      throw TooLarge(
          std::format("{} elements of degree {} do not fit in the memory; use a coarser mesh, a lower "
                      "Network/Degree, or more machines",
                      mesh.size(), degree));
    if (options.training.iterations != 0)
      return train_on(mesh);
    network =
        std::make_shared<ElementField>(mesh, degree,
                                       Matrix::Constant(system.n_components() * mesh.unit().n_nodes(degree),
                                                        mesh.size(), system.lead().offset));
    compare(galerkin_on(mesh, degree, judge));
  }

  void resume(const Json &saved)
  {
    network = element_field_from_json(saved, system.domain, system.n_components());
    require(options.network.degree.value_or(network->degree) == network->degree,
            std::format("it has degree {}", network->degree));
    degree = network->degree;
    compare(network);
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
      compare(galerkin_on(network->mesh, degree, judge));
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

  Index most_elements() const { return judge.elements->capacity(degree + 1); }

  double distance() const
  {
    Errors errors = reference.errors;
    errors["l2"] *= caution_without_bound / caution_if_singular;
    return leading(system, errors) / 2;
  }

  std::string reason_to_stop() const { return options.reason_to_stop(progress.iteration - first_iteration); }

  double estimate() const { return caution * distance(); }

  void compare(const History &galerkin)
  {
    const Stopwatch stopwatch(reference_seconds);
    reference = judge.elements->above(galerkin, options.tolerance);
  }

  void train_on(const ElementMesh &mesh, const bool has_guess = true)
  {
    reference.matrix.reset();
    std::shared_ptr<const ElementField> trained;
    {
      const Stopwatch stopwatch(progress.seconds);
      trained = galerkin_on(mesh, degree, judge, has_guess ? network.get() : nullptr);
    }
    compare(trained);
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
    constexpr double gain = 0.9, unresolved = 0.1, rounding = 1e-13, least_share = 0.1, most_share = 0.9;
    constexpr int most_futile = 4;
    n_futile = distance() < gain * distance_at_last_gain || distance() > unresolved ? 0 : n_futile + 1;
    distance_at_last_gain = n_futile == 0 ? distance() : distance_at_last_gain;
    if (n_futile > most_futile || distance() < rounding)
      return "The error has stopped falling: it is at the level of rounding or of the quadrature. Loosen "
             "Tolerance.";
    const bool has_bound =
        was_assessed && judge.bound && judge.bound->indicator->mesh.topology == network->mesh.topology;
    std::optional<ElementMesh> finer;
    {
      const Stopwatch stopwatch(progress.seconds);
      const double share = (1 - std::pow(aim * options.tolerance / estimate(), 2)) / gain_of_refining;
      finer = graded(system, network->mesh, has_bound ? judge.bound->squares : reference.indicators,
                     std::clamp(share, least_share, most_share), most_elements());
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
    return assess_elements(*network, judge, progress.iteration > 0);
  }

  Index n_parameters() const
  {
    return system.n_components() * network->mesh.topology->number(degree).expansion.cols();
  }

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
    summary.training = {name_of(system.has_energy ? Form::ritz : Form::galerkin),
                        name_of(OptimizerType::gauss_newton), progress.iteration,
                        system.has_energy ? summary.energy.value_or(NAN) : NAN};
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

  const System &system;
  const Options &options;
  Judge &judge;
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

Solution solve_with_mesh_windows(Judge &judge, const Options &options, const Json *saved)
{
  const System &system = judge.system;
  if (system.is_unsteady() || system.has_multiplier())
    throw InputError(saved != nullptr ? "Network/File" : "Network/Windows",
                     "this equation's windows are boxes");
  if (system.domain.mesh() == nullptr)
    throw InputError("Network/Windows", "there is no mesh above dimension 3");
  options.network.check(options.network.type.value_or(NetworkType::windowed));
  options.training.check(system.domain);
  if (const std::string key = key_for_boxes(system.has_energy, options); !key.empty())
    throw InputError(key,
                     "windows that follow the mesh are found by one linear solve, and take no such setting");
  require_within("Network/Degree", options.network.degree.value_or(1), {1, max_mesh_degree});

  MeshTrainer trainer(judge, options);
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

Summary assess_on_its_elements(const ElementField &field, Judge &judge)
{
  const Stopwatch stopwatch;
  Reference reference =
      judge.elements->above(galerkin_on(field.mesh, field.degree, judge), judge.options.tolerance);
  judge.adopt(std::move(reference), stopwatch.seconds());
  return assess_elements(field, judge, false);
}
} // namespace dealnn
