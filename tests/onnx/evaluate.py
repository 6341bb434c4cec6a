"""Checks exported models against expected values, by NumPy or, with --runtime, by ONNX Runtime."""

import functools
import json
import sys

import numpy as np
import onnx
from onnx import numpy_helper


def top_k(scores, count, axis):
    places = np.argsort(-scores, axis, kind="stable").take(range(count[0]), axis)
    return np.take_along_axis(scores, places, axis), places


OPERATORS = {
    "Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide, "MatMul": np.matmul,
    "Max": np.maximum, "Tanh": np.tanh, "Sin": np.sin, "Exp": np.exp, "Log": np.log,
    "Greater": np.greater, "Where": np.where, "Identity": np.copy, "TopK": top_k,
    "Min": lambda *parts: functools.reduce(np.minimum, parts),
    "Gather": lambda data, indices, axis=0: np.take(data, indices, axis),
    "GatherElements": lambda data, indices, axis: np.take_along_axis(data, indices, axis),
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "Cast": lambda data, to: data.astype({onnx.TensorProto.INT64: np.int64}[to]),
    "Squeeze": lambda data, axes: np.squeeze(data, tuple(axes)),
    "Unsqueeze": lambda data, axes: np.expand_dims(data, tuple(axes)),
    "Reshape": lambda data, shape: data.reshape([size or data.shape[axis] for axis, size in enumerate(shape)]),
}


def by_numpy(model, x):
    values = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer} | {"x": x}
    for node in model.graph.node:
        attributes = {attribute.name: attribute.i for attribute in node.attribute}
        results = OPERATORS[node.op_type](*(values[name] for name in node.input), **attributes)
        values.update(zip(node.output, results if len(node.output) > 1 else [results]))
    return values["u"]


def by_runtime(model, x):
    import onnxruntime

    return onnxruntime.InferenceSession(model.SerializeToString()).run(["u"], {"x": x})[0]


with open(sys.argv[-1]) as file:
    cases = json.load(file)
assert cases
for case in cases:
    model = onnx.load(case["file"])
    onnx.checker.check_model(model)
    x = np.reshape(case["x"], (-1, model.graph.input[0].type.tensor_type.shape.dim[1].dim_value))
    found = (by_runtime if "--runtime" in sys.argv else by_numpy)(model, x).ravel()
    error = np.linalg.norm(found - case["u"]) / np.linalg.norm(case["u"])
    assert error <= case["accuracy"], (case["file"], error)
