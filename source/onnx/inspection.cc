// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/onnx/mesh_export.h>

#include <onnx/onnx_pb.h>

#include <cstring>
#include <ranges>

namespace dealnn
{
std::string saved_network_in(const std::string &model)
{
  onnx::ModelProto parsed;
  if (model.contains(onnx_metadata_key) && parsed.ParseFromString(model))
    for (const onnx::StringStringEntryProto &entry : parsed.metadata_props())
      if (entry.key() == onnx_metadata_key)
        return entry.value();
  return "";
}

bool have_same_graph(const std::string &a, const std::string &b)
{
  std::array<onnx::ModelProto, 2> models;
  if (!models[0].ParseFromString(a) || !models[1].ParseFromString(b))
    return false;
  const auto taken = [](onnx::TensorProto &tensor)
  {
    Vector numbers(tensor.raw_data().size() / sizeof(double));
    std::memcpy(numbers.data(), tensor.raw_data().data(), numbers.size() * sizeof(double));
    tensor.clear_raw_data();
    return numbers;
  };
  constexpr double rounding = 1e-11; // Weights that are computed again need not agree to the last bit.
  for (auto &&[own, other] : std::views::zip(*models[0].mutable_graph()->mutable_initializer(),
                                             *models[1].mutable_graph()->mutable_initializer()))
    if (const Vector x = taken(own), y = taken(other);
        x.size() != y.size() ||
        (y.size() > 0 &&
         !((x - y).array().abs() <= rounding * (y.array().abs() + y.cwiseAbs().cwiseMin(1).mean())).all()))
      return false;
  for (onnx::ModelProto &model : models)
    model.clear_metadata_props();
  return models[0].SerializeAsString() == models[1].SerializeAsString();
}
} // namespace dealnn
