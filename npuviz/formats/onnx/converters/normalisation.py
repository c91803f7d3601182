"""Normalisations and softmax."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from npuviz.compiler import ops
from npuviz.compiler.ir import Tensor
from npuviz.formats.onnx.call import Converter, OnnxCall
from npuviz.formats.onnx.converters.pointwise import applied
from npuviz.formats.onnx.converters.reductions import reduced
from npuviz.formats.onnx.converters.shaping import flattened, reshaped
from npuviz.formats.onnx.emitter import OnnxEmitter
from npuviz.formats.onnx.values import Unconvertible, Value

_SECOND_SOFTMAX_OPSET = 13
"""Before it, softmax took in every axis from `axis` on."""


def _along(graph: OnnxEmitter, op: ops.Op, data: Value, axis: int, *others: Tensor) -> Value:
    """For an operator that works along the last axis."""
    order = data.order_ending_in(data.axis(axis))
    if data.is_stored_in(order) and data.tensor.shape[-1:] == (data.shape[axis],):
        return replace(data, tensor=graph.emit(op, data.tensor, *others))
    return Value.of(graph.emit(op, graph.arranged(data, order), *others), order)


def _softmax(op: ops.Op, call: OnnxCall) -> Value:
    graph, data = call.graph, call.input()
    if call.opset >= _SECOND_SOFTMAX_OPSET:
        return _along(graph, op, data, call.integer("axis", -1))
    rows = flattened(graph, data, data.axis(call.integer("axis", 1)))
    return reshaped(graph, _along(graph, op, rows, 1), data.shape)


def _batch_norm(call: OnnxCall) -> Value:
    if call.integer("training_mode", 0):
        raise Unconvertible("It is in training mode. Export the model for inference.")
    statistics = [call.graph.arranged(call.input(port)) for port in range(1, 5)]
    return _along(call.graph, ops.BatchNorm(call.real("epsilon", 1e-5)), call.input(), 1, *statistics)


def _local_response(call: OnnxCall) -> Value:
    size = call.integer("size", 0)
    if size % 2 == 0 or size < 0:
        raise Unconvertible("Its window has no middle channel.")
    op = ops.LocalResponseNormalization(
        size // 2, call.real("bias", 1), call.real("alpha", 1e-4) / size, call.real("beta", 0.75)
    )
    return _along(call.graph, op, call.input(), 1)


def _lp_normalisation(call: OnnxCall) -> Value:
    if call.integer("p", 2) != 2:
        raise Unconvertible("It is not an L2 normalisation.")
    return _along(call.graph, ops.L2Normalization(), call.input(), call.integer("axis", -1))


def _standardised(call: OnnxCall, data: Value, axes: Sequence[int], centre: bool = True) -> Value:
    graph = call.graph
    if centre:
        data = applied(graph, ops.Sub(), data, reduced(graph, ops.Mean, data, axes))
    variance = reduced(graph, ops.Mean, applied(graph, ops.Mul(), data, data), axes)
    spread = applied(graph, ops.Add(), variance, call.real("epsilon", 1e-5))
    return applied(graph, ops.Mul(), data, applied(graph, ops.Rsqrt(), spread))


def _scaled(call: OnnxCall, data: Value, trailing_axes: int = 0) -> Value:
    """Applies the scale and the bias, which lack the last `trailing_axes`."""
    for op, term in (ops.Mul(), call.input(1)), (ops.Add(), call.optional(2)):
        if term:
            data = applied(
                call.graph, op, data, reshaped(call.graph, term, term.shape + (1,) * trailing_axes)
            )
    return data


def _layer_norm(call: OnnxCall, centre: bool) -> Value:
    data = call.input()
    axes = range(data.axis(call.integer("axis", -1)), data.rank)
    return _scaled(call, _standardised(call, data, axes, centre))


def _instance_norm(call: OnnxCall) -> Value:
    data = call.input()
    return _scaled(call, _standardised(call, data, range(2, data.rank)), data.rank - 2)


def _group_norm(call: OnnxCall) -> Value:
    graph, data, groups = call.graph, call.input(), call.integer("num_groups", 1)
    grouped = reshaped(graph, data, (data.shape[0], groups, data.shape[1] // groups, *data.shape[2:]))
    normal = _standardised(call, grouped, range(2, grouped.rank))
    # The first version had a scale for each group, and later ones have one for each channel.
    if call.input(1).size != data.shape[1]:
        return reshaped(graph, _scaled(call, normal, data.rank - 1), data.shape)
    return _scaled(call, reshaped(graph, normal, data.shape), data.rank - 2)


CONVERTERS: dict[str, Converter] = {
    "BatchNormalization": _batch_norm,
    "GroupNormalization": _group_norm,
    "InstanceNormalization": _instance_norm,
    "LRN": _local_response,
    "LayerNormalization": partial(_layer_norm, centre=True),
    "LogSoftmax": partial(_softmax, ops.LogSoftmax()),
    "LpNormalization": _lp_normalisation,
    "RMSNormalization": partial(_layer_norm, centre=False),
    "Softmax": partial(_softmax, ops.Softmax()),
}
