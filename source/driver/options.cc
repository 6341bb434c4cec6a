// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/driver/options.h>

namespace dealnn
{
namespace
{
void require_meaning(const std::string &key, const bool is_set, const bool has_meaning,
                     const std::string &context)
{
  if (is_set && !has_meaning)
    throw InputError(key, "this key has no meaning " + context);
}

template<typename T>
void check_optional(const std::string &key, const std::optional<T> &value, const bool has_meaning,
                    const std::string &context, const Limits &limits = {})
{
  require_meaning(key, value.has_value(), has_meaning, context);
  if (value)
    require_within(key, static_cast<double>(*value), limits);
}
} // namespace

Keys NetworkOptions::keys(const KeyBinder &bind)
{
  Key windows_key =
      bind("Windows", windows,
           "'mesh' for windows that follow the mesh, 'boxes' for boxes that are refined where the error "
           "is, or a number of boxes along each axis. Automatic is one of the first two.");
  windows_key.print = [this, as_number = windows_key.print]
  { return window_kind ? name_of(*window_kind) : as_number(); };
  windows_key.assign = [this, as_number = windows_key.assign](const std::string &text)
  {
    const bool is_kind = std::ranges::contains(choice_names(WindowKind()), folded(text));
    window_kind = is_kind ? std::optional(choice_named<WindowKind>(text)) : std::nullopt;
    as_number(is_kind ? "automatic" : text);
  };
  return {bind("Type", type, "Automatic is windowed on a mesh, and residual on unit_ball and unit_cube."),
          bind("Width", width, "Neurons in each layer, at most 1024."),
          bind("Depth", depth, "Hidden layers, or blocks of a residual net; at most 32."),
          bind("Activation", activation, "Automatic is tanh."),
          windows_key,
          bind("Degree", degree,
               "The total degree of the local polynomials: at most 60 in boxes, and 7 on the mesh."),
          bind("Step", step, "The windows' step. Automatic is polynomial, whose matrices are sparse."),
          bind("File", file,
               "A network.json or checkpoint.json, whose training goes on; or an .onnx file, which is only "
               "judged.")};
}

void NetworkOptions::check(const NetworkType chosen) const
{
  const std::string context = "for a network of type " + name_of(chosen);
  const bool has_windows = chosen == NetworkType::windowed,
             has_layers = !has_windows && chosen != NetworkType::constructed;
  check_optional("Network/Width", width, has_layers, context, {1, 1024});
  check_optional("Network/Depth", depth, has_layers && (chosen != NetworkType::shallow || depth == 1),
                 context, {1, 32});
  check_optional("Network/Activation", activation, has_layers, context);
  check_optional("Network/Windows", windows, has_windows, context, {1});
  require_meaning("Network/Windows", window_kind.has_value(), has_windows, context);
  check_optional("Network/Degree", degree, has_windows, context, {1, WindowedSpace::max_degree});
  check_optional("Network/Step", step, has_windows, context);
}

Keys TrainingOptions::keys(const KeyBinder &bind)
{
  return {bind("Form", form,
               "The energy, strong least squares, or the weak form of an equation that has no energy."),
          bind("Optimizer", optimizer, "Automatic is gauss-newton."),
          bind("Iterations", iterations, "A cap on this run's iterations; 0 only assesses."),
          bind("Quadrature", quadrature,
               "Automatic is the mesh where there is one and Samples is not set, else sobol."),
          bind("Samples", samples, "Sampled points in the interior."),
          bind("Boundary samples", boundary_samples, "Sampled points on the boundary."),
          bind("Batch size", batch_size, "Interior samples in each iteration. Automatic is all."),
          bind("Resample", resample,
               "Draw fresh points at each iteration. With Samples set, automatic is false.")};
}

void TrainingOptions::check(const Domain &domain) const
{
  if (quadrature == Quadrature::mesh && domain.mesh() == nullptr)
    throw InputError("Training/Quadrature", "there is no mesh above dimension 3");
  const bool sampled = is_sampled(domain), may_vary = optimizer != OptimizerType::lbfgs;
  const Limits counts{1, std::floor(2e7 / std::max(4, domain.dimension()))};
  const std::string on_mesh = "for quadrature on the mesh",
                    either = sampled ? "for lbfgs, which needs the same points throughout" : on_mesh;
  check_optional("Training/Iterations", iterations, true, "", {0});
  check_optional("Training/Samples", samples, sampled, on_mesh, counts);
  check_optional("Training/Boundary samples", boundary_samples, sampled, on_mesh, counts);
  check_optional("Training/Batch size", batch_size, sampled && may_vary, either,
                 {1, samples ? *samples : counts.most});
  check_optional("Training/Resample", resample, (sampled && may_vary) || resample == false, either);
}

Keys Options::keys(const KeyBinder &bind)
{
  return {bind("Tolerance", tolerance, "The wanted relative error, in the energy norm and in L2."),
          bind("Time limit", time_limit,
               "Seconds for the whole run. Training stops early enough for its best network to be judged."),
          bind("Seed", seed, "The same seed, thread count and machine give the same result.")};
}

std::string Options::reason_to_stop(const int iterations) const
{
  if (training.iterations && iterations >= *training.iterations)
    return std::format("Training reached its cap of {} iterations. Raise Training/Iterations.",
                       *training.iterations);
  if (on_any_rank(should_stop()))
    return "Training was interrupted. Set Network/File to the saved network to go on.";
  if ((iterations > 0 || time_limit == 0) && must_stop(training_share))
    return "Training reached its time limit. Raise Time limit, or set Network/File to the saved network to "
           "go on.";
  return "";
}

void Options::check() const
{
  require_within("Tolerance", tolerance, {1e-15});
  require_within("Time limit", time_limit, {0});
}
} // namespace dealnn
