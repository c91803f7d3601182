"""Resize and Upsample. ONNX has more ways to place samples than the IR, so the places are compared."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.builder.constants import constant
from npuviz.compiler.ir import Array, Node, Tensor
from npuviz.formats.onnx.call import Converter, OnnxCall
from npuviz.formats.onnx.converters.selecting import gathered
from npuviz.formats.onnx.values import Unconvertible, Value, channels_last, permuted

_COORDINATE_OPSET = 11
_MAX_SIDE = 1 << 16
_FLAGS = (False, False), (False, True), (True, False)
"""Align corners, and half-pixel centres."""


class _ResizedAxis(NamedTuple):
    old: int
    new: int
    scale: float


def _resize(call: OnnxCall) -> Value:
    graph, data, mode = call.graph, call.input(), call.word("mode", "nearest")
    axes = _axes(call)
    changed = [index for index, axis in enumerate(axes) if axis.scale != 1]
    if not changed:
        return data
    if mode not in ("nearest", "linear") or call.integer("antialias", 0):
        raise Unconvertible("npuviz resizes only by nearest neighbour or linearly, without antialiasing.")
    if not all(1 <= size <= _MAX_SIDE for index in changed for size in axes[index][:2]):
        raise Unconvertible(f"A side is not between 1 and {_MAX_SIDE:,}.")
    samples = {index: _samples(call, axes[index], mode) for index in changed}
    kind = ops.ResizeNearest if mode == "nearest" else partial(ops.ResizeBilinear, in_floats=True)
    for order in (channels_last(data.rank), data.order) if data.rank in (3, 4) else ():
        if not set(changed) <= set(order[1:-1]):
            continue
        for op in (kind(*flags) for flags in _FLAGS):
            if all(np.allclose(_samples_of(op, axes[i]), samples[i], rtol=1e-6, atol=1e-4) for i in changed):
                batch, *sides, channels = permuted(axes, order)
                rows, columns = (_ResizedAxis(1, 1, 1), *sides)[-2:]
                image = graph.arranged(data, order, (batch.old, rows.old, columns.old, channels.old))
                output = graph.emit(op, image, graph.integers([rows.new, columns.new]))
                return Value(output, tuple(axis.new for axis in axes), order)
    if mode != "nearest":
        raise Unconvertible("It samples at places that a bilinear resize of an image does not.")
    for index in changed:
        data = gathered(graph, data, Value.of(graph.constant(samples[index], np.int32)), index)
    return data


def _axes(call: OnnxCall) -> list[_ResizedAxis]:
    data = call.input()
    axes = [_ResizedAxis(size, size, 1) for size in data.shape]
    named = [data.axis(axis) for axis in call.integers("axes", range(data.rank))]
    olds = permuted(data.shape, named)
    scales: Sequence[float] | None = call.listed(1 if call.opset < _COORDINATE_OPSET else 2, "scales")
    if scales:
        news = [
            math.floor(np.float32(old) * np.float32(scale)) for old, scale in zip(olds, scales, strict=True)
        ]
    elif call.word("keep_aspect_ratio_policy", "stretch") != "stretch":
        raise Unconvertible("It keeps the aspect ratio.")
    else:
        news = call.required(3)
        scales = [new / old for new, old in zip(news, olds, strict=True)]
    for index, old, new, scale in zip(named, olds, news, scales, strict=True):
        axes[index] = _ResizedAxis(old, new, scale)
    return axes


def _samples(call: OnnxCall, axis: _ResizedAxis, mode: str) -> Array:
    """Where in the input each output lies, by ONNX's definition."""
    is_old = call.opset < _COORDINATE_OPSET
    transformation = "asymmetric" if is_old else call.word("coordinate_transformation_mode", "half_pixel")
    outputs, scale = np.arange(axis.new, dtype=np.float32), np.float32(axis.scale)
    centred = (outputs + 0.5) / scale - 0.5
    places = {
        "asymmetric": outputs / scale,
        "align_corners": outputs * (axis.old - 1) / max(axis.new - 1, 1),
        "half_pixel": centred,
        "half_pixel_symmetric": centred + (axis.old - axis.new / scale) / 2,
        "pytorch_half_pixel": centred * (axis.new > 1),
        "tf_half_pixel_for_nn": centred + 0.5,
    }.get(transformation)
    if places is None:
        raise Unconvertible(f"It places samples by {transformation!r}.")
    if mode == "nearest":
        rounding = call.word("nearest_mode", "round_prefer_floor")
        rounding = ("floor" if scale >= 1 else "ceil") if is_old else rounding
        rounded = {
            "floor": np.floor(places),
            "ceil": np.ceil(places),
            "round_prefer_ceil": np.floor(places + 0.5),
        }
        places = rounded.get(rounding, np.ceil(places - 0.5))
    return np.clip(places, 0, axis.old - 1)


def _samples_of(op: ops.Op, axis: _ResizedAxis) -> Array:
    """The same by the IR's operator: resizing a ramp gives the places that it samples."""
    ramp = constant("ramp", np.arange(axis.old, dtype=np.float32).reshape(1, -1, 1, 1))
    size = constant("size", np.array([axis.new, 1]))
    node = Node(op, (ramp, size), (Tensor("places", (1, axis.new, 1, 1), "float32"),))
    return ops.run_node(node, [ramp.values, size.values])[0].ravel()


CONVERTERS: dict[str, Converter] = {"Resize": _resize, "Upsample": _resize}
