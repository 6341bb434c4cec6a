// SPDX-License-Identifier: LGPL-2.1-or-later

#include "runs.h"

#include <dealnn/driver/mesh_windows.h>
#include <dealnn/driver/network_choice.h>
#include <dealnn/onnx/mesh_export.h>
#include <dealnn/parameters/text.h>
#include <dealnn/reference/element_file.h>

#include <nlohmann/json.hpp>

namespace dealnn
{
namespace
{
/// Whether the options ask for windows on the mesh, or leave the choice free.
bool allows_mesh_windows(const bool has_energy, const Options &options)
{
  const NetworkOptions &wanted = options.network;
  return wanted.window_kind == WindowKind::mesh ||
         (wanted.type.value_or(NetworkType::windowed) == NetworkType::windowed && !wanted.degree &&
          key_for_boxes(has_energy, options).empty());
}
} // namespace

std::string key_for_boxes(const bool has_energy, const Options &options)
{
  const TrainingOptions &training = options.training;
  const Form own_form = has_energy ? Form::ritz : Form::galerkin;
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

bool may_get_mesh_windows(const bool has_energy, const Options &options)
try
{
  if (options.network.file.empty())
    return allows_mesh_windows(has_energy, options);
  return is_audit(options) ? !saved_network_in(read_file(options.network.file, max_model_bytes)).empty()
                           : has_mesh_windows(read_saved_network(options.network));
}
catch (const InputError &)
{
  // The run says what is wrong with the file, once the problem is checked.
  return false;
}

bool prefers_mesh_windows(const System &system, const Options &options)
{
  // Below this, a smooth solution is cheaper in a few boxes of high degree.
  constexpr double tight_tolerance = 1e-4;
  // Above this, boxes that cut through hexahedra need too many points.
  constexpr std::size_t many_cells = 500;
  if (options.network.window_kind == WindowKind::mesh)
    return true;
  const Mesh *mesh = system.domain.mesh();
  if (mesh == nullptr || system.domain.shape() || system.is_unsteady() || system.has_multiplier() ||
      !allows_mesh_windows(system.has_energy, options))
    return false;
  // A vector is singular wherever it is clamped at a corner.
  if (system.needs_mesh_windows ||
      (system.has_energy &&
       (system.n_components() > 1 || !system.has_smooth_conductance || system.has_small_features)))
    return true;
  const bool is_simplex = mesh->unit().is_simplex;
  // Boxes get Newton's method started more surely, so they are kept where they are cheap.
  const auto is_rough = [&] { return system.has_energy && system.has_kinks_or_corners(); };
  if (mesh->dimension() < 3)
    return is_simplex && is_rough();
  if (system.domain.measure() > (1 - 1e-9) * mesh->box.volume())
    return (is_simplex && options.tolerance >= tight_tolerance) || is_rough();
  return is_simplex || mesh->cells.size() > many_cells || is_rough();
}
} // namespace dealnn
