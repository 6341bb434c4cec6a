// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "helpers.h"

#include <dealnn/parameters/text.h>
#include <google/protobuf/text_format.h>
#include <onnx/onnx_pb.h>

namespace dealnn
{
inline std::string node(const std::string &type, const std::string &inputs, const std::string &output,
                        const std::string &attributes = "")
{
  return std::format("node {{ op_type: '{}' input: [{}] output: [{}] {} }}\n", type, inputs, output,
                     attributes);
}

inline std::string integers(const std::string &name, const std::vector<int> &values)
{
  return std::format("initializer {{ name: '{}' data_type: 7 dims: {} int64_data: [{}] }}\n", name,
                     values.size(), joined(values, ", "));
}

/// u is a times one number from a file.
inline std::string external_weights(const std::string &path)
{
  return "initializer { name: 'w' data_type: 11 dims: 1 data_location: EXTERNAL external_data { key: "
         "'location' value: '" +
         path + "' } }" + node("Mul", "'a', 'w'", "'u'");
}

inline const std::string last_axis = "attribute { name: 'axis' type: INT i: -1 }";

/// The bytes of a model whose graph leads from the input x, with the columns a and b, to the output u.
inline std::string onnx_model(const std::string &graph, const std::string &batch = "dim_param: 'n'")
{
  onnx::ModelProto model;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(
      "opset_import { version: 20 } graph { input { name: 'x' type { tensor_type { shape { dim { " + batch +
          " } dim { dim_value: 2 } } } } } output { name: 'u' }\n" +
          node("Split", "'x'", "'a', 'b'", last_axis) + graph + "}",
      &model));
  return model.SerializeAsString();
}
} // namespace dealnn
