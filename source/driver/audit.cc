// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/parallel.h>
#include <dealnn/assessment/foreign.h>
#include <dealnn/domain/jump_search.h>
#include <dealnn/driver/audit.h>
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
std::shared_ptr<const ElementField> exported_mesh_windows(const NetworkOptions &options, const Domain &domain)
try
{
  const std::string model = read_file(options.file, max_model_bytes), saved = saved_network_in(model);
  if (saved.empty())
    return nullptr;
  auto field = element_field_from_json(nlohmann::json::parse(saved, nullptr, false), domain);
  require(have_same_graph(model, to_onnx(domain, *field->mesh.topology, field->degree, field->values, "")),
          "its graph is not that of the network in its metadata; to judge that network, name its "
          "network.json and set "
          "Training/Iterations = 0");
  return field;
}
catch (const InputError &error)
{
  throw unusable(options, error);
}

void describe_audit(const std::shared_ptr<const Field> &field, Solution &solution)
{
  solution.picture = solution.network = field;
  solution.summary.network = {"onnx", 0, {}};
  if (solution.summary.status == Status::not_met)
    solution.summary.notes.emplace_back("An ONNX model is only judged. Check that it was trained for this "
                                        "problem, in these coordinates, or train it further.");
}
} // namespace

bool is_audit(const Options &options)
{
  return folded(std::filesystem::path(options.network.file).extension().string()) == ".onnx";
}

Solution solve_by_audit(const PoissonEquation &equation, const Options &options, PoissonJudge &judge)
{
  const Domain &domain = equation.domain;
  Solution solution;
  if (const auto own = exported_mesh_windows(options.network, domain))
  {
    solution.summary = assess_on_its_elements(equation, *own, judge);
    describe_audit(own, solution);
    return solution;
  }
  const std::shared_ptr<const Field> field =
      read_onnx(options.network.file, {domain.dimension()}, 1, domain.n_regions());
  require_finite(*field, domain.survey(8), options);
  const bool has_no_jump =
      is_continuous(*field, domain, equation.scale + 1e-2 * std::abs(equation.offset), options);
  const ExaminedField examined(*field, domain, options.tolerance);
  solution.summary =
      judge.assess({examined, examined.partitions, false, examined.is_enclosed && has_no_jump});
  describe_audit(field, solution);
  return solution;
}

FlowSolution solve_by_audit(const FlowEquation &equation, const Options &options, FlowJudge &judge)
{
  const std::shared_ptr<const Field> field =
      read_onnx(options.network.file, equation.channels(Channels::value), equation.d + 1);
  const LineRule &unit = gauss_rule(equation.is_unsteady() ? 16 : 1);
  require_finite(*field,
                 equation.extruded(equation.domain.survey(6), equation.end_time * unit.points, unit.weights),
                 options);
  if (!equation.is_unsteady())
    is_continuous(*field, equation.domain, equation.speed, options);
  const ExaminedField examined(*field, equation.domain, options.tolerance, equation.end_time);
  const Partition for_squares = examined.in_time.enriched(2, 0);
  const std::vector stretches = equation.stretches(&for_squares);

  FlowSolution solution;
  solution.summary = judge.assess(
      {examined, examined.partitions.of(0),
       equation.is_unsteady() ? FlowEquation::rule_on(stretches, stretches.size() > 1 ? 4 : 16) : unit});
  describe_audit(field, solution);
  return solution;
}
} // namespace dealnn
