"""Convolutions and pools. One over a single axis is read as an image one row high."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from npuviz.compiler import ops
from npuviz.compiler.ir import Node, Tensor
from npuviz.compiler.ops.window import Pair
from npuviz.formats.onnx.call import Converter, OnnxCall
from npuviz.formats.onnx.emitter import OnnxEmitter
from npuviz.formats.onnx.values import Order, Unconvertible, Value, channels_last, permuted

WindowedT = TypeVar(
    "WindowedT", ops.Conv2D, ops.DepthwiseConv2D, ops.TransposeConv, ops.MaxPool2D, ops.AveragePool2D
)


class _Geometry(NamedTuple):
    window: Pair
    stride: Pair
    dilation: Pair
    pads: ops.Pads


def _image(graph: OnnxEmitter, value: Value, order: Order | None = None) -> Tensor:
    if value.rank not in (3, 4):
        raise Unconvertible(f"It slides over {value.rank - 2} axes, and npuviz knows one or two.")
    order = order or channels_last(value.rank)
    first, *spatial, last = permuted(value.shape, order)
    return graph.arranged(value, order, (first, *_pair(spatial, 1), last))


def _result(image: Tensor, rank: int) -> Value:
    batch, height, width, channels = image.shape
    return Value(image, (batch, channels, *(height, width)[4 - rank :]), channels_last(rank))


def _pair(sizes: Sequence[int], missing: int) -> Pair:
    rows, columns = (*[missing] * (2 - len(sizes)), *sizes)
    return rows, columns


def _geometry(call: OnnxCall, image: Tensor, window: Pair) -> _Geometry:
    stride, dilation = (_pair(call.integers(name, ()), 1) for name in ("strides", "dilations"))
    if min(*window, *stride, *dilation) < 1:
        raise Unconvertible("It needs a window, a dilation and a stride of at least 1.")
    mode, pads = call.word("auto_pad", "NOTSET"), call.integers("pads", ())
    before, after = _pair(pads[: len(pads) // 2], 0), _pair(pads[len(pads) // 2 :], 0)
    if mode.startswith("SAME"):
        totals = [
            max((-(-size // step) - 1) * step + (taps - 1) * gap + 1 - size, 0)
            for size, step, taps, gap in zip(image.shape[1:3], stride, window, dilation, strict=True)
        ]
        return _Geometry(window, stride, dilation, _shared_out(totals, mode))
    return _Geometry(window, stride, dilation, ops.Pads(before[0], after[0], before[1], after[1]))


def _shared_out(totals: list[int], mode: str) -> ops.Pads:
    top, left = (total // 2 if mode == "SAME_UPPER" else total - total // 2 for total in totals)
    return ops.Pads(top, totals[0] - top, left, totals[1] - left)


def _emit(graph: OnnxEmitter, op: WindowedT, *inputs: Tensor | None) -> Tensor:
    """Names the padding SAME or VALID where it is one of them, as the NPUs' rules expect."""
    node: Node = Node(op, inputs, (Tensor("output", op.infer(inputs)[0].shape, "float32"),))
    return graph.emit(replace(node.op, padding=op.named_padding(node) or op.padding), *inputs)


def _bias(call: OnnxCall) -> Tensor | None:
    bias = call.optional(2)
    return call.graph.arranged(bias) if bias else None


def _conv(call: OnnxCall) -> Value:
    graph, data, filters = call.graph, call.input(), call.input(1)
    image, groups = _image(graph, data), call.integer("group", 1)
    if filters.rank != data.rank or filters.shape[1] * groups != image.shape[3]:
        raise Unconvertible(f"Its weights {list(filters.shape)} do not fit its input {list(data.shape)}.")
    _, stride, dilation, pads = _geometry(call, image, _pair(filters.shape[2:], 1))
    if groups > 1 and filters.shape[1] == 1:
        weights = _image(graph, filters, (*range(1, filters.rank), 0))
        output = _emit(graph, ops.DepthwiseConv2D(stride, dilation, pads), image, weights, _bias(call))
    else:
        output = _emit(graph, ops.Conv2D(stride, dilation, pads), image, _image(graph, filters), _bias(call))
    return _result(output, data.rank)


def _conv_transpose(call: OnnxCall) -> Value:
    graph, data, filters = call.graph, call.input(), call.input(1)
    image, weights = _image(graph, data), _image(graph, filters, (*range(1, filters.rank), 0))
    window, stride, dilation, pads = _geometry(call, image, _pair(weights.shape[1:3], 1))
    if call.integer("group", 1) != 1 or dilation != (1, 1):
        raise Unconvertible("It is grouped or dilated.")
    extra, mode = _pair(call.integers("output_padding", ()), 0), call.word("auto_pad", "NOTSET")
    reached = [(image.shape[axis + 1] - 1) * stride[axis] + window[axis] + extra[axis] for axis in (0, 1)]
    if (asked := call.integers("output_shape", ())) or mode.startswith("SAME"):
        same = image.shape[1] * stride[0], image.shape[2] * stride[1]
        size = _pair(asked[2 - data.rank :], 1) if asked else same
        pads = _shared_out([max(reached[axis] - size[axis], 0) for axis in (0, 1)], mode)
    else:
        size = reached[0] - pads.top - pads.bottom, reached[1] - pads.left - pads.right
    pads = pads._replace(bottom=max(pads.bottom - extra[0], 0), right=max(pads.right - extra[1], 0))
    shape = graph.integers([image.shape[0], *size, weights.shape[0]])
    return _result(
        _emit(graph, ops.TransposeConv(stride, pads), image, weights, _bias(call), shape), data.rank
    )


def _pool(call: OnnxCall) -> Value:
    graph, data = call.graph, call.input()
    image = _image(graph, data)
    window, stride, dilation, pads = _geometry(call, image, _pair(call.integers("kernel_shape", ()), 1))
    if dilation != (1, 1):
        raise Unconvertible("It is dilated.")
    rows, columns = (
        _overhang(image.shape[axis + 1], window[axis], stride[axis], *pads[2 * axis : 2 * axis + 2])
        * call.integer("ceil_mode", 0)
        for axis in (0, 1)
    )
    if call.integer("count_include_pad", 0) and any(pads):
        image = graph.emit(ops.Pad(), image, graph.integers([(0, 0), pads[:2], pads[2:], (0, 0)]))
        pads = ops.Pads()
    pads = pads._replace(bottom=pads.bottom + rows, right=pads.right + columns)
    if call.type == "MaxPool":
        return _result(_emit(graph, ops.MaxPool2D(window, stride, pads), image), data.rank)
    return _result(_emit(graph, ops.AveragePool2D(window, stride, pads), image), data.rank)


def _overhang(size: int, window: int, stride: int, before: int, after: int) -> int:
    """The padding that lets in the last, partial window of `ceil_mode`, if it starts inside the image."""
    missing = -(size + before + after - window) % stride
    return missing if size + before + after + missing - window < size + before else 0


CONVERTERS: dict[str, Converter] = {
    "AveragePool": _pool,
    "Conv": _conv,
    "ConvTranspose": _conv_transpose,
    "MaxPool": _pool,
}
