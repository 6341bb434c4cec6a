// SPDX-License-Identifier: LGPL-2.1-or-later

#pragma once

#include <dealnn/algebra/matrix.h>

#include <onnx/onnx_pb.h>

#include <optional>

namespace dealnn
{
/// Writes only operators that ONNX Runtime has in double precision.
class Writer
{
public:
  using Name = std::string;

  explicit Writer(const int dimension)
  {
    model.set_ir_version(7);
    model.set_producer_name("dealnn");
    model.add_opset_import()->set_version(13);
    model.mutable_graph()->set_name("network");
    declare(*model.mutable_graph()->add_input(), "x", dimension);
  }

  void add_output(const Name &name, const Name &value, const Index width)
  {
    op("Identity", {value});
    model.mutable_graph()->mutable_node()->rbegin()->set_output(0, name);
    declare(*model.mutable_graph()->add_output(), name, width);
  }

  Name op(const std::string &type, const std::vector<Name> &inputs, const std::optional<int> axis = {})
  {
    onnx::NodeProto &node = *model.mutable_graph()->add_node();
    node.set_op_type(type);
    *node.mutable_input() = {inputs.begin(), inputs.end()};
    node.add_output("v" + std::to_string(model.graph().node_size()));
    if (axis)
      set("axis", *axis);
    return node.output(0);
  }

  /// Gives the last node an attribute.
  void set(const std::string &name, const int value)
  {
    onnx::AttributeProto &attribute = *model.mutable_graph()->mutable_node()->rbegin()->add_attribute();
    attribute.set_name(name);
    attribute.set_type(onnx::AttributeProto::INT);
    attribute.set_i(value);
  }

  /// The numbers in the order in which they are stored, with the last axis fastest.
  Name tensor(const Matrix &numbers, const std::vector<Index> &shape)
  {
    onnx::TensorProto &own = initializer(onnx::TensorProto::DOUBLE, shape);
    own.set_raw_data(numbers.data(), numbers.size() * sizeof(double));
    return own.name();
  }

  Name integers(const std::vector<int> &numbers, const std::vector<Index> &shape)
  {
    onnx::TensorProto &own = initializer(onnx::TensorProto::INT64, shape);
    *own.mutable_int64_data() = {numbers.begin(), numbers.end()};
    return own.name();
  }

  Name integers(const std::vector<int> &numbers) { return integers(numbers, {std::ssize(numbers)}); }
  Name matrix(const Matrix &values) { return tensor(values.transpose(), {values.rows(), values.cols()}); }

  Name row(const Vector &values) { return matrix(values.transpose()); }
  Name number(const double value) { return matrix(Matrix::Constant(1, 1, value)); }
  Name add(const Name &a, const Name &b) { return op("Add", {a, b}); }
  Name mul(const Name &a, const Name &b) { return op("Mul", {a, b}); }
  Name affine(const Name &a, const Matrix &weights, const Vector &biases)
  {
    return add(op("MatMul", {a, matrix(weights)}), row(biases));
  }
  Name clipped(const Name &a, const double limit)
  {
    return op("Min", {op("Max", {a, number(-limit)}), number(limit)});
  }
  Name row_sums(const Name &a, const Index width)
  {
    return op("MatMul", {a, matrix(Matrix::Ones(width, 1))});
  }

  Name columns(const Name &a, const std::vector<int> &chosen)
  {
    return op("Gather", {a, integers(chosen)}, 1);
  }

  /// The sum of the coefficients times z, z³, z⁵, …
  Name odd_polynomial(const Name &z, const std::vector<double> &coefficients)
  {
    const Name square = mul(z, z);
    Name sum = number(coefficients.back());
    for (auto coefficient = coefficients.rbegin() + 1; coefficient != coefficients.rend(); ++coefficient)
      sum = add(mul(sum, square), number(*coefficient));
    return mul(sum, z);
  }

  onnx::ModelProto model;

private:
  onnx::TensorProto &initializer(const int type, const std::vector<Index> &shape)
  {
    onnx::TensorProto &tensor = *model.mutable_graph()->add_initializer();
    tensor.set_name("c" + std::to_string(model.graph().initializer_size()));
    tensor.set_data_type(type);
    *tensor.mutable_dims() = {shape.begin(), shape.end()};
    return tensor;
  }

  static void declare(onnx::ValueInfoProto &value, const Name &name, const Index width)
  {
    value.set_name(name);
    onnx::TypeProto::Tensor &type = *value.mutable_type()->mutable_tensor_type();
    type.set_elem_type(onnx::TensorProto::DOUBLE);
    type.mutable_shape()->add_dim()->set_dim_param("points");
    type.mutable_shape()->add_dim()->set_dim_value(width);
  }
};
} // namespace dealnn
