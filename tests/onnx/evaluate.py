"""Checks exported models against expected values, by NumPy or, with --runtime, by ONNX Runtime."""

import json
import sys

import numpy as np
import onnx
from onnx import numpy_helper

OPERATORS = {
    "Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide, "MatMul": np.matmul,
    "Min": np.minimum, "Max": np.maximum, "Tanh": np.tanh, "Sin": np.sin, "Exp": np.exp, "Log": np.log,
    "Greater": np.greater, "Where": np.where, "Identity": np.copy, "Gather": np.take,
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
}


def by_numpy(model, x):
    values = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer} | {"x": x}
    for node in model.graph.node:
        attributes = {attribute.name: attribute.i for attribute in node.attribute}
        values[node.output[0]] = OPERATORS[node.op_type](*(values[name] for name in node.input), **attributes)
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
