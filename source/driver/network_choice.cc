// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/limits.h>
#include <dealnn/algebra/parallel.h>
#include <dealnn/driver/network_choice.h>
#include <dealnn/parameters/text.h>
#include <dealnn/space/archive.h>

namespace dealnn
{
namespace
{
int first_degree(const Layout &layout, const double tolerance)
{
  // A degree for each digit, from a floor that resolves a bend, up to what is cheap.
  const auto digits = static_cast<int>(std::lround(-std::log10(tolerance)));
  return layout.dimension() < 3 ? std::clamp(digits + 2, 4, 8) : std::clamp(digits + 1, 3, 6);
}
} // namespace

nlohmann::json read_saved_network(const NetworkOptions &options)
try
{
  const auto text = options.kept_text ? options.kept_text : std::make_shared<std::string>();
  if (text->empty())
    *text = read_file(options.file, max_network_file_bytes);
  nlohmann::json contents = nlohmann::json::parse(*text, nullptr, false);
  require(contents.is_object(), "it is neither a whole network.json nor a file whose name ends in .onnx");
  return contents;
}
catch (const InputError &error)
{
  throw unusable(options, error);
}

InputError unusable(const NetworkOptions &options, const InputError &cause)
{
  return cause.key.empty()
             ? InputError("Network/File", std::format("cannot use '{}': {}", options.file, cause.what()))
             : cause;
}

Architecture architecture_for(const NetworkType type, const NetworkOptions &options, const Layout &layout)
{
  const int d = layout.dimension();
  constexpr int shallow_width = 48, dense_width = 16, residual_width = 12;
  // A layer narrower than the dimension cannot see all directions.
  const int width =
      std::max(type == NetworkType::shallow
                   ? shallow_width
                   : (type == NetworkType::dense || layout.n_components > 1 ? dense_width : residual_width),
               (type == NetworkType::shallow ? 2 : 1) * (d + d / 8 + 4));
  return {options.width.value_or(width), options.depth.value_or(type == NetworkType::dense ? 2 : 1),
          type == NetworkType::residual, options.activation.value_or(Activation::tanh)};
}
NetworkChoice::NetworkChoice(const Task &task, const Options &options)
  : type(options.network.type.value_or(task.domain.shape() ? NetworkType::residual : NetworkType::windowed)),
    task(task), options(options)
{
  const NetworkOptions &wanted = options.network;
  if (!wanted.file.empty())
    load();
  wanted.check(type);
  if (wanted.window_kind == WindowKind::mesh)
    throw InputError("Network/Windows", "the saved network's windows are boxes");
  if (!is_linear() && !saved)
    architecture = architecture_for(type, wanted, task.layout);
  if (!is_linear())
  {
    const Index n_parameters =
        LayeredSpace(task.layout, architecture, task.system.by_component(&Unknown::scale)).n_parameters() *
        task.domain.n_regions();
    if (n_parameters > max_parameters)
      throw InputError("Network/Width",
                       std::format("{} parameters are past the limit of {}", n_parameters, max_parameters));
    return;
  }
  if (task.domain.mesh() == nullptr)
    throw InputError("Network/Type", std::format("a windowed network needs a mesh, and so at most 3 "
                                                 "dimensions, not {}; use residual, dense or shallow",
                                                 task.domain.dimension()));
  tree.emplace(task.domain, task.layout,
               WindowOptions{wanted.windows, wanted.degree, wanted.step.value_or(Step::polynomial)},
               first_degree(task.layout, options.tolerance));
  if (saved)
    tree->adopt(*saved);
}

Layout NetworkChoice::layout_of(const int region) const
{
  Layout layout = task.layout;
  layout.box.lower.head(task.domain.dimension()) = task.domain.region_box(region).lower;
  layout.box.upper.head(task.domain.dimension()) = task.domain.region_box(region).upper;
  return layout;
}

void NetworkChoice::require_fit(const Network &network) const
{
  require(network.spaces.size() == task.domain.n_regions(),
          std::format("it has pieces for {} regions, and the problem has {}", network.spaces.size(),
                      task.domain.n_regions()));
  for (int region = 0; region < task.domain.n_regions(); ++region)
  {
    const Layout &own = network.space(region).layout, needed = layout_of(region);
    require(own.dimension() == needed.dimension() && own.n_components == needed.n_components &&
                own.has_time == needed.has_time && own.periodic == needed.periodic &&
                (!network.space().is_linear() || own.lowered == needed.lowered),
            std::format(
                "it maps {} inputs to {} outputs; the problem needs {} and {}, with the same periodic axes",
                own.dimension(), own.n_components, needed.dimension(), needed.n_components));
    require((own.box.lower - needed.box.lower).norm() + (own.box.upper - needed.box.upper).norm() <=
                1e-2 * needed.box.longest_side(),
            "it was trained on another domain or time interval");
    require(network.space(region).type() == saved->space().type(), "its pieces differ in type");
  }
}

void NetworkChoice::archive(Archive &state, const Network &network)
{
  if (tree)
    return tree->archive(state, network);
  architecture = dynamic_cast<const LayeredSpace &>(network.space()).architecture;
  state("may_widen", may_widen);
}

void NetworkChoice::load()
try
{
  nlohmann::json contents = read_saved_network(options.network);
  saved = network_from_json(contents);
  const auto [slab, n_slabs] = options.network.slab;
  if (const nlohmann::json &states = contents["training"];
      states.is_array() && slab < states.size() && states[slab].is_object())
    saved_state = std::make_shared<nlohmann::json>(states[slab]);
  if (task.layout.has_time && saved->space().layout.has_time)
  {
    // A checkpoint lacks the slabs that its run did not reach.
    require(saved->spaces.size() == n_slabs ||
                (saved->spaces.size() < n_slabs && contents["slabs"] == n_slabs),
            std::format("it has {} slabs of time, and the problem needs {}", saved->spaces.size(), n_slabs));
    if (slab >= saved->spaces.size())
      return saved.reset();
    Network own({saved->spaces[slab]});
    own.parameters = saved->parameters.segment(saved->start(slab), own.parameters.size());
    saved = own;
  }
  require_fit(*saved);
  for (const Points &points : task.gauss_or_sampled_points(*saved))
    require(saved->evaluate(points, Channels::value).allFinite(),
            "it has no finite value in part of this domain");
  may_widen = false;

  const NetworkOptions &wanted = options.network;
  type = choice_named<NetworkType>(saved->space().type());
  if (type == NetworkType::shallow && wanted.type == NetworkType::dense)
    type = NetworkType::dense;
  require(wanted.type.value_or(type) == type, "its type is " + name_of(type));
  if (const auto *layered = dynamic_cast<const LayeredSpace *>(&saved->space()))
  {
    const auto [width, depth, is_residual, activation] = architecture = layered->architecture;
    require(
        wanted.width.value_or(width) == width && wanted.depth.value_or(depth) == depth &&
            wanted.activation.value_or(activation) == activation,
        std::format("it has width {}, depth {} and the activation {}", width, depth, name_of(activation)));
  }
}
catch (const InputError &error)
{
  throw unusable(options.network, error);
}

Network NetworkChoice::fresh() const
{
  Network::Spaces spaces = tree ? tree->spaces() : Network::Spaces();
  for (int region = 0; region < task.domain.n_regions() && !tree; ++region)
    spaces.push_back(std::make_shared<LayeredSpace>(layout_of(region), architecture,
                                                    task.system.by_component(&Unknown::scale)));
  Network network(spaces, RandomStream(options.seed).child(0));
  for (int component = 0; component < task.layout.n_components; ++component)
    network.add_constant(component, task.system.by_component(&Unknown::offset)[component]);
  return network;
}

std::optional<Network> NetworkChoice::larger(const Network &network, const Batches &points,
                                             const double error, const double target)
{
  if (!tree)
  {
    constexpr Index most_to_widen = 2500; // Beyond, a Gauss-Newton step takes seconds.
    if (options.network.width || !may_widen || network.space().n_parameters() > most_to_widen)
      return std::nullopt;
    architecture.width += architecture.width / (architecture.depth > 1 || architecture.is_residual ? 2 : 1);
    return fresh();
  }
  Objective indicators(network, task.indicators());
  indicators.set_points(points);
  indicators.densities(network.parameters, [&](const Points &batch, const Vector &squares)
                       { tree->add_indicators(batch, squares); });
  if (task.layout.n_components == 1)
    reduce_in_order(
        static_cast<Index>(points.size()),
        [&](const Index i) -> std::function<void()>
        {
          if (!points[i].place.is_interior())
            return [] {};
          const Matrix jet = network.evaluate(points[i], Channels::hessian);
          return [&, i, jet]
          { tree->add_curvatures(points[i], jet.rightCols(jet.cols() - 1 - points[i].dimension())); };
        });
  const WindowTree before = *tree;
  if (tree->refine(error / target))
    return fresh();
  tree.emplace(before);
  return std::nullopt;
}
} // namespace dealnn
