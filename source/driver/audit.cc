// SPDX-License-Identifier: LGPL-2.1-or-later

#include "runs.h"

#include <dealnn/algebra/parallel.h>
#include <dealnn/assessment/foreign.h>
#include <dealnn/domain/jump_search.h>
#include <dealnn/driver/mesh_windows.h>
#include <dealnn/driver/network_choice.h>
#include <dealnn/onnx/import.h>
#include <dealnn/onnx/mesh_export.h>
#include <dealnn/parameters/text.h>
#include <dealnn/reference/element_file.h>

#include <nlohmann/json.hpp>

namespace dealnn
{
namespace
{
void require_finite(const Field &field, const Batches &batches, const Options &options)
{
  const Batches small = in_batches_of(256, batches);
  std::vector<Matrix> jets(small.size());
  for_each_index(static_cast<Index>(small.size()),
                 [&](const Index i) { jets[i] = field.evaluate(small[i], Channels::gradient); });
  for (std::size_t i = 0; i < small.size(); ++i)
    for (Index q = 0; q < jets[i].rows(); ++q)
      if (!jets[i].row(q).allFinite())
        throw InputError("Network/File", std::format("'{}' or its gradient is not finite at {}",
                                                     options.network.file, small[i].describe(q)));
}

/// Throws an InputError for a jump. False if the search had to give up.
bool is_continuous(const Field &field, const Domain &domain, const double scale, const Options &options)
{
  // Far below any error that matters, and far above rounding.
  const double threshold = std::max(1e-4 * options.tolerance, 1e-11) * scale;
  bool is_sure = true;
  for (int region = 0; region < domain.n_regions() && domain.mesh() != nullptr; ++region)
  {
    const auto [point, has_given_up] = find_jump(field, domain, region, threshold);
    if (point)
      throw InputError("Network/File",
                       std::format("'{}' jumps at {}, and a jump has infinite energy", options.network.file,
                                   Points(point->transpose()).describe(0)));
    is_sure = is_sure && !has_given_up;
  }
  return is_sure;
}

/// Null unless the model is our own export of windows on the mesh.
std::shared_ptr<const ElementField> exported_mesh_windows(const NetworkOptions &options, const System &system)
try
{
  const std::string model = read_file(options.file, max_model_bytes), saved = saved_network_in(model);
  if (saved.empty() || system.is_unsteady())
    return nullptr;
  auto field = element_field_from_json(nlohmann::json::parse(saved, nullptr, false), system.domain,
                                       system.n_components());
  require(
      have_same_graph(model, to_onnx(system.domain, *field->mesh.topology, field->degree, field->values, "")),
      "its graph is not that of the network in its metadata; to judge that network, name its "
      "network.json and set "
      "Training/Iterations = 0");
  return field;
}
catch (const InputError &error)
{
  throw unusable(options, error);
}

Summary assess_model(const Field &field, Judge &judge, const Options &options)
{
  constexpr int survey_order = 8, least_times = 4, least_times_if_smooth = 16;
  constexpr double level_share = 1e-2; // A high level leaves fewer digits for a jump.
  const System &system = judge.system;
  const LineRule early = system.rule_on({{0, system.end_time, least_times_if_smooth}}, 1);
  require_finite(field, system.extruded(system.domain.survey(survey_order), early.points, early.weights),
                 options);
  // Slabs of time may jump from one to the next.
  const bool has_no_jump =
      system.is_unsteady() ||
      is_continuous(field, system.domain, system.lead().scale + level_share * std::abs(system.lead().offset),
                    options);
  const ExaminedField examined(field, system.domain, options.tolerance, system.end_time);
  const Partition for_squares = examined.in_time.enriched(2, 0);
  const std::vector stretches = system.stretches(system.is_unsteady() ? &for_squares : nullptr);
  return judge.assess(
      {examined, examined.partitions, false, examined.is_enclosed && has_no_jump,
       system.rule_on(stretches, stretches.size() > 1 ? least_times : least_times_if_smooth)});
}
} // namespace

bool is_audit(const Options &options)
{
  return folded(std::filesystem::path(options.network.file).extension().string()) == ".onnx";
}

Solution solve_by_audit(Judge &judge, const Options &options)
{
  const System &system = judge.system;
  Solution solution;
  if (const auto own = exported_mesh_windows(options.network, system))
  {
    solution.network = own;
    solution.summary = assess_on_its_elements(*own, judge);
  }
  else
  {
    solution.network = read_onnx(options.network.file, system.channels(Channels::value),
                                 system.n_components(), system.domain.n_regions());
    solution.summary = assess_model(*solution.network, judge, options);
  }
  solution.picture = solution.network;
  solution.summary.network = {"onnx", 0, {}};
  if (solution.summary.status == Status::not_met)
    solution.summary.notes.emplace_back("An ONNX model is only judged. Check that it was trained for this "
                                        "problem, in these coordinates, or train it further.");
  return solution;
}
} // namespace dealnn
