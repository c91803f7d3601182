"""Quantising, dequantising, and the QOperator family.

A QOperator is read as its QDQ form: dequantise, compute in floats, quantise. `integers.py` then turns
both forms into integer nodes in one way.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.builder.constants import quantised_constant, real_values
from npuviz.compiler.ir import Quantisation, Tensor
from npuviz.formats.onnx.call import Converter, OnnxCall
from npuviz.formats.onnx.converters import layers, normalisation, pointwise, reductions, selecting, windows
from npuviz.formats.onnx.converters.shaping import transposed
from npuviz.formats.onnx.tensors import NARROW_TYPES, type_name
from npuviz.formats.onnx.values import IntegerForm, Unconvertible, Value, channels_last, inverse

_FAMILIES = layers, normalisation, pointwise, reductions, selecting, windows
_FLOAT_FORMS = {name: converter for family in _FAMILIES for name, converter in family.CONVERTERS.items()}
_STORED_TYPES = ("int8", "uint8", "int16", "uint16")


def _encoded(call: OnnxCall, data: Value, port: int, axis: int) -> tuple[Value, Quantisation]:
    """The scale at `port` and the zero point after it, with the value in a form that they can describe."""
    if call.integer("block_size", 0):
        raise Unconvertible("It is quantised in blocks.")
    scales = np.array(call.required(port), np.float32)
    zero_points = np.broadcast_to(np.array(call.listed(port + 1) or [0], np.int64), scales.shape)
    if not (np.isfinite(scales).all() and scales.min() > 0):
        raise Unconvertible("Its scale is not a positive number.")
    if len(scales) == 1:
        return data, Quantisation.per_tensor(scales[0], zero_points[0])
    if len(scales) != data.shape[data.axis(axis)]:
        raise Unconvertible(f"Its {len(scales)} scales do not fit the shape {list(data.shape)}.")
    place = data.order.index(data.axis(axis))
    quantisation = Quantisation(tuple(scales.tolist()), tuple(zero_points.tolist()), place)
    return Value.of(call.graph.stored(data), data.order), quantisation


def _quantised(call: OnnxCall, data: Value, port: int, axis: int = 1, dtype: str = "uint8") -> Value:
    graph, zero_point = call.graph, call.optional(port + 1)
    dtype = zero_point.dtype if zero_point else dtype
    if dtype not in _STORED_TYPES or not data.tensor.is_float:
        raise Unconvertible(f"It quantises {data.dtype} to {dtype}.")
    data, quantisation = _encoded(call, data, port, axis)
    if data.is_constant and graph.spend(data.tensor.nbytes):
        stored = quantised_constant(graph.stem, data.tensor.values, dtype, quantisation)
        return replace(data, tensor=graph.constant(stored.values))
    return replace(data, tensor=graph.emit_all(ops.Quantize(dtype), [data.tensor], quantisation)[0])


def _dequantised(call: OnnxCall, port: int, axis: int = 1) -> Value:
    graph, dtype = call.graph, call.input(port + 1).dtype
    if call.input(port).dtype not in (*_STORED_TYPES, *NARROW_TYPES, "int32"):
        raise Unconvertible(f"It dequantises {call.input(port).dtype}.")
    data, quantisation = _encoded(call, call.input(port), port + 1, axis)
    if data.is_constant:
        return replace(data, tensor=_real_constant(call, data.tensor, quantisation, dtype))
    tensor = data.tensor
    if (tensor.quantisation or graph.labels.setdefault(tensor, quantisation)) != quantisation:
        # The same bytes are read under two quantisations, and a tensor has one.
        (tensor,) = graph.emit_all(ops.Reshape(), [tensor, graph.integers(tensor.shape)], quantisation)
    return replace(data, tensor=graph.emit(ops.Dequantize(dtype), tensor))


def _real_constant(call: OnnxCall, stored: Tensor, quantisation: Quantisation, dtype: str) -> Tensor:
    if not call.graph.spend(stored.nbytes):
        raise Unconvertible("Its constant is too large to write out.")
    real = real_values(replace(stored, quantisation=quantisation))
    return call.graph.constant(
        real, dtype, IntegerForm(NARROW_TYPES.get(stored.dtype, stored.dtype), quantisation)
    )


def _quantize_linear(call: OnnxCall) -> Value:
    dtype = type_name(code) if (code := call.integer("output_dtype", 0)) else "uint8"
    return _quantised(call, call.input(), 1, call.integer("axis", 1), dtype)


def _in_floats(call: OnnxCall, kind: str, inputs: Sequence[Value | None], output_port: int) -> Value:
    """The float operator `kind` on these inputs, quantised with the scale at `output_port`."""
    opset = call.integer("opset", call.opset)
    result = _FLOAT_FORMS[kind](replace(call, type=kind, inputs=inputs, opset=opset))
    assert isinstance(result, Value)
    if call.optional(output_port) is None:
        return result
    return _quantised(call, result, output_port, dtype=call.input(2 if kind == "Concat" else 0).dtype)


def _operator(kind: str, count: int, call: OnnxCall) -> Value:
    """Each of `count` inputs is followed by its scale and zero point, and then come the output's."""
    inputs = [_dequantised(call, 3 * number, axis=-1) for number in range(count)]
    if not call.integer("channels_last", 0):
        return _in_floats(call, kind, inputs, 3 * count)
    order = channels_last(inputs[0].rank)
    result = _in_floats(call, kind, [transposed(call.graph, inputs[0], inverse(order))], 3 * count)
    return transposed(call.graph, result, order)


def _layer(kind: str, bias_port: int, output_port: int, call: OnnxCall) -> Value:
    filter_axis = 0 if kind == "Conv" or call.integer("transB", 0) else 1
    data, weights, bias = _dequantised(call, 0), _dequantised(call, 3, filter_axis), call.optional(bias_port)
    if bias:
        scales = np.float32(call.array(1).item()) * call.array(4).ravel() * np.float32(call.real("alpha", 1))
        bias = Value.of(call.graph.constant(call.array(bias_port) * scales, np.float32))
    return _in_floats(call, kind, [data, weights, bias], output_port)


def _concat(call: OnnxCall) -> Value:
    return _in_floats(call, "Concat", [_dequantised(call, port) for port in range(2, len(call.inputs), 3)], 0)


_OPERAND_COUNTS = {
    **dict.fromkeys(("Add", "MatMul", "Mul"), 2),
    **dict.fromkeys(("AveragePool", "GlobalAveragePool", "LeakyRelu", "Sigmoid", "Softmax"), 1),
}

CONVERTERS: dict[str, Converter] = {
    **{f"QLinear{kind}": partial(_operator, kind, count) for kind, count in _OPERAND_COUNTS.items()},
    "DequantizeLinear": lambda call: _dequantised(call, 0, call.integer("axis", 1)),
    "QGemm": partial(_layer, "Gemm", 6, 7),
    "QLinearConcat": _concat,
    "QLinearConv": partial(_layer, "Conv", 8, 6),
    "QuantizeLinear": _quantize_linear,
}
