"""Operators that give constants, once every shape is known."""

import math

import numpy as np

from npuviz.formats.onnx.call import Converter, OnnxCall
from npuviz.formats.onnx.values import Unconvertible, Value
from npuviz.formats.problems import check_shape


def _constant(call: OnnxCall) -> Value:
    graph, attributes = call.graph, call.attributes
    if "value" in attributes:
        return Value.of(call.constants.read(attributes["value"].t, graph.names.fresh(graph.stem)))
    if "sparse_value" in attributes:
        name = graph.names.fresh(graph.stem)
        return Value.of(call.constants.read_sparse(attributes["sparse_value"].sparse_tensor, name))
    for name, dtype in ("value_float", np.float32), ("value_int", np.int64):
        if name in attributes:
            return Value.of(graph.constant(call.required(0, name)[0], dtype))
        if f"{name}s" in attributes:
            return Value.of(graph.constant(call.required(0, f"{name}s"), dtype))
    raise Unconvertible("It holds no numbers.")


def _constant_of_shape(call: OnnxCall) -> Value:
    shape, fill = tuple(call.required(0)), np.zeros((), np.float32)
    if "value" in call.attributes:
        fill = call.constants.read(call.attributes["value"].t, call.graph.stem).values.reshape(())
    check_shape(call.graph.stem, shape, fill.itemsize)
    return Value.of(call.graph.constant(np.broadcast_to(fill, shape)))


def _shape(call: OnnxCall) -> Value:
    data = call.input()
    sizes = data.shape[call.integer("start", 0) : call.integer("end", data.rank)]
    return Value.of(call.graph.constant(sizes, np.int64))


def _range(call: OnnxCall) -> Value:
    (start,), (limit,), (step,) = map(call.required, range(3))
    count = max(math.ceil((limit - start) / step), 0)
    if not call.graph.spend(8 * count):
        raise Unconvertible("Its range is too long to write out.")
    return Value.of(call.graph.constant(start + step * np.arange(count), call.input().dtype))


CONVERTERS: dict[str, Converter] = {
    "Constant": _constant,
    "ConstantOfShape": _constant_of_shape,
    "Range": _range,
    "Shape": _shape,
    "Size": lambda call: Value.of(call.graph.constant(call.input().size, np.int64)),
}
