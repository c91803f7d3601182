"""Operators that change a value's shape or the order of its axes. Most of them need no node."""

import math
from collections.abc import Sequence

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.ir import Shape
from npuviz.formats.onnx.call import Converter, OnnxCall
from npuviz.formats.onnx.emitter import OnnxEmitter
from npuviz.formats.onnx.values import NHWC, Order, Unconvertible, Value, file_order, permuted
from npuviz.formats.problems import check_shape


def reshaped(graph: OnnxEmitter, value: Value, shape: Shape) -> Value:
    """Keeps the stored order wherever it can: NHWC images become (N, H * W, C) with no transpose."""
    if math.prod(shape) != value.size or min(shape, default=0) < 0:
        raise Unconvertible(f"The shape {list(value.shape)} cannot become {list(shape)}.")
    check_shape(graph.stem, shape, value.tensor.itemsize)
    if value.is_constant:
        return Value.of(graph.arranged(value, shape=shape))
    groups = _matching_axes(value.shape, shape)
    groups.sort(key=lambda group: min(map(value.order.index, group[0])))
    needed = _with_unit_axes([axis for old, _ in groups for axis in old], value.rank)
    tensor = value.tensor if value.is_stored_in(needed) else graph.arranged(value, needed)
    order = _with_unit_axes([axis for _, new in groups for axis in new], len(shape))
    return Value(tensor, shape, order, graph.source)


def _matching_axes(old: Shape, new: Shape) -> list[tuple[list[int], list[int]]]:
    """The shortest runs of old and new axes that hold the same elements, without axes of size 1."""
    old_axes, new_axes = ([axis for axis, size in enumerate(shape) if size != 1] for shape in (old, new))
    groups = []
    while old_axes:
        before, after = [old_axes.pop(0)], [new_axes.pop(0)]
        while excess := math.prod(permuted(old, before)) - math.prod(permuted(new, after)):
            run, rest = (after, new_axes) if excess > 0 else (before, old_axes)
            run.append(rest.pop(0))
        groups.append((before, after))
    return groups


def _with_unit_axes(long_axes: Sequence[int], rank: int) -> Order:
    remaining = iter(long_axes)
    return tuple(next(remaining) if axis in long_axes else axis for axis in range(rank))


def transposed(graph: OnnxEmitter, value: Value, permutation: Order) -> Value:
    if sorted(permutation) != list(range(value.rank)):
        raise Unconvertible(f"{list(permutation)} is not an order of {value.rank} axes.")
    order = tuple(map(permutation.index, value.order))
    return Value(value.tensor, permuted(value.shape, permutation), order, graph.source)


def _transpose(call: OnnxCall) -> Value:
    data = call.input()
    return transposed(call.graph, data, call.integers("perm", file_order(data.rank)[::-1]))


def _reshape(call: OnnxCall) -> Value:
    data, sizes = call.input(), call.required(1)
    if not call.integer("allowzero", 0):
        sizes = [size or data.shape[axis] for axis, size in enumerate(sizes)]
    if sizes.count(-1) == 1:
        sizes[sizes.index(-1)] = data.size // max(-math.prod(sizes), 1)
    return reshaped(call.graph, data, tuple(sizes))


def flattened(graph: OnnxEmitter, value: Value, axis: int) -> Value:
    return reshaped(graph, value, (math.prod(value.shape[:axis]), math.prod(value.shape[axis:])))


def _squeeze(call: OnnxCall) -> Value:
    data = call.input()
    axes = [data.axis(axis) for axis in call.listed(1, "axes") or ()]
    dropped = axes or [axis for axis, size in enumerate(data.shape) if size == 1]
    return reshaped(call.graph, data, tuple(s for axis, s in enumerate(data.shape) if axis not in dropped))


def _unsqueeze(call: OnnxCall) -> Value:
    data, axes = call.input(), call.required(1, "axes")
    shape = list(data.shape)
    for axis in sorted(data.axis(axis, len(axes)) for axis in axes):
        shape.insert(axis, 1)
    return reshaped(call.graph, data, tuple(shape))


def _shuffled(graph: OnnxEmitter, image: Value, groups: int) -> Value:
    """PyTorch's pixel shuffle (mode CRD) has the channels of a block side by side. TFLite has them apart."""
    batch, channels, height, width = image.shape
    parts = reshaped(graph, image, (batch, groups, channels // groups, height * width))
    return reshaped(graph, transposed(graph, parts, (0, 2, 1, 3)), image.shape)


def _depth_to_space(call: OnnxCall) -> Value:
    graph, data, block = call.graph, call.input(), call.integer("blocksize", 0)
    if call.word("mode", "DCR") == "CRD":
        data = _shuffled(graph, data, data.shape[1] // block**2)
    return Value.of(graph.emit(ops.DepthToSpace(block), graph.arranged(data, NHWC)), NHWC)


def _space_to_depth(call: OnnxCall) -> Value:
    graph, block = call.graph, call.integer("blocksize", 0)
    result = Value.of(graph.emit(ops.SpaceToDepth(block), graph.arranged(call.input(), NHWC)), NHWC)
    return _shuffled(graph, result, block**2) if call.word("mode", "DCR") == "CRD" else result


def _dropout(call: OnnxCall) -> list[Value]:
    data = call.input()
    if any(call.listed(2) or ()):
        raise Unconvertible("It is in training mode. Export the model for inference.")
    return [data, Value.of(call.graph.constant(np.broadcast_to(True, data.shape)))]


CONVERTERS: dict[str, Converter] = {
    "DepthToSpace": _depth_to_space,
    "Dropout": _dropout,
    "Flatten": lambda call: flattened(call.graph, call.input(), call.integer("axis", 1)),
    "Identity": lambda call: call.input(),
    "Reshape": _reshape,
    "SpaceToDepth": _space_to_depth,
    "Squeeze": _squeeze,
    "Transpose": _transpose,
    "Unsqueeze": _unsqueeze,
}
