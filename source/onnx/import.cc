// SPDX-License-Identifier: LGPL-2.1-or-later

#include "traced_field.h"

#include <dealnn/onnx/import.h>
#include <dealnn/parameters/input_error.h>
#include <dealnn/parameters/text.h>

#include <onnx/onnx_pb.h>

namespace dealnn
{
namespace
{
namespace fs = std::filesystem;

class Importer
{
public:
  Importer(const fs::path &file, const int dimension)
    : folder(fs::weakly_canonical(fs::absolute(file).parent_path()))
  {
    require(model.ParseFromString(read_file(file, max_model_bytes)) && model.graph().output_size() > 0 &&
                model.opset_import_size() > 0,
            "it is not a whole ONNX model");
    for (const onnx::OperatorSetIdProto &set : model.opset_import())
      require(!is_standard(set.domain()) || (set.version() >= min_opset && set.version() <= max_opset),
              std::format("its opset is {}; export it with one from {} to {}", set.version(), min_opset,
                          max_opset));
    require(model.graph().node_size() <= max_model_nodes,
            std::format("its nodes are past the limit of {}", max_model_nodes));
    operators.merge(shape_operators());
    for (const onnx::NodeProto &node : model.graph().node())
      require(is_standard(node.domain()) && operators.contains(node.op_type()),
              std::format("the operator '{:.60}' is not supported", node.op_type()));
    for (const onnx::TensorProto &weights : model.graph().initializer())
      store(weights.name(), tensor_of(weights));
    add_inputs(dimension);
    for (const onnx::NodeProto &node : model.graph().node())
      try
      {
        run(node);
      }
      catch (const std::exception &error)
      {
        const bool is_ours = dynamic_cast<const InputError *>(&error) != nullptr;
        throw InputError(
            std::format("in the {} node '{:.60}', {}", node.op_type(), node.name(),
                        is_ours ? error.what() : "an input or attribute is missing or has the wrong size"));
      }
  }

  /// Those of the batch's first point.
  std::vector<Expression> outputs() const
  {
    std::vector<Expression> all;
    for (const onnx::ValueInfoProto &output : model.graph().output())
    {
      const Tensor &tensor = value(output.name());
      require(batch == 1 || (tensor.rank() > 0 && tensor.shape[0] == batch),
              "an output does not have a row for each point");
      all.insert(all.end(), tensor.entries.begin(),
                 tensor.entries.begin() + static_cast<Index>(tensor.entries.size()) / batch);
    }
    for (const Expression &output : trace.shortened(all))
      require(!output.depends_on(Variable::given),
              "its value at one point depends on the other points of the batch");
    return all;
  }

  onnx::ModelProto model;
  Trace trace;

private:
  static bool is_standard(const std::string &domain) { return domain.empty() || domain == "ai.onnx"; }

  const Tensor &value(const std::string &name) const
  {
    const auto found = values.find(name);
    if (found == values.end())
      throw InputError(
          std::format("'{:.60}' is used before it is computed: the graph has a cycle or a gap", name));
    return found->second;
  }

  void store(const std::string &name, Tensor tensor)
  {
    n_entries += static_cast<double>(tensor.entries.size());
    require(
        n_entries <= max_total_entries,
        std::format("its tensors are past the limit of {:.0f} entries in all; a free batch size needs fewer",
                    max_total_entries));
    require(name.empty() || values.emplace(name, std::move(tensor)).second,
            std::format("'{:.60}' is computed twice", name));
  }

  std::string_view external_bytes(const onnx::TensorProto &proto)
  {
    std::map<std::string, std::string> keys{{"offset", "0"}};
    for (const onnx::StringStringEntryProto &entry : proto.external_data())
      keys[entry.key()] = entry.value();
    const fs::path path = fs::weakly_canonical(folder / keys["location"]);
    require(std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end(),
            std::format("the weights '{:.100}' lie outside the model's folder", keys["location"]));
    require(external_files.contains(path) || external_files.size() < max_weight_files,
            "it names too many files of weights");
    if (!external_files.contains(path))
      n_external_bytes += (external_files[path] = read_file(path, max_model_bytes - n_external_bytes)).size();
    const std::string_view bytes = external_files[path];
    return bytes.substr(
        std::min<std::size_t>(std::strtoull(keys["offset"].c_str(), nullptr, 10), bytes.size()));
  }

  template<typename Number, typename Listed>
  Tensor tensor_from(const onnx::TensorProto &proto, const Listed &listed)
  {
    Tensor tensor{{proto.dims().begin(), proto.dims().end()}, {}, Tensor::kind_of(proto.data_type())};
    const Index size = Tensor::size_of(tensor.shape);
    const std::string_view bytes = proto.data_location() == onnx::TensorProto::EXTERNAL
                                       ? external_bytes(proto)
                                       : std::string_view(proto.raw_data());
    require(listed.size() == size || bytes.size() >= size * sizeof(Number),
            std::format("the weights '{:.60}' break off", proto.name()));
    for (Index i = 0; i < size; ++i)
    {
      Number number{};
      if (listed.size() == size)
        number = static_cast<Number>(listed[static_cast<int>(i)]);
      else
        std::memcpy(&number, bytes.data() + i * sizeof(Number), sizeof(Number));
      require(!std::isnan(static_cast<double>(number)),
              std::format("the weights '{:.60}' hold a NaN", proto.name()));
      tensor.entries.emplace_back(static_cast<double>(number));
    }
    return tensor;
  }

  Tensor tensor_of(const onnx::TensorProto &proto)
  {
    switch (proto.data_type())
    {
      case onnx::TensorProto::FLOAT: return tensor_from<float>(proto, proto.float_data());
      case onnx::TensorProto::DOUBLE: return tensor_from<double>(proto, proto.double_data());
      case onnx::TensorProto::INT64: return tensor_from<std::int64_t>(proto, proto.int64_data());
      case onnx::TensorProto::INT32: return tensor_from<std::int32_t>(proto, proto.int32_data());
      case onnx::TensorProto::BOOL: return tensor_from<std::uint8_t>(proto, proto.int32_data());
      default:
        throw InputError(std::format("the weights '{:.60}' are neither float32 nor float64", proto.name()));
    }
  }

  void add_inputs(const int dimension)
  {
    std::vector<const onnx::ValueInfoProto *> inputs;
    for (const onnx::ValueInfoProto &input : model.graph().input())
      if (!values.contains(input.name()))
        inputs.push_back(&input);
    require(inputs.size() == 1 || inputs.size() == dimension,
            std::format("it has {} inputs, and the problem has {} coordinates", inputs.size(), dimension));
    const Index width = dimension / static_cast<Index>(inputs.size());
    for (int i = 0; i < inputs.size(); ++i)
    {
      const auto &axes = inputs[i]->type().tensor_type().shape().dim();
      // A lone axis is the batch if there is one coordinate to an input, and the coordinates otherwise.
      const bool has_batch = axes.size() == 2 || (axes.size() == 1 && width == 1),
                 has_width = axes.size() == (has_batch ? 2 : 1);
      require(axes.size() <= 2 &&
                  (has_width ? axes.rbegin()->dim_value() == width || axes.rbegin()->dim_value() == 0
                             : width == 1),
              std::format("its input '{:.60}' must have the shape [points, {}]", inputs[i]->name(), width));
      batch = has_batch ? (axes[0].dim_value() > 0 ? axes[0].dim_value() : 2) : 1;
      Tensor::Shape shape{batch, width};
      shape = {shape.begin() + (has_batch ? 0 : 1), shape.end() - (has_width ? 0 : 1)};
      store(inputs[i]->name(),
            Tensor::generate(shape,
                             [&](const Tensor::Shape &position)
                             {
                               return has_batch && position[0] > 0
                                          ? Trace::other_point()
                                          : coordinate(i + static_cast<int>(has_width ? position.back() : 0));
                             }));
    }
  }

  void run(const onnx::NodeProto &node)
  {
    Call call{{}, {}, {}, node.output_size(), trace};
    for (const std::string &name : node.input())
      call.inputs.push_back(name.empty() ? nullptr : &value(name));
    const auto listed = [](const auto &numbers)
    {
      return Tensor::generate({numbers.size()}, [&](const Tensor::Shape &i)
                              { return static_cast<double>(numbers[static_cast<int>(i[0])]); });
    };
    for (const onnx::AttributeProto &attribute : node.attribute())
      if (attribute.has_s())
        call.texts[attribute.name()] = attribute.s();
      else if (attribute.has_t())
        call.attributes[attribute.name()] = tensor_of(attribute.t());
      else if (attribute.type() == onnx::AttributeProto::INTS ||
               attribute.type() == onnx::AttributeProto::FLOATS)
        call.attributes[attribute.name()] =
            attribute.floats().empty() ? listed(attribute.ints()) : listed(attribute.floats());
      else
        call.attributes[attribute.name()] = {{},
                                             {attribute.type() == onnx::AttributeProto::INT
                                                  ? static_cast<double>(attribute.i())
                                                  : attribute.f()}};
    std::vector<Tensor> results = operators.at(node.op_type())(call);
    for (int i = 0; i < std::min<int>(node.output_size(), static_cast<int>(results.size())); ++i)
    {
      Tensor &result = results[i];
      if (!node.op_type().starts_with("Cast"))
        result.kind = kind_of_result(node.op_type(), call);
      // A quotient, mean or power of whole numbers is cut towards zero.
      for (Expression &entry : result.entries)
        if (const std::optional<double> number = entry.constant(); result.kind == Tensor::whole && number)
          entry = std::trunc(*number);
        else if (result.kind == Tensor::whole)
          require(node.op_type() != "Div" && node.op_type() != "ReduceMean" && node.op_type() != "Pow",
                  "it rounds whole numbers that depend on the point");
      store(node.output(i), std::move(result));
    }
  }

  static Tensor::Kind kind_of_result(const std::string &type, const Call &call)
  {
    if (type == "Shape" || call.attributes.contains("value_int") || call.attributes.contains("value_ints"))
      return Tensor::whole;
    if (type.starts_with("Less") || type.starts_with("Greater") || type == "Equal")
      return Tensor::truth;
    if (type.starts_with("Constant"))
      return call.attributes.contains("value") ? call.attributes.at("value").kind : Tensor::real;
    return call.input(type == "Where" ? 1 : 0).kind;
  }

  fs::path folder;
  Operators operators = arithmetic_operators();
  std::map<std::string, Tensor> values;
  std::map<fs::path, std::string> external_files;
  std::size_t n_external_bytes = 0;
  double n_entries = 0;
  Index batch = 1;
};
} // namespace

std::unique_ptr<Field> read_onnx(const fs::path &file, const Channels &channels, const int n_components,
                                 const int n_regions)
try
{
  Importer importer(file, channels.dimension);
  const std::vector<Expression> outputs = importer.outputs();
  const int n_pieces = importer.model.graph().output(0).name() == "region_0" ? n_regions : 1;
  require(outputs.size() == n_components * n_pieces,
          std::format("it gives {} values at a point, and the problem needs {}", outputs.size(),
                      n_components * n_pieces));
  // Slabs of time may jump from one to the next.
  require(channels.has_time || importer.trace.n_comparisons == 0,
          "it chooses by a comparison, so it may jump, and a jump has infinite energy; use Min, Max or Relu "
          "instead");
  return std::make_unique<TracedField>(std::move(importer.trace), outputs, channels, n_pieces);
}
catch (const InputError &error)
{
  throw InputError("Network/File", std::format("cannot use '{}': {}", file.string(), error.what()));
}
} // namespace dealnn
